// Random tile copies, and what each must leave behind, worked out byte by byte.
#pragma once

#include <optional>

#include "tests/conformance/case.h"
#include "tests/conformance/kernels/tile_job.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {

struct NumberType {
  const char* name;
  uint32_t bytes;
  uint64_t (*bits)(float);
  bool is_signed = true;

  void Write(uint8_t* to, float value) const {
    const uint64_t encoded = bits(value);
    std::memcpy(to, &encoded, bytes);
  }
};
constexpr NumberType kI32 = {"i32", 4, [](float x) -> uint64_t { return static_cast<int32_t>(x); }};
constexpr NumberType kU32 = {"u32", 4, kI32.bits, false};
constexpr NumberType kF32 = {"f32", 4,
                             [](float x) -> uint64_t { return std::bit_cast<uint32_t>(x); }};
constexpr NumberType kF64 = {"f64", 8, [](float x) { return std::bit_cast<uint64_t>(double{x}); }};
constexpr NumberType kF16 = {"f16", 2, [](float x) -> uint64_t { return ToF16(x); }};
constexpr NumberType kBf16 = {"bf16", 2, [](float x) -> uint64_t { return ToBf16(x); }};

struct TileExtent {
  uint32_t rows, columns;
};

struct TileTrial {
  TileJob job{};
  int64_t base = 0;             // the matrix's offset in `memory`
  std::vector<uint8_t> memory;  // an allocation that ends with the matrix's last byte
  std::vector<int64_t> indices;

  // Any tile, threads, matrix and rows. Base and pitch are multiples of `alignment`.
  static TileTrial Random(Context& c, uint32_t element_bytes, int64_t alignment,
                          std::optional<TileExtent> extent = {});

  // Gives the matrix this size and random contents.
  void SetMatrix(Context& c, int64_t rows, int64_t columns, int64_t pitch, int64_t offset);
  void DropRepeatedIndices();
  // Copies the matrix and the indices to the device, points the job at them, and returns the first.
  Buffer<uint8_t> Upload(Context& c);

  uint32_t RowBytes() const { return job.tile_columns * job.element_bytes; }
  uint32_t ArenaOffset(uint32_t row, uint32_t byte) const;
  // Where in `memory` a byte of the tile belongs, if it is inside the matrix.
  std::optional<int64_t> MemoryOffset(uint32_t row, uint32_t byte) const;
  // The arena after a load.
  std::vector<uint8_t> Loaded() const;
  std::string Describe() const;
};

template <typename T>
T Pick(Context& c, std::initializer_list<T> values) {
  return values.begin()[c.Random(0, static_cast<int64_t>(values.size()) - 1)];
}

// How many trials to run: `quick` in the simulator, and more where they are cheap or asked for.
int Trials(const Context& c, int quick);

}  // namespace tenon::conform
