// sm_100a: grid=2 block=128 cluster=1 shared=64
// Warp 0 frees tensor memory with no barrier, while the other warps may still use it.
#include "tenon/kernel.h"
#include "tenon/tcgen05.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x(), id = 128 * tenon_ctaid_x() + t;
  const tenon_shared_t slot = tenon_dynamic_shared(16);
  if (t < 32) {
    tenon_tcgen05_alloc_cta_group_1(slot, 32);
    tenon_tcgen05_relinquish_alloc_permit_cta_group_1();
  }
  tenon_tcgen05_fence_before_thread_sync();
  tenon_sync_threads();
  tenon_tcgen05_fence_after_thread_sync();
  const uint32_t base = tenon_ld_shared_u32(slot), mine = base + (t / 32 * 32 << 16);
  uint32_t sent[1] = {in[id]}, back[1];
  tenon_tcgen05_st_32x32b_x1(mine, sent);
  tenon_tcgen05_wait_st();
  tenon_tcgen05_ld_32x32b_x1(back, mine);
  tenon_tcgen05_wait_ld(back, 1);
  out[id] = back[0];
#ifdef FIXED
  tenon_tcgen05_fence_before_thread_sync();
  tenon_sync_threads();
  tenon_tcgen05_fence_after_thread_sync();
#endif
  if (t < 32) tenon_tcgen05_dealloc_cta_group_1(base, 32);  // Reported
}
