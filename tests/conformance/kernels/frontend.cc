// The kernels that every frontend writes in its own language. Their cases give the conventions.
#include "tenon/wgmma.h"
#include "tests/conformance/kernels/support.h"

TENON_KERNEL void ranks_and_barriers(uint32_t* slots, uint32_t cluster_size) {
  const uint32_t thread = tenon_tid_x();
  const uint32_t block = tenon_ctaid_x();
  const uint32_t rank = tenon_block_rank_in_cluster();
  const uint32_t next_block = block - rank + (rank + 1) % cluster_size;
  slots[128 * block + thread] = 1000 * rank + thread;
  tenon_cluster_sync();
  const uint32_t value = slots[128 * next_block + thread];
  tenon_cluster_arrive();
  tenon_cluster_wait();
  slots[128 * block + thread] = value;
}

TENON_KERNEL void tma_multicast_load(const tenon_tensor_map* map, uint32_t* out) {
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const tenon_shared_t mbarrier = tile + 512;
  const uint32_t thread = tenon_tid_x();
  const uint32_t block = tenon_ctaid_x();
  tenon_mbarrier_init_if(thread == 0, mbarrier, 1);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
  tenon_mbarrier_arrive_expect_tx_if(thread == 0, mbarrier, 512);
  tenon_cp_async_bulk_tensor_2d_load_multicast_if(thread == 0 && tenon_block_rank_in_cluster() == 0,
                                                  tile, map, 0, 4 * (block / 2), mbarrier, 0b11);
  tenon_mbarrier_wait_parity(mbarrier, 0);
  out[128 * block + thread] = tenon_ld_shared_u32(tile + 4 * thread);
  tenon_cluster_sync();
}

TENON_KERNEL void wgmma_gemm_tile(const tenon_tensor_map* a, const tenon_tensor_map* b, float* c,
                                  uint32_t n, uint32_t k) {
  constexpr uint32_t kTileBytes = 64 * 128;
  const tenon_shared_t a_tile = tenon_dynamic_shared(1024);
  const tenon_shared_t b_tile = a_tile + kTileBytes;
  const tenon_shared_t mbarrier = b_tile + kTileBytes;
  const uint32_t thread = tenon_tid_x();
  const uint32_t first_row = 64 * tenon_ctaid_y();
  const uint32_t first_column = 64 * tenon_ctaid_x();
  InitMbarrier(mbarrier, 1);

  float sums[32] = {};
  for (uint32_t step = 0; step < k / 64; ++step) {
    if (thread == 0) {
      tenon_mbarrier_arrive_expect_tx(mbarrier, 2 * kTileBytes);
      tenon_cp_async_bulk_tensor_2d_load(a_tile, a, 64 * step, first_row, mbarrier);
      tenon_cp_async_bulk_tensor_2d_load(b_tile, b, 64 * step, first_column, mbarrier);
    }
    tenon_mbarrier_wait_parity(mbarrier, step % 2);
    tenon_wgmma_fence_f32(sums, 32);
    TENON_UNROLL
    for (uint32_t bytes = 0; bytes < 128; bytes += 32) {
      tenon_wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss(
          sums, tenon_wgmma_descriptor_k_major(a_tile + bytes, 128),
          tenon_wgmma_descriptor_k_major(b_tile + bytes, 128), 1, 0);
    }
    tenon_wgmma_commit_group();
    tenon_wgmma_wait_group_f32(sums, 32, 0);
    tenon_sync_threads();  // every warp has finished with the tiles
  }
  TENON_UNROLL
  for (uint32_t i = 0; i < 32; ++i) {
    c[(first_row + AccumulatorRow(i)) * n + first_column + AccumulatorColumn(i)] = sums[i];
  }
}
