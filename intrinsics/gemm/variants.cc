#include "intrinsics/gemm/variants.h"

#include <algorithm>

namespace tenon::gemm {

std::string_view KindOf(const Problem& problem) {
  if (problem.Gated()) return "gated";
  if (problem.groups_along_k) return "k_groups";
  if (problem.Promotes()) return problem.beta != 0 ? "promote+blend" : "promote";
  if (UpdatesByTma(problem)) return "update";
  return problem.beta != 0 ? "blend" : "plain";
}

bool StoresVectors(const Problem& problem) {
  const auto has_vectors = [](const Matrix& matrix) {
    return IsAligned(matrix) && SpanBytes(matrix) <= kVectorReach;
  };
  const Matrix c = problem.StoredC();
  return c.columns % 8 == 0 && has_vectors(c) && has_vectors(problem.StoredPreActivation());
}

bool UpdatesByTma(const Problem& problem) {
  return problem.beta != 0 && !problem.Promotes() && !problem.scatter && !problem.group_sizes &&
         problem.n % 8 == 0 && IsAligned(problem.StoredC());
}

bool IsBuilt(std::string_view kind, uint32_t height, uint32_t width) {
  return width != 0 && std::ranges::any_of(kVariants, [&](const Variants& row) {
           return row.kind == kind && row.height == height &&
                  std::ranges::count(row.widths, width) > 0;
         });
}

std::vector<uint32_t> Widths(const Problem& problem, uint32_t height) {
  for (const Variants& row : kVariants) {
    if (row.kind == KindOf(problem) && row.height == height)
      return {row.widths.begin(), std::ranges::find(row.widths, 0)};
  }
  return {};
}

std::string ImageName(std::string_view kind, uint32_t height, uint32_t width) {
  std::string name(kind);
  std::ranges::replace(name, '+', '_');
  name += '_';
  if (height != 128) name += std::to_string(height) + 'x';
  return name + std::to_string(width);
}

}  // namespace tenon::gemm
