// Launches the small kernel.
#include <algorithm>
#include <bit>

#include "intrinsics/gemm/launch/repack.h"
#include "intrinsics/gemm/small_layout.h"
#include "tenon/tenon.h"

namespace tenon::gemm {
namespace {

// Lines of an operand, for one block. More only delay TMA.
constexpr int64_t kMostPrefetches = 128;

void DescribeOperand(Call& call, const Problem& problem, const Plan& plan,
                     const small::Layout& layout, int side, small::Params& params) {
  const small::OperandLayout& shape = layout.operands[side];
  const Matrix matrix = small::Stored(problem, side != plan.swapped).matrix;
  const bool read_once = layout.operands[1 - side].tiles == 1 && shape.tiles * plan.splits > 1;
  small::Operand& operand = params.operands[side] = {
      .base = static_cast<const char*>(matrix.base),
      .cache_policy = read_once ? TENON_L2_EVICT_FIRST : TENON_L2_EVICT_NORMAL,
      .pitch_bytes = static_cast<uint32_t>(matrix.pitch_bytes),
      .size = static_cast<int32_t>(shape.size),
      .tile = static_cast<int32_t>(side == 0 ? plan.height : plan.width),
      .k_major = shape.k_major,
      .offset =
          side * layout.consumer_warps / layout.k_groups * small::kPatchRows * small::kLineBytes,
      .line_bytes = shape.line_bytes,
      .boxes = shape.batches > 0 ? 0 : shape.boxes,
      .batches = shape.batches};
  const uint32_t sharers = side == 0 ? layout.operands[1].tiles : layout.grid_rows;
  const auto share = [&](uint32_t k_blocks) {
    return CeilDiv(k_blocks * shape.boxes * shape.lines, sharers);
  };
  uint32_t k_blocks = std::min(small::kPrefetchKBlocks, std::bit_ceil(layout.split_k_blocks));
  while (shape.batches == 0 && share(k_blocks) > kMostPrefetches) k_blocks /= 2;
  operand.prefetches = problem.k == 0 ? 0 : share(k_blocks);
  operand.prefetch_bits = std::countr_zero(shape.k_major ? k_blocks : shape.boxes);
  params.arrivals += shape.batches;
  if (shape.batches > 0) return;
  params.tma_bytes += shape.boxes * shape.lines * shape.line_bytes;
  params.maps[side] = host::EncodeTensorMap(
      call.device,
      {.element = TENON_ELEMENT_U16,
       .rank = 2,
       .base = matrix.base,
       .sizes = {static_cast<uint64_t>(matrix.columns), static_cast<uint64_t>(matrix.rows)},
       .pitches = {static_cast<uint64_t>(matrix.pitch_bytes)},
       .box = {shape.line_bytes / 2, shape.lines},
       .swizzle_bytes = shape.line_bytes,
       .load_only = 1,
       .l2_promotion_bytes = small::kLineBytes});
}

small::Result DescribeC(const Problem& problem) {
  return {.base = static_cast<char*>(problem.c),
          .bias = static_cast<const uint16_t*>(problem.bias),
          .pitch_bytes = static_cast<uint32_t>(2 * problem.c_pitch),
          .alpha = problem.alpha,
          .beta = problem.beta,
          .type = problem.element == Element::kF16 ? small::Type::kF16 : small::Type::kBf16,
          .has_quads = problem.n % 4 == 0 && IsAligned(problem.StoredC(), 8)};
}

small::Result TakePartialSums(Call& call, const Problem& problem, uint32_t parts) {
  const uint64_t pitch_bytes = RoundUp(problem.n, 4) * sizeof(float);
  return {.base = static_cast<char*>(call.workspace.Scratch(parts * problem.m * pitch_bytes)),
          .part_bytes = problem.m * pitch_bytes,
          .pitch_bytes = static_cast<uint32_t>(pitch_bytes),
          .type = small::Type::kF32,
          .has_quads = 1};
}

void LaunchReduce(Call& call, const Problem& problem, const small::Result& sums, uint32_t parts) {
  const small::ReduceParams params = {.partial_sums = sums.base,
                                      .parts = parts,
                                      .quads = static_cast<uint32_t>(sums.part_bytes / 16),
                                      .row_quads = sums.pitch_bytes / 16,
                                      .columns = static_cast<uint32_t>(problem.n),
                                      .result = DescribeC(problem)};
  const uint32_t threads =
      32 * std::min<uint32_t>(CeilDiv(parts, small::kReduceBatch), small::kMostReduceWarps);
  call.Launch(call.kernels.Get("small_reduce", "reduce"),
              {.grid = {static_cast<uint32_t>(CeilDiv(params.quads, 32))},
               .block = {threads},
               .shared_bytes = 16 * threads,
               .stream = call.stream,
               .flags = TENON_LAUNCH_PROGRAMMATIC},
              params);
}

}  // namespace

void LaunchSmall(Call& call, Problem problem, const Plan& plan) {
  if (problem.k > 0 && (plan.repack_a || plan.repack_b)) {
    RepackJob jobs[2] = {};
    Redirect(call, problem, plan, jobs);
    LaunchRepack(call, jobs);
  }
  const small::Layout layout(problem, plan, call.machine);
  const uint32_t parts = plan.splits / plan.cluster_k;
  small::Params params = {
      .k = static_cast<int32_t>(problem.k),
      .split_k_blocks = layout.k_blocks / plan.splits,
      .longer_splits = layout.k_blocks % plan.splits,
      .stages = layout.stages,
      .stage_bytes = layout.stage_bytes,
      .arrivals = 1,
      .releases = layout.refills ? layout.consumer_warps / layout.k_groups : 0,
      .tma_warps = layout.tma_warps,
      .copy_warps = layout.copy_warps,
      .producer_warps = layout.producer_warps,
      .consumer_warps = layout.consumer_warps,
      .k_groups = layout.k_groups,
      .cluster_bits = static_cast<uint16_t>(std::countr_zero(plan.cluster_k)),
      .f16 = problem.element == Element::kF16,
      .swapped = plan.swapped,
      .stores_vectors = layout.stores_vectors,
      .patches = layout.patches,
      .inboxes = layout.inboxes,
      .patch_bytes = layout.patch_bytes,
      .result = parts > 1 ? TakePartialSums(call, problem, parts) : DescribeC(problem)};
  for (const int side : {0, 1}) DescribeOperand(call, problem, plan, layout, side, params);
  call.Launch(call.build ? call.build
                         : call.kernels.Get(ImageName("small", kTileRows, layout.width), "gemm"),
              {.grid = {plan.splits, layout.operands[1].tiles, layout.grid_rows},
               .block = {32 * (layout.producer_warps + layout.consumer_warps)},
               .cluster = {plan.cluster_k > 1 ? plan.cluster_k : 0},
               .shared_bytes = layout.shared_bytes,
               .stream = call.stream,
               .flags = TENON_LAUNCH_PROGRAMMATIC},
              params);
  if (parts > 1) LaunchReduce(call, problem, params.result, parts);
}

}  // namespace tenon::gemm
