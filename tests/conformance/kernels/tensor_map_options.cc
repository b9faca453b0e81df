#include "tests/conformance/kernels/support.h"

TENON_KERNEL void show_box(const TENON_GRID_CONSTANT tenon_tensor_map map, int32_t x, int32_t y,
                           uint32_t bytes, uint32_t* out) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024);
  const tenon_shared_t barrier = tile + 2048;
  const bool leader = tenon_tid_x() == 0;
  MarkShared(tile, 2048);
  tenon_mbarrier_init_if(leader, barrier, 1);
  tenon_fence_mbarrier_init();
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();
  tenon_mbarrier_arrive_expect_tx_if(leader, barrier, bytes);
  tenon_cp_async_bulk_tensor_2d_load_if(leader, tile, &map, x, y, barrier);
  tenon_mbarrier_wait_parity(barrier, 0);
  DumpShared(out, tile, 2048);
}
