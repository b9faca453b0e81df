#include "tenon/tiles.h"
#include "tests/conformance/kernels/support.h"

// Eight rows of 128 bytes, as two groups of four: the first plainly, the second with a cache hint.
TENON_KERNEL void gather4_scatter4(const tenon_tensor_map* source,
                                   const tenon_tensor_map* destination, const int32_t* rows,
                                   int32_t column, uint32_t multicast, uint32_t* tiles) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024), lower = tile + 512,
                       mbarrier = tile + 1024;
  const bool leader = tenon_tid_x() == 0;
  const uint32_t rank = tenon_cluster_ctarank();
  tenon_mbarrier_init_if(leader, mbarrier, 1);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
  const int32_t* r = rows;
  tenon_mbarrier_arrive_expect_tx_if(leader, mbarrier, 1024);
  if (multicast == 0) {
    tenon_cp_async_bulk_tensor_2d_gather4_if(leader, tile, source, column, r[0], r[1], r[2], r[3],
                                             mbarrier);
    tenon_cp_async_bulk_tensor_2d_gather4_cache_hint_if(leader, lower, source, column, r[4], r[5],
                                                        r[6], r[7], mbarrier, TENON_L2_EVICT_FIRST);
  } else {
    tenon_cp_async_bulk_tensor_2d_gather4_multicast_if(leader && rank == 0, tile, source, column,
                                                       r[0], r[1], r[2], r[3], mbarrier, 3);
    tenon_cp_async_bulk_tensor_2d_gather4_multicast_cache_hint_if(
        leader && rank == 1, lower, source, column, r[4], r[5], r[6], r[7], mbarrier, 3,
        TENON_L2_EVICT_FIRST);
  }
  tenon_mbarrier_wait_parity(mbarrier, 0);
  DumpShared(tiles + 256 * rank, tile, 1024);
  if (rank == 1) {
    r += 8;
    tenon_cp_async_bulk_tensor_2d_scatter4_if(leader, destination, column, r[0], r[1], r[2], r[3],
                                              tile);
    tenon_cp_async_bulk_tensor_2d_scatter4_cache_hint_if(leader, destination, column, r[4], r[5],
                                                         r[6], r[7], lower, TENON_L2_EVICT_FIRST);
    tenon_cp_async_bulk_commit_group();
    tenon_cp_async_bulk_wait_group(0);
  }
  tenon_cluster_sync();
}
