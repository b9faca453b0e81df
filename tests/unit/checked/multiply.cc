// Checks that only some lanes make, beside wgmmas in flight on the registers that setmaxnreg adds.
#include "tenon/kernel.h"
#include "tenon/wgmma.h"

TENON_KERNEL void TENON_LAUNCH_BOUNDS(384, 1) multiply(float* out, uint32_t steps) {
  const tenon_shared_t ring = tenon_dynamic_shared(1024);
  const uint32_t thread = tenon_tid_x();
  if (tenon_shfl_sync_idx_u32(~0U, thread / 128, 0) == 0) {
    tenon_setmaxnreg_dec(40);
    for (uint32_t step = 0; thread == 0 && step < steps; ++step) {
      tenon_pipeline_acquire(ring, step % 8);
      tenon_pipeline_commit(ring, step % 8);
    }
    return;
  }
  tenon_setmaxnreg_inc(232);
  float sums[128] = {};
  float kept[64];
  TENON_UNROLL
  for (uint32_t i = 0; i < 64; ++i) kept[i] = out[384 * i + thread];
  for (uint32_t step = 0; step < steps; ++step) {
    const uint64_t tile = tenon_wgmma_descriptor_k_major(ring + 1024 * (step % 8), 128);
    tenon_pipeline_wait(ring, step % 8);
    tenon_wgmma_fence_f32(sums, 128);
    tenon_wgmma_mma_async_m64n256k16_f32_bf16_bf16_ss(sums, tile, tile, 1, 0);
    tenon_wgmma_commit_group();
    tenon_wgmma_wait_group_f32(sums, 128, 1);
    tenon_pipeline_release_peer_unfenced_if(thread % 32 < 2, ring, step % 8, thread % 32);
  }
  tenon_wgmma_wait_group_f32(sums, 128, 0);
  TENON_UNROLL
  for (uint32_t i = 0; i < 128; ++i) out[384 * i + thread] = sums[i] + kept[i % 64];
}
