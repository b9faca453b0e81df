// sm_90a: grid=1 block=128 cluster=1 shared=512
// Ordinary shared writes reach a bulk store through a barrier alone, with no proxy fence.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t tile = tenon_dynamic_shared(16);
  tenon_st_shared_u32(tile + 4 * t, in[t] + 1);  // Reported
#ifdef FIXED
  tenon_fence_proxy_async_shared();
#endif
  tenon_sync_threads();
  if (t == 0) {
    tenon_cp_async_bulk_store(out, tile, 512);  // Reported
    tenon_cp_async_bulk_commit_group();
    tenon_cp_async_bulk_wait_group(0);
  }
}
