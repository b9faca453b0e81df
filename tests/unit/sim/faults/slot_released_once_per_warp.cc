// sm_100a: grid=1 block=160 cluster=1 shared=1024
// Lane 0 frees a slot for its whole warp, with no warp barrier after the other lanes' reads.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
#ifdef FIXED
  constexpr uint32_t kReleases = 128;
#else
  constexpr uint32_t kReleases = 4;
#endif
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t slot = tenon_dynamic_shared(16), barriers = slot + 512;
  tenon_pipeline_init_if(t == 0, barriers, 1, 1, kReleases);
  tenon_sync_threads();
  for (uint32_t step = 0, cursor = 0; step < 4; ++step, cursor = tenon_pipeline_next(cursor, 1)) {
    if (t == 128) {
      tenon_pipeline_acquire(barriers, cursor);
      tenon_pipeline_commit_tx(barriers, cursor, 512);
      tenon_cp_async_bulk_load(slot, in + 128 * step, 512,
                               tenon_pipeline_full_barrier(barriers, cursor));
    } else if (t < 128) {
      tenon_pipeline_wait(barriers, cursor);
      out[128 * step + t] = tenon_ld_shared_u32(slot + 4 * t);  // Reported
#ifdef FIXED
      tenon_fence_proxy_async_shared();
      tenon_pipeline_release(barriers, cursor);
#else
      tenon_pipeline_release_if(t % 32 == 0, barriers, cursor);  // The mistake
#endif
    }
  }
}
