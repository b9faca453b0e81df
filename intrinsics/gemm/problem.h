// What to multiply.
#pragma once

#include <cstdint>

#include "intrinsics/gemm/params.h"

namespace tenon::gemm {

// A is M x K and B is K x N.
struct Operand {
  const void* base = nullptr;
  int64_t pitch = 0;    // in elements
  bool k_major = true;  // contiguous along K; otherwise along M for A, and along N for B
  // MXFP8: with e4m3, on both operands, a ue8m0 factor for each 32 elements along K. They lie as
  // ScaleOffset says, padded with zeros to whole 128s of both sizes, and aligned to 16 bytes.
  const uint8_t* scales = nullptr;
};

enum class Gate : uint32_t { kNone, kSilu, kGeluTanh };

// C = alpha A B + beta C. C's rows are contiguous, and it has the operands' type, or bf16 for fp8.
// C is not read when beta is 0, nor A and B when alpha is. All pointers are device memory.
struct Problem {
  Element element = Element::kBf16;
  int64_t m = 0, n = 0, k = 0;
  Operand a, b;
  void* c = nullptr;
  int64_t c_pitch = 0;
  float alpha = 1, beta = 0;

  // Row i of A is row gather[i] of a matrix of `a_rows` rows, or zeros if there is no such row.
  const int32_t* gather = nullptr;
  int64_t a_rows = 0;
  // Row i of C is row scatter[i] of a matrix of `c_rows` rows, or dropped. Of rows with one
  // index, the last is kept.
  const int32_t* scatter = nullptr;
  int64_t c_rows = 0;
  // Group g is the next group_sizes[g] of the M rows, and multiplies the gth of `groups` matrices
  // B that follow one another in memory. Rows of C after the last group are left alone.
  const int32_t* group_sizes = nullptr;
  int64_t groups = 1;

  // Hopper's fp8 only: keep sums in the tensor cores' shorter format throughout, as cuBLASLt's
  // FAST_ACCUM.
  bool fast_accumulate = false;

  // With beta 0, C[i, j] = row_weights[i] (alpha AB[i, j] + bias[group, j]), rounded once. The bias
  // is `groups` by N contiguous elements of C's type, and i counts the M rows, before any scatter.
  const void* bias = nullptr;
  const float* row_weights = nullptr;
  // With a gate, Z = alpha A B + bias is rounded to C's type, and C has only N / 2 columns:
  // C[i, j] = row_weights[i] gate(Z[i, j]) Z[i, N / 2 + j].
  Gate gate = Gate::kNone;
  void* pre_activation = nullptr;  // optionally receives Z, scattered as C is
  int64_t pre_activation_pitch = 0;

  // The groups divide K instead, as a weight gradient's do. A and B both have a row for each k, and
  // C is `groups` matrices that follow one another. An empty group's is zeros. The rows of either
  // A or B may be gathered, by K indices.
  bool groups_along_k = false;
  const int32_t* gather_b = nullptr;
  int64_t b_rows = 0;

  bool distinct_scatter = false;  // a promise that no index repeats, which saves a pass
  bool clear_tail = false;        // rows of C after the last group become zeros
  bool transposed = false;        // only for errors: the caller knows A as B, and M as N

  int64_t ElementBytes() const { return element == Element::kE4m3 ? 1 : 2; }
  bool Promotes() const { return element == Element::kE4m3 && !fast_accumulate; }
  bool Scaled() const { return a.scales != nullptr || b.scales != nullptr; }
  bool Gated() const { return gate != Gate::kNone; }
  // The matrices as they lie in memory, with all their groups.
  Matrix StoredA() const;
  Matrix StoredB() const;
  Matrix StoredC() const;
  Matrix StoredPreActivation() const;
};

// Throws std::invalid_argument with the rule that the problem breaks.
void Validate(const Problem& problem);

// Whether every row starts at a multiple of `bytes`. TMA needs 16.
bool IsAligned(const Matrix& matrix, int64_t bytes = 16);

// With the gap after the last row. It saturates, so any sizes that Validate takes will do.
constexpr int64_t SpanBytes(const Matrix& matrix) {
  const bool huge = matrix.rows > 0 && matrix.pitch_bytes > INT64_MAX / matrix.rows;
  return huge ? INT64_MAX : matrix.rows * matrix.pitch_bytes;
}

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// Where the scale of element `i` of a row of A, or a column of B, lies: in tiles of 128 rows by
// four scales, with rows that are 32 apart side by side. CUTLASS has the same layout.
constexpr int64_t ScaleOffset(int64_t row, int64_t i, int64_t k) {
  const int64_t tile = row / 128 * CeilDiv(k, 128) + i / 128;
  return tile * 512 + row % 32 * 16 + row / 32 % 4 * 4 + i / 32 % 4;
}

}  // namespace tenon::gemm
