// sm_90a: grid=1 block=128 cluster=1 shared=2048
// The A registers are reloaded for the next step while the previous wgmma may still read them.
#include "tenon/kernel.h"
#include "tenon/tenon.h"
#include "tenon/wgmma.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t b = tenon_dynamic_shared(1024);
  if (t < 64) tenon_st_shared_u32(b + 4 * t, 0x3F803F80);
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();
  float d[4] = {};
  uint32_t a[4];
  for (uint32_t step = 0; step < in[3]; ++step) {
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) a[i] = 0x3F803F80 + 0x00800080 * in[step];  // Reported
    tenon_wgmma_pin_u32(a, 4);
    tenon_wgmma_fence_f32(d, 4);
    tenon_wgmma_mma_async_m64n8k16_f32_bf16_bf16_rs(d, a, tenon_wgmma_descriptor_k_major(b, 32), 1,
                                                    0);  // Reported
    tenon_wgmma_commit_group();
#ifdef FIXED
    tenon_wgmma_wait_group_f32(d, 4, 0);
    tenon_wgmma_pin_u32(a, 4);
#else
    tenon_wgmma_wait_group_f32(d, 4, 1);  // Reported
#endif
  }
  tenon_wgmma_wait_group_f32(d, 4, 0);
  out[t] = static_cast<uint32_t>(d[0]);
}
