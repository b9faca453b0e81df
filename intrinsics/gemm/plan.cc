#include "intrinsics/gemm/plan.h"

#include <algorithm>

#include "intrinsics/gemm/small_layout.h"

namespace tenon::gemm {
namespace {

// A wave of tiles that is about square reads the least.
constexpr int64_t kBandRows = 2048;

// Hopper's fused gather copies whole vectors, and counts them in 32 bits.
bool CanGather(const Problem& problem, const Matrix& operand) {
  return operand.columns * problem.ElementBytes() % 16 == 0 && SpanBytes(operand) <= kVectorReach;
}

}  // namespace

bool RepacksA(const Problem& problem, const Plan& plan) {
  if (plan.small) return plan.repack_a;
  const Matrix a = problem.StoredA();
  // Blackwell's gather needs only a row to make a tensor map of.
  const bool fusable = plan.tcgen05 ? problem.a_rows > 0 : CanGather(problem, a);
  return plan.repack_a || (problem.gather && !fusable) || !IsAligned(a);
}

bool RepacksB(const Problem& problem, const Plan& plan) {
  if (plan.small) return plan.repack_b;
  const Matrix b = problem.StoredB();
  return plan.repack_b || (problem.gather_b && !CanGather(problem, b)) || !IsAligned(b);
}

bool FusesGather(const Problem& problem, const Plan& plan) {
  return (problem.gather && !RepacksA(problem, plan)) ||
         (problem.gather_b && !RepacksB(problem, plan));
}

std::string Plan::ToString() const {
  if (width == 0) return "mma.sync";
  std::string text = std::to_string(height) + "x" + std::to_string(width);
  if (small) text = "small " + text + (swapped ? " swapped" : "");
  text += " cluster " + (small ? std::to_string(cluster_k)
                               : std::to_string(cluster_m) + "x" + std::to_string(cluster_n));
  if (splits > 1) text += " split " + std::to_string(splits);
  if (repack_a) text += " repack A";
  if (repack_b) text += " repack B";
  if (overlap) text += " overlap";
  if (dynamic) text += " dynamic";
  if (tcgen05) text += " tcgen05";
  return text;
}

const char* WhyUnsupported(const Problem& problem, const Plan& plan, const Machine& machine) {
  if ((plan.tcgen05 || plan.width == 0) &&
      (problem.bias || problem.row_weights || problem.Gated() || problem.groups_along_k)) {
    return "a bias, row weights, a gate and groups along K need the wgmma kernel, on sm_90";
  }
  if (plan.tcgen05) {
    if (!machine.has_tcgen05) return "this device is not sm_100";
    return plan == kTcgen05 ? nullptr : "the tcgen05 kernel has one plan, kTcgen05";
  }
  if (problem.Scaled()) return "scales need tcgen05, on sm_100";
  if (plan.width == 0) {
    if (problem.element == Element::kE4m3) return "fp8 needs wgmma or tcgen05";
    if (problem.gather || problem.scatter || problem.group_sizes) {
      return "gathers, scatters and groups need wgmma or tcgen05";
    }
    return nullptr;
  }
  if (!machine.has_wgmma) return "this device has no wgmma";
  if (plan.small) return small::WhyUnsupported(problem, plan, machine);
  if (!IsBuilt(KindOf(problem), plan.height, plan.width)) return "no kernel has this tile";
  const uint64_t size = uint64_t{plan.cluster_m} * plan.cluster_n;
  if (size != 1 && size != 2 && size != 4) return "a cluster has 1, 2 or 4 blocks";
  if (machine.resident_clusters[size] == 0) return "the cluster does not fit this device";
  if (plan.width % (8 * plan.cluster_m) != 0) return "a block's share of B is not whole swizzles";
  if ((problem.gather_b ? plan.cluster_m : plan.cluster_n) > 1 && FusesGather(problem, plan))
    return "gathered rows cannot be multicast";
  if (plan.dynamic && plan.height != kTileRows && FusesGather(problem, plan))
    return "a tall tile's gather leaves no registers for the work loop";
  if (plan.splits == 0 || plan.splits > 64) return "splits are from 1 to 64";
  if (plan.splits > 1 && problem.group_sizes) return "the tiles of groups cannot be split";
  if (plan.overlap) {
    const bool a = RepacksA(problem, plan), b = RepacksB(problem, plan);
    if ((a && !problem.a.k_major) || (b && !problem.b.k_major)) {
      return "only an operand that is contiguous along K is copied inside the GEMM";
    }
    if (problem.Gated() || plan.height != kTileRows)
      return "the kernels with a gate or tall tiles do not copy operands";
    // A copy's rows are padded, and so is their number.
    const auto reachable = [&](const Matrix& from, int64_t rows) {
      return std::max(SpanBytes(from), (rows + kPanelRows) * (2 * from.columns + 128)) < kByteReach;
    };
    if ((a && !reachable(problem.StoredA(), problem.m)) ||
        (b && !reachable(problem.StoredB(), problem.n))) {
      return "an operand of 4 GB is not copied inside the GEMM";
    }
    if (b && problem.groups > 1) return "a grouped B is not copied inside the GEMM";
    if (problem.gather && !(a && IsAligned(problem.StoredA()))) {
      return "copies inside the GEMM gather only aligned rows, and cannot run beside a fused "
             "gather";
    }
  }
  return nullptr;
}

Schedule MakeSchedule(const Problem& problem, const Plan& plan, const Machine& machine) {
  const int64_t patch_height = plan.height * plan.cluster_m;
  const int64_t columns = CeilDiv(problem.n, plan.width * plan.cluster_n);
  // Each group after the first can start one more row of patches.
  const int64_t rows =
      CeilDiv(problem.m, patch_height) + (problem.groups_along_k ? 0 : problem.groups - 1);
  const int64_t steps = CeilDiv(problem.k * problem.ElementBytes(), kKBlockBytes);
  // Fewer parts, if some would be empty.
  const int64_t splits = steps == 0 ? 1 : CeilDiv(steps, CeilDiv(steps, plan.splits));
  const int64_t patches = rows * columns * (problem.groups_along_k ? problem.groups : 1);
  const int64_t split_patches =
      splits == 1 ? 0 : patches % machine.resident_clusters[plan.ClusterSize()];
  // Bands of equal height, so that the last is no sliver.
  const int64_t bands = std::max<int64_t>(1, (rows * patch_height + kBandRows / 2) / kBandRows);
  return {.cluster_m = plan.cluster_m,
          .cluster_n = plan.cluster_n,
          .patch_columns = static_cast<uint32_t>(columns),
          .band = static_cast<uint32_t>(CeilDiv(rows, bands)),
          .whole_patches = static_cast<uint32_t>(patches - split_patches),
          .splits = Divisor::Of(splits),
          .units = static_cast<uint32_t>(patches + split_patches * (splits - 1)),
          .k_blocks = static_cast<uint32_t>(steps),
          .split_k_blocks = static_cast<uint32_t>(CeilDiv(steps, splits)),
          .zigzag = !plan.overlap && !problem.groups_along_k,
          .m = static_cast<int32_t>(problem.m),
          .k = static_cast<int32_t>(problem.k),
          .groups = static_cast<uint32_t>(problem.groups),
          .group_sizes = problem.group_sizes};
}

SharedLayout MakeSharedLayout(const Problem& problem, const Plan& plan, const Machine& machine) {
  const bool one_warpgroup = problem.m <= 64 && !FusesGather(problem, plan);
  const uint32_t a_bytes = (one_warpgroup ? 64 : plan.height) * kKBlockBytes;
  const uint32_t b_rows = problem.b.k_major ? plan.width : RoundUp(plan.width, kBoxElements);
  const uint32_t stage_bytes = a_bytes + b_rows * kKBlockBytes;
  const uint32_t staging_bytes = plan.height / kWarpRows * kSubtileBytes;  // a buffer for each warp
  const bool needs_two = !StoresVectors(problem) || UpdatesByTma(problem);
  const uint32_t buffers = needs_two ? 2 : SubtilesPerStep(plan.height, plan.width);
  const uint32_t rest = kSharedAlignment + kControlBytes + buffers * staging_bytes;
  const uint32_t stages = std::min(kMostStages, (machine.shared_bytes - rest) / stage_bytes);
  return {stages, a_bytes, stage_bytes, buffers, stages * stage_bytes + buffers * staging_bytes};
}

Extent ExtentOfWaves(int64_t waves, const Schedule& schedule, const Plan& plan,
                     const Machine& machine) {
  const int64_t last_patch = waves * machine.resident_clusters[plan.ClusterSize()] - 1;
  const int64_t band_patches = int64_t{schedule.band} * schedule.patch_columns;
  const int64_t rows = last_patch / band_patches * schedule.band +
                       std::min<int64_t>(last_patch % band_patches + 1, schedule.band);
  const int64_t columns = last_patch / schedule.band + 1;
  return {rows * plan.cluster_m * plan.height, columns * plan.cluster_n * plan.width};
}

void OrderCopies(const Schedule& schedule, const Plan& plan, const Machine& machine,
                 InlineRepack& overlap) {
  const auto strips = [&](int job, int64_t rows) {
    return static_cast<uint32_t>(CeilDiv(std::min(rows, overlap.jobs[job].to.rows), kPanelRows) *
                                 kPanelStrips);
  };
  const InlineRepack::Phase all = {strips(0, INT64_MAX), strips(1, INT64_MAX)};
  overlap.items = all.Items(overlap.chunks);
  // A phase is what some more waves of tiles need. The copies soon run ahead, so phases lengthen.
  int64_t waves = 1;
  for (uint32_t phase = 1; phase < InlineRepack::kPhases; ++phase, waves += (waves + 1) / 2) {
    const Extent extent = ExtentOfWaves(waves, schedule, plan, machine);
    overlap.phases[phase] = {strips(0, extent.rows), strips(1, extent.columns)};
  }
  overlap.phases[InlineRepack::kPhases] = all;
}

}  // namespace tenon::gemm
