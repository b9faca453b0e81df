// sm_90a: grid=4 block=128 cluster=2 shared=1024
// A cluster straddles two groups: rank 0 multicasts its tile, while rank 1 loads a tile of its own.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x(), block = tenon_ctaid_x(), rank = tenon_cluster_ctarank();
  const tenon_shared_t tile = tenon_dynamic_shared(16), full = tile + 512;
  const uint32_t group = block / 3;
#ifdef FIXED
  const bool shares = group == (block ^ 1) / 3;
#else
  const bool shares = rank == 0 || group == (block - 1) / 3;  // Reported
#endif
  tenon_mbarrier_init_if(t == 0, full, 1);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
  if (t == 0) {
    tenon_mbarrier_arrive_expect_tx(full, 512);
    if (!shares) tenon_cp_async_bulk_load(tile, in + 128 * group, 512, full);  // Reported
    if (shares && rank == 0)
      tenon_cp_async_bulk_load_multicast(tile, in + 128 * group, 512, full, 3);  // Reported
  }
  tenon_mbarrier_wait_parity(full, 0);
  out[128 * block + t] = tenon_ld_shared_u32(tile + 4 * t);
  tenon_cluster_sync();
}
