// Kernels that start from given registers and shared memory, and matrices to put there.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace tenon::sim::matrix_test {

using absl::StrCat;
using absl::StrFormat;

constexpr uint32_t kRegisters = 128;
constexpr uint32_t kSharedBytes = 32 << 10;

using Registers = std::array<uint32_t, kRegisters>;

struct Result {
  std::string error;
  std::vector<std::string> warnings;
  std::vector<Registers> registers;
};

// The body has the registers r0 to r127 and these: tid, warp, rank; `tile`, the address of
// kSharedBytes, and `tile16`, its sixteenth in 64 bits; `scratch`, the address of 64 more bytes;
// `data`, a pointer to a copy of the tile; and x, y, p, q, da and db for its own use.
struct Kernel {
  explicit Kernel(std::string target, uint32_t threads = 32, uint32_t blocks = 1);

  Result Run(uint64_t seed = 0) const;
  // Expects no report.
  std::vector<Registers> Values() const;

  // Element `index` of that many bits, counting from a thread's register `first`.
  void Set(uint32_t thread, uint32_t first, uint32_t index, uint32_t bits, uint32_t value);
  void SetShared(uint32_t block, uint32_t bit, uint32_t bits, uint32_t value);

  std::string target, directives, body;
  uint32_t threads, blocks;  // one cluster
  std::vector<Registers> registers;
  std::vector<uint8_t> shared;
};

// Each holds on several seeds. A report must contain all of `parts`.
void ExpectClean(const Kernel& kernel);
void ExpectError(const Kernel& kernel, const std::vector<std::string>& parts);
void ExpectWarning(const Kernel& kernel, const std::vector<std::string>& parts);

// "{r4, r5}"
std::string Vector(uint32_t first, uint32_t count);
// Fails the test unless `text` has `from`.
std::string Replace(std::string text, std::string_view from, std::string_view to);

// Of a PTX type.
uint32_t BitsOf(std::string_view type);
// The bits of an integer that the type holds exactly.
uint32_t Exact(std::string_view type, double value);

// Small integers that the type holds.
struct Matrix {
  Matrix(uint32_t rows, uint32_t columns, std::string_view type, uint32_t seed);

  double& operator()(uint32_t row, uint32_t column) { return values[row * columns + column]; }
  double operator()(uint32_t row, uint32_t column) const { return values[row * columns + column]; }

  uint32_t rows, columns;
  std::vector<double> values;
};

// Of row `row` of `a` and row `column` of `b`.
double Dot(const Matrix& a, const Matrix& b, uint32_t row, uint32_t column);

// Zeroes half of a matrix in the type's pattern, and keeps the rest as sparse instructions take it.
struct Compressed {
  Compressed(Matrix& dense, uint32_t element_bits);

  Matrix stored;
  std::vector<std::vector<uint32_t>> metadata;  // by row and chunk
};

// Where a matrix lies in shared memory, by the ISA's canonical layouts.
struct SharedLayout {
  uint32_t AddressOf(uint32_t row, uint32_t k, uint32_t element_bytes) const;
  // Bits 0 to 51, less the start of the tile.
  uint64_t Fields() const {
    return start >> 4 | leading >> 4 << 16 | uint64_t{stride} >> 4 << 32 |
           uint64_t{base_offset} << 49;
  }

  uint32_t start = 0, line = 16, leading = 128, stride = 512;
  bool transposed = false, wide_atoms = false;
  uint32_t base_offset = 0;
};

}  // namespace tenon::sim::matrix_test
