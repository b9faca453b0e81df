#include "intrinsics/gemm/problem.h"

#include "intrinsics/gemm/rules.h"

namespace tenon::gemm {
namespace {

// Coordinates are 32 bits wide, and tiles reach a little past the edges.
constexpr int64_t kLargestSize = int64_t{1} << 30;
constexpr int64_t kLargestPitch = INT32_MAX;
constexpr int64_t kMostTiles = int64_t{1} << 26;

void RequireMatrix(const Matrix& matrix, int64_t pitch, int64_t element_bytes,
                   std::string_view name) {
  if (matrix.rows == 0 || matrix.columns == 0) return;
  RequireRange(pitch, matrix.columns, kLargestPitch, name, "'s pitch");
  Require(matrix.base != nullptr, name, " is null");
  Require(reinterpret_cast<uintptr_t>(matrix.base) % element_bytes == 0, name,
          " is not aligned to its element size");
}

void RequireScales(const Problem& problem) {
  Require(problem.element == Element::kE4m3, "only e4m3 operands have scales");
  Require(!problem.gather && !problem.group_sizes,
          "scales lie in tiles of 128 rows, so a scaled A cannot be gathered or grouped");
  for (const uint8_t* scales : {problem.a.scales, problem.b.scales}) {
    Require(scales != nullptr, "one operand has scales, so the other needs them too");
    Require(reinterpret_cast<uintptr_t>(scales) % 16 == 0, "scales must be aligned to 16 bytes");
  }
}

void RequireEpilogue(const Problem& problem) {
  Require(problem.gate <= Gate::kGeluTanh, "the gate is unknown");
  Require(!problem.pre_activation || problem.Gated(), "only a gate has a pre-activation");
  if (!problem.bias && !problem.row_weights && !problem.Gated()) return;
  Require(problem.beta == 0, "a bias, row weights and a gate need beta to be 0");
  Require(problem.element != Element::kE4m3, "a bias, row weights and a gate need bf16 or fp16");
  Require(!problem.groups_along_k, "groups along K have no bias, row weights or gate");
  Require(reinterpret_cast<uintptr_t>(problem.bias) % 2 == 0,
          "the bias is not aligned to its element size");
  if (!problem.Gated()) return;
  Require(problem.n % 2 == 0, "a gate takes half of the columns, so n must be even");
  Require(problem.a.k_major, "with a gate, A must be contiguous along K");
  Require(problem.b.k_major || problem.n % 16 == 0,
          "with a gate, a B that is contiguous along N needs n to be a multiple of 16");
  if (problem.pre_activation) {
    RequireMatrix(problem.StoredPreActivation(), problem.pre_activation_pitch, 2,
                  "the pre-activation");
  }
}

void RequireGroupsAlongK(const Problem& problem) {
  Require(problem.group_sizes != nullptr, "groups along K need group sizes");
  Require(!problem.a.k_major && !problem.b.k_major,
          "with groups along K, A must be contiguous along M, and B along N");
  Require(problem.beta == 0, "groups along K need beta to be 0");
  Require(!problem.scatter, "with groups along K, C cannot be scattered");
  Require(!problem.gather || !problem.gather_b, "only one of A and B can be gathered");
  RequireRange(problem.groups * problem.m, 0, kLargestSize, "groups times m");
  RequireRange(problem.groups * CeilDiv(problem.m, kTileRows) * CeilDiv(problem.n, kSubtileColumns),
               0, kMostTiles, "the number of tiles");
}

Matrix Stored(const Operand& operand, int64_t mn, int64_t k, int64_t element_bytes) {
  // Unsigned, since a pitch that Validate will refuse may overflow here.
  return {const_cast<void*>(operand.base), operand.k_major ? mn : k, operand.k_major ? k : mn,
          static_cast<int64_t>(static_cast<uint64_t>(operand.pitch) * element_bytes)};
}

}  // namespace

Matrix Problem::StoredA() const {
  Matrix matrix = Stored(a, m, k, ElementBytes());
  if (gather) matrix.rows = a_rows;
  return matrix;
}

Matrix Problem::StoredB() const {
  Matrix matrix = Stored(b, n, k, ElementBytes());
  if (gather_b) matrix.rows = b_rows;
  if (!groups_along_k) matrix.rows *= groups;
  return matrix;
}

Matrix Problem::StoredC() const {
  const int64_t rows = groups_along_k ? groups * m : m;
  return Stored({c, c_pitch}, scatter ? c_rows : rows, Gated() ? n / 2 : n, 2);
}

Matrix Problem::StoredPreActivation() const {
  return Stored({pre_activation, pre_activation_pitch}, scatter ? c_rows : m, n, 2);
}

void Validate(const Problem& problem) {
  RequireRange(problem.m, 0, kLargestSize, problem.transposed ? "n" : "m");
  RequireRange(problem.n, 0, kLargestSize, problem.transposed ? "m" : "n");
  RequireRange(problem.k, 0, kLargestSize, "k");
  RequireRange(problem.a_rows, 0, INT32_MAX, "a_rows");
  RequireRange(problem.b_rows, 0, INT32_MAX, "b_rows");
  RequireRange(problem.c_rows, 0, INT32_MAX, "c_rows");
  RequireRange(problem.groups, 1, problem.group_sizes ? 1 << 20 : 1, "groups");
  RequireRange(
      (CeilDiv(problem.m, kTileRows) + problem.groups) * CeilDiv(problem.n, kSubtileColumns), 0,
      kMostTiles, "the number of tiles");
  Require(problem.element <= Element::kE4m3, "the element type is unknown");
  Require(problem.element != Element::kE4m3 || (problem.a.k_major && problem.b.k_major),
          "fp8 operands must be contiguous along K");
  if (problem.groups_along_k) {
    RequireGroupsAlongK(problem);
  } else {
    Require(!problem.gather || problem.a.k_major, "a gathered A must be contiguous along K");
    Require(!problem.group_sizes || problem.a.k_major, "a grouped A must be contiguous along K");
    Require(!problem.gather_b, "B is gathered only with groups along K");
  }
  Require(!problem.clear_tail || (!problem.scatter && !problem.groups_along_k),
          "a scattered C, or one of groups along K, has no tail to clear");
  RequireAligned(problem.gather, "gather");
  RequireAligned(problem.gather_b, "gather_b");
  RequireAligned(problem.scatter, "scatter");
  RequireAligned(problem.group_sizes, "group_sizes");
  RequireAligned(problem.row_weights, "row_weights");
  RequireEpilogue(problem);
  if (problem.Scaled()) RequireScales(problem);
  RequireMatrix(problem.StoredC(), problem.c_pitch, 2, "C");
  if (problem.alpha == 0) return;
  RequireMatrix(problem.StoredA(), problem.a.pitch, problem.ElementBytes(),
                problem.transposed ? "B" : "A");
  RequireMatrix(problem.StoredB(), problem.b.pitch, problem.ElementBytes(),
                problem.transposed ? "A" : "B");
}

bool IsAligned(const Matrix& matrix, int64_t bytes) {
  return (reinterpret_cast<uintptr_t>(matrix.base) | matrix.pitch_bytes) % bytes == 0;
}

}  // namespace tenon::gemm
