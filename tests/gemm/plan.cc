#include "tests/gemm/plan.h"

#include <algorithm>
#include <stdexcept>

#include "tests/gemm/cost.h"

namespace tenon::gemm {
namespace {

// A wave of tiles that is about square reads the least.
constexpr int64_t kBandRows = 2048;

bool FusesGather(const Problem& problem, const Plan& plan) {
  return problem.gather != nullptr && !RepacksA(problem, plan);
}

}  // namespace

bool RepacksA(const Problem& problem, const Plan& plan) {
  // The fused gather copies whole vectors.
  const bool ragged = problem.gather && problem.k * problem.ElementBytes() % 16 != 0;
  return plan.repack_a || ragged || !IsAligned(problem.StoredA());
}

bool RepacksB(const Problem& problem, const Plan& plan) {
  return plan.repack_b || !IsAligned(problem.StoredB());
}

std::string Plan::ToString() const {
  if (width == 0) return "mma.sync";
  std::string text = "128x" + std::to_string(width) + " cluster " + std::to_string(cluster_m) +
                     "x" + std::to_string(cluster_n);
  if (splits > 1) text += " split " + std::to_string(splits);
  if (repack_a) text += " repack A";
  if (repack_b) text += " repack B";
  if (dynamic) text += " dynamic";
  if (tweak) text += " tweak " + std::to_string(tweak);
  return text;
}

std::vector<uint32_t> Widths(const Problem& problem) {
  if (problem.Promotes()) {
    if (problem.beta != 0) return {TENON_GEMM_PROMOTE_BLEND_WIDTHS};
    return {TENON_GEMM_PROMOTE_WIDTHS};
  }
  if (problem.beta != 0) return {TENON_GEMM_BLEND_WIDTHS};
  return {TENON_GEMM_PLAIN_WIDTHS};
}

const char* Objection(const Problem& problem, const Plan& plan, const Machine& machine) {
  if (plan.width == 0) {
    if (problem.element == Element::kE4m3) return "fp8 needs wgmma";
    if (problem.gather || problem.scatter || problem.group_sizes) {
      return "gathers, scatters and groups need wgmma";
    }
    return nullptr;
  }
  if (!machine.has_wgmma) return "this device has no wgmma";
  if (std::ranges::count(Widths(problem), plan.width) == 0) return "no kernel has this width";
  const uint64_t size = uint64_t{plan.cluster_m} * plan.cluster_n;
  if (size != 1 && size != 2 && size != kLargestCluster) return "a cluster has 1, 2 or 4 blocks";
  if (machine.resident_clusters[size] == 0) return "the cluster does not fit this device";
  if (plan.width % (8 * plan.cluster_m) != 0) return "a block's share of B is not whole swizzles";
  if (plan.cluster_n > 1 && FusesGather(problem, plan)) return "gathered rows cannot be multicast";
  if (plan.splits == 0 || plan.splits > 64) return "splits are from 1 to 64";
  if (plan.splits > 1 && problem.group_sizes) return "groups cannot be split along K";
  return nullptr;
}

Schedule MakeSchedule(const Problem& problem, const Plan& plan, const Machine& machine) {
  const int64_t patch_height = kTileRows * plan.cluster_m;
  const int64_t columns = CeilDiv(problem.n, plan.width * plan.cluster_n);
  // Each group after the first can start one more row of patches.
  const int64_t rows = CeilDiv(problem.m, patch_height) + problem.groups - 1;
  const int64_t steps = CeilDiv(problem.k * problem.ElementBytes(), kStepBytes);
  // Fewer parts, if some would be empty.
  const int64_t splits = steps == 0 ? 1 : CeilDiv(steps, CeilDiv(steps, plan.splits));
  const int64_t patches = rows * columns;
  const int64_t split_patches =
      splits == 1 ? 0 : patches % machine.resident_clusters[plan.ClusterSize()];
  int64_t band_rows = kBandRows;
  if (plan.tweak & 1) band_rows /= 2;
  if (plan.tweak & 2) band_rows *= 2;
  // Bands of equal height, so that the last is no sliver.
  const int64_t bands = std::max<int64_t>(1, (rows * patch_height + band_rows / 2) / band_rows);
  return {.cluster_m = plan.cluster_m,
          .cluster_n = plan.cluster_n,
          .patch_columns = static_cast<uint32_t>(columns),
          .band = static_cast<uint32_t>(CeilDiv(rows, bands)),
          .whole_patches = static_cast<uint32_t>(patches - split_patches),
          .splits = static_cast<uint32_t>(splits),
          .units = static_cast<uint32_t>(patches + split_patches * (splits - 1)),
          .k_steps = static_cast<uint32_t>(steps),
          .m = static_cast<int32_t>(problem.m),
          .groups = static_cast<uint32_t>(problem.groups),
          .group_sizes = problem.group_sizes};
}

SharedLayout MakeSharedLayout(const Problem& problem, const Plan& plan, const Machine& machine) {
  const bool one_warpgroup = problem.m <= kTileRows / 2 && !FusesGather(problem, plan);
  const uint32_t a_bytes = (one_warpgroup ? kTileRows / 2 : kTileRows) * kStepBytes;
  const uint32_t b_rows = problem.b.k_major ? plan.width : RoundUp(plan.width, kBoxElements);
  const uint32_t stage_bytes = a_bytes + b_rows * kStepBytes;
  const auto stages_beside = [&](uint32_t pieces_per_warp) {
    const uint32_t rest =
        kSharedAlignment + kControlBytes + kConsumerWarps * pieces_per_warp * kPieceBytes;
    return std::min(kMostStages, (machine.shared_bytes - rest) / stage_bytes);
  };
  // A second piece shortens the last tile's stores, but is not worth one of only a few stages.
  const bool all_by_tma = !problem.scatter && !problem.group_sizes && problem.n % 8 == 0 &&
                          IsAligned(problem.StoredC());
  const uint32_t pieces = !all_by_tma || stages_beside(2) >= std::min(stages_beside(1), 6U) ? 2 : 1;
  const uint32_t stages = stages_beside(pieces);
  return {stages, a_bytes, stage_bytes, pieces,
          stages * stage_bytes + kConsumerWarps * pieces * kPieceBytes};
}

std::vector<Plan> RankPlans(const Problem& problem, const Machine& machine) {
  if (!machine.has_wgmma) return {Plan{}};
  std::vector<std::pair<double, Plan>> ranked;
  for (const uint32_t width : Widths(problem)) {
    for (const auto& [cluster_m, cluster_n] :
         {std::pair{1U, 1U}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}}) {
      for (const uint32_t splits : {1, 2, 3, 4, 5, 6, 8, 12, 16}) {
        const Plan plan = {width, cluster_m, cluster_n, splits};
        if (Objection(problem, plan, machine)) continue;
        const Schedule schedule = MakeSchedule(problem, plan, machine);
        if (splits > 1 && (schedule.splits < splits || schedule.whole_patches == schedule.units)) {
          continue;
        }
        ranked.emplace_back(PredictMicroseconds(problem, plan, schedule, machine), plan);
      }
    }
  }
  std::ranges::sort(ranked, {}, &std::pair<double, Plan>::first);
  std::vector<Plan> plans;
  for (const auto& [time, plan] : ranked) plans.push_back(plan);
  return plans;
}

}  // namespace tenon::gemm
