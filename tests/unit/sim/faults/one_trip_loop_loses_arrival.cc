// sm_90a: grid=1 block=128 cluster=1 shared=1024
// The first load is peeled from the loop, and expects its bytes without the arrival.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t tile = tenon_dynamic_shared(16), full = tile + 512;
  tenon_mbarrier_init_if(t == 0, full, 1);
  tenon_fence_mbarrier_init();
  tenon_sync_threads();
  if (t == 0) {
#ifdef FIXED
    tenon_mbarrier_arrive_expect_tx(full, 512);
#else
    tenon_mbarrier_expect_tx(full, 512);  // The mistake
#endif
    tenon_cp_async_bulk_load(tile, in, 512, full);
  }
  tenon_mbarrier_wait_parity(full, 0);  // Reported
  out[t] = tenon_ld_shared_u32(tile + 4 * t);
}
