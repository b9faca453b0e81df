// sm_90a: grid=1 block=128 cluster=1 shared=1024
// The wait's parity comes from the loop index, though skipped steps do not advance the mbarrier.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t tile = tenon_dynamic_shared(16), full = tile + 512;
  tenon_mbarrier_init_if(t == 0, full, 1);
  tenon_fence_mbarrier_init();
  tenon_sync_threads();
  [[maybe_unused]] uint32_t uses = 0;
  for (uint32_t step = 0; step < 4; ++step) {
    if (in[step] == 1) continue;
    if (t == 0) {
      tenon_mbarrier_arrive_expect_tx(full, 512);
      tenon_cp_async_bulk_load(tile, in + 128 * step, 512, full);
    }
#ifdef FIXED
    tenon_mbarrier_wait_parity(full, uses & 1);
#else
    tenon_mbarrier_wait_parity(full, step & 1);  // Reported
#endif
    ++uses;
    out[128 * step + t] = tenon_ld_shared_u32(tile + 4 * t);  // Reported
    tenon_fence_proxy_async_shared();
    tenon_sync_threads();
  }
}
