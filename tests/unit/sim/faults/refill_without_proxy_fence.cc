// sm_90a: grid=1 block=128 cluster=1 shared=1024
// Ordinary shared reads are followed by a bulk load into the same buffer, with a barrier but no
// proxy fence.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t tile = tenon_dynamic_shared(16), full = tile + 512;
  tenon_mbarrier_init_if(t == 0, full, 1);
  tenon_fence_mbarrier_init();
  tenon_sync_threads();
  for (uint32_t step = 0; step < 4; ++step) {
    if (t == 0) {
      tenon_mbarrier_arrive_expect_tx(full, 512);
      tenon_cp_async_bulk_load(tile, in + 128 * step, 512, full);  // Reported
    }
    tenon_mbarrier_wait_parity(full, step & 1);
    out[128 * step + t] = tenon_ld_shared_u32(tile + 4 * t);  // Reported
#ifdef FIXED
    tenon_fence_proxy_async_shared();
#endif
    tenon_sync_threads();
  }
}
