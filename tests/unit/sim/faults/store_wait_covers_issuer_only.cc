// sm_90a: grid=1 block=128 cluster=1 shared=512
// All threads wait for bulk groups, but only thread 0 has one: the rest overwrite its source early.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t tile = tenon_dynamic_shared(16);
  for (uint32_t step = 0; step < 3; ++step) {
    tenon_st_shared_u32(tile + 4 * t, in[128 * step + t]);  // Reported
    tenon_fence_proxy_async_shared();
    tenon_sync_threads();
    if (t == 0) tenon_cp_async_bulk_store(out + 128 * step, tile, 512);
    tenon_cp_async_bulk_commit_group();
    tenon_cp_async_bulk_wait_group_read(0);
#ifdef FIXED
    tenon_sync_threads();
#endif
  }
}
