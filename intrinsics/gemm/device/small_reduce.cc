// Adds up the partial sums that the small kernel's clusters leave, in a fixed order, and writes C.
// A lane has one quad, and the warps of its block share that quad's parts.
#include "intrinsics/gemm/device/small_result.h"

namespace tenon::gemm::small {

TENON_KERNEL void TENON_LAUNCH_BOUNDS(32 * kMostReduceWarps, 4)
    reduce(const TENON_GRID_CONSTANT ReduceParams params) {
  const uint32_t warp = tenon_tid_x() / 32, warps = tenon_ntid_x() / 32;
  const uint32_t index = Min(32 * tenon_ctaid_x() + tenon_laneid(), params.quads - 1);
  const uint32_t row = index / params.row_quads, column = index % params.row_quads * 4;
  tenon_griddepcontrol_launch_dependents();
  tenon_griddepcontrol_wait();
  const QuadWriter writer(params.result, column, params.columns - column);

  Quad sum = {};
  TENON_NO_UNROLL
  for (uint32_t first = warp; first < params.parts; first += kReduceBatch * warps) {
    Quad quads[kReduceBatch] = {};
    TENON_UNROLL
    for (uint32_t i = 0; i < kReduceBatch; ++i) {
      const uint64_t part = first + i * warps;
      if (part < params.parts)
        quads[i] = static_cast<const Quad*>(params.partial_sums)[part * params.quads + index];
    }
    TENON_UNROLL
    for (const Quad& quad : quads) sum += quad;
  }

  Quad* const sums = static_cast<Quad*>(tenon_shared_pointer(tenon_dynamic_shared(16)));
  sums[tenon_tid_x()] = sum;
  tenon_sync_threads();
  if (warp > 0 || 32 * tenon_ctaid_x() + tenon_laneid() >= params.quads) return;
  TENON_UNROLL
  for (uint32_t other = 1; other < kMostReduceWarps; ++other) {
    if (other < warps) sum += sums[32 * other + tenon_laneid()];
  }
  writer.Write(
      params.result.base + uint64_t{row} * params.result.pitch_bytes + 2 * uint64_t{column}, sum);
}

}  // namespace tenon::gemm::small
