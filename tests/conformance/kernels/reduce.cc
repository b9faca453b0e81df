#include "tests/conformance/kernels/support.h"

namespace {

TENON_INLINE float Reduce(uint32_t group, bool max, float value, tenon_shared_t scratch) {
  const uint32_t thread = tenon_tid_y() * tenon_ntid_x() + tenon_tid_x();
  if (group == 0) return max ? tenon_reduce_max_quad_f32(value) : tenon_reduce_sum_quad_f32(value);
  if (group == 1) return max ? tenon_reduce_max_warp_f32(value) : tenon_reduce_sum_warp_f32(value);
  if (group == 3) {
    return max ? tenon_reduce_max_cluster_f32(value, scratch, 0)
               : tenon_reduce_sum_cluster_f32(value, scratch, 0);
  }
  // Each row of the block is a group of its own.
  const uint32_t row = tenon_tid_y();
  const tenon_shared_t own = scratch + row * TENON_REDUCE_SCRATCH_BYTES;
  const uint32_t threads = tenon_ntid_x();
  return max ? tenon_reduce_max_block_f32(value, own, thread % threads, threads, 1 + row)
             : tenon_reduce_sum_block_f32(value, own, thread % threads, threads, 1 + row);
}

}  // namespace

TENON_KERNEL void TENON_LAUNCH_BOUNDS(1024, 1)
    sums_and_maxima(float* values, uint32_t group, uint32_t rounds) {
  const uint32_t threads = tenon_ntid_x() * tenon_ntid_y();
  const uint32_t thread = tenon_tid_y() * tenon_ntid_x() + tenon_tid_x();
  for (uint32_t round = 0; round < rounds; ++round) {
    float& value = values[(round * tenon_nctaid_x() + tenon_ctaid_x()) * threads + thread];
    if ((thread / 32 + tenon_ctaid_x()) % rounds == round) Delay(4);
    value = Reduce(group, round % 2 != 0, value, tenon_dynamic_shared(16));
  }
}

TENON_KERNEL void cluster_softmax(const float* in, float* out, uint32_t columns) {
  constexpr float kLog2E = 1.44269504F;
  const tenon_shared_t scratch = tenon_dynamic_shared(16);
  const uint32_t first = tenon_cluster_ctarank() * tenon_ntid_x() + tenon_tid_x();
  const uint32_t step = tenon_cluster_nctarank() * tenon_ntid_x();
  const uint64_t row = uint64_t{tenon_clusterid_x()} * columns;
  float largest = __builtin_bit_cast(float, 0xFF800000);
  for (uint32_t i = first; i < columns; i += step) largest = tenon_max_f32(largest, in[row + i]);
  largest = tenon_reduce_max_cluster_f32(largest, scratch, 0);
  const auto weight = [&](uint32_t i) {
    return tenon_ex2_approx_ftz_f32((in[row + i] - largest) * kLog2E);
  };
  float sum = 0;
  for (uint32_t i = first; i < columns; i += step) sum += weight(i);
  const float scale = tenon_rcp_approx_ftz_f32(tenon_reduce_sum_cluster_f32(sum, scratch, 0));
  for (uint32_t i = first; i < columns; i += step) out[row + i] = weight(i) * scale;
}
