// sm_90a: grid=1 block=64 cluster=1 shared=1024
// A copy helper elects a lane of the whole warp, but only one thread calls it.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t tile = tenon_dynamic_shared(16), full = tile + 256;
  tenon_mbarrier_init_if(t == 0, full, 1);
  tenon_fence_mbarrier_init();
  tenon_sync_threads();
#ifdef FIXED
  if (t < 32 && tenon_elect_sync(~0U)) {
#else
  if (t == 0 && tenon_elect_sync(~0U)) {  // Reported
#endif
    tenon_mbarrier_arrive_expect_tx(full, 256);
    tenon_cp_async_bulk_load(tile, in, 256, full);
  }
  tenon_mbarrier_wait_parity(full, 0);
  out[t] = tenon_ld_shared_u32(tile + 4 * t);
}
