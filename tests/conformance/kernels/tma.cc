// Tiled TMA loads and stores, and the hazards around them.
#include "tests/conformance/kernels/support.h"

// Calls the function of this rank, with that many coordinates between `before` and `after`.
#define BY_RANK(suffix, before, after)                                                        \
  do {                                                                                        \
    if (rank == 1) CALL(predicated, cp_async_bulk_tensor_1d_##suffix, before, at[0], after);  \
    if (rank == 2)                                                                            \
      CALL(predicated, cp_async_bulk_tensor_2d_##suffix, before, at[0], at[1], after);        \
    if (rank == 3)                                                                            \
      CALL(predicated, cp_async_bulk_tensor_3d_##suffix, before, at[0], at[1], at[2], after); \
    if (rank == 4)                                                                            \
      CALL(predicated, cp_async_bulk_tensor_4d_##suffix, before, at[0], at[1], at[2], at[3],  \
           after);                                                                            \
    if (rank == 5)                                                                            \
      CALL(predicated, cp_async_bulk_tensor_5d_##suffix, before, at[0], at[1], at[2], at[3],  \
           at[4], after);                                                                     \
  } while (false)
#define LIST(...) __VA_ARGS__

TENON_KERNEL void tma_load(const TENON_GRID_CONSTANT tenon_tensor_map map, const int32_t* at,
                           uint8_t* out, uint32_t rank, uint32_t bytes, uint32_t mask,
                           uint32_t hinted, uint32_t predicated) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024);
  const tenon_shared_t mbarrier = tile + bytes + 128;
  const uint32_t block = tenon_cluster_ctarank();
  MarkShared(tile, bytes + 128);
  tenon_fence_proxy_async_shared();
  InitMbarrier(mbarrier, 1);
  tenon_cluster_sync();
  if (tenon_tid_x() == 0) {
    tenon_mbarrier_arrive_expect_tx(mbarrier, bytes);
    CALL(predicated, prefetch_tensormap, &map);
    if (mask == 0 && !hinted) BY_RANK(load, LIST(tile, &map), mbarrier);
    if (mask == 0 && hinted)
      BY_RANK(load_cache_hint, LIST(tile, &map), LIST(mbarrier, TENON_L2_EVICT_FIRST));
    if (mask != 0 && block == 0) {
      if (!hinted) BY_RANK(load_multicast, LIST(tile, &map), LIST(mbarrier, mask));
      if (hinted)
        BY_RANK(load_multicast_cache_hint, LIST(tile, &map),
                LIST(mbarrier, mask, TENON_L2_EVICT_LAST));
    }
  }
  tenon_mbarrier_wait_parity(mbarrier, 0);
  DumpShared(out + block * (bytes + 128), tile, bytes + 128);
  tenon_cluster_sync();
}

TENON_KERNEL void tma_store(const TENON_GRID_CONSTANT tenon_tensor_map map, const int32_t* at,
                            const uint8_t* in, uint32_t rank, uint32_t bytes, uint32_t hinted,
                            uint32_t predicated) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024);
  FillShared(tile, in, bytes);
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();
  if (tenon_tid_x() != 0) return;
  if (!hinted) BY_RANK(store, &map, tile);
  if (hinted) BY_RANK(store_cache_hint, &map, LIST(tile, TENON_L2_EVICT_NORMAL));
  CALL(predicated, cp_async_bulk_commit_group);
  CALL(predicated, cp_async_bulk_wait_group, 0);
}

TENON_KERNEL void tma_store_groups(const TENON_GRID_CONSTANT tenon_tensor_map map, uint32_t rows,
                                   uint32_t buffers, uint32_t predicated, uint32_t protect) {
  const uint32_t thread = tenon_tid_x();
  for (uint32_t row = 0; row < rows; ++row) {
    const tenon_shared_t buffer = tenon_dynamic_shared(128) + row % buffers * 512;
    if (thread == 0 && protect) CALL(predicated, cp_async_bulk_wait_group_read, buffers - 1);
    tenon_sync_threads();
    tenon_st_shared_u32(buffer + 4 * thread, 128 * row + thread);
    tenon_fence_proxy_async_shared();
    tenon_sync_threads();
    tenon_cp_async_bulk_tensor_2d_store_if(thread == 0, &map, 0, row, buffer);
    tenon_cp_async_bulk_commit_group_if(thread == 0);
  }
  tenon_cp_async_bulk_wait_group_if(thread == 0, 0);
}

TENON_KERNEL void multicast_masks(const TENON_GRID_CONSTANT tenon_tensor_map map, uint32_t* out,
                                  uint32_t mask, uint32_t sender, uint32_t late, uint32_t protect) {
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const tenon_shared_t mbarrier = tile + 512;
  const uint32_t rank = tenon_cluster_ctarank();
  const bool first = tenon_tid_x() == 0;
  InitMbarrier(mbarrier, 1);
  if (!protect) tenon_cluster_sync();
  if (rank == late) Delay(40);
  MarkShared(tile, 512);
  tenon_fence_proxy_async_shared();
  if (protect) tenon_cluster_sync();
  tenon_cp_async_bulk_tensor_2d_load_multicast_if(first && rank == sender, tile, &map, 0, 0,
                                                  mbarrier, mask);
  if (mask >> rank & 1) {
    // The bytes reach the late block before it expects them, which is legal.
    if (rank == late) Delay(40);
    tenon_mbarrier_arrive_expect_tx_if(first, mbarrier, 512);
    tenon_mbarrier_wait_parity(mbarrier, 0);
  }
  tenon_cluster_sync();
  DumpShared(out + 128 * rank, tile, 512);
}

TENON_KERNEL void map_slot_reused(const tenon_tensor_map* map, uint32_t* out) {
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const tenon_shared_t mbarrier = tile + 512;
  InitMbarrier(mbarrier, 1);
  if (tenon_tid_x() == 0) {
    tenon_mbarrier_arrive_expect_tx(mbarrier, 512);
    tenon_cp_async_bulk_tensor_2d_load(tile, map, 0, 0, mbarrier);
  }
  tenon_mbarrier_wait_parity(mbarrier, 0);
  DumpShared(out + 128 * tenon_ctaid_x(), tile, 512);
}

TENON_INLINE void FenceShared(uint32_t trip) {
  if (trip % 3 == 0) tenon_fence_proxy_async_shared();
  if (trip % 3 == 1) tenon_fence_proxy_async_peer();
  if (trip % 3 == 2) tenon_fence_proxy_async();
}

TENON_KERNEL void fence_before_tma_store(const TENON_GRID_CONSTANT tenon_tensor_map map,
                                         const uint32_t* in, uint32_t trips, uint32_t protect) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t buffer = tenon_dynamic_shared(128);
  const uint32_t values[] = {in[thread], in[128 + thread]};
  // One more store follows the loop, so that the fence is needed on a path that skips it.
  for (uint32_t trip = 0; trip <= trips; ++trip) {
    tenon_st_shared_u32(buffer + 4 * thread, trip % 2 ? values[1] : values[0]);
    if (protect) FenceShared(trip);
    tenon_sync_threads();
    if (trip == trips) break;
    if (thread == 0) {
      tenon_cp_async_bulk_tensor_2d_store(&map, 0, trip, buffer);
      tenon_cp_async_bulk_commit_group();
      tenon_cp_async_bulk_wait_group_read(0);
    }
    tenon_sync_threads();
  }
  if (thread == 0) {
    tenon_cp_async_bulk_tensor_2d_store(&map, 0, trips, buffer);
    tenon_cp_async_bulk_commit_group();
    tenon_cp_async_bulk_wait_group(0);
  }
}

TENON_KERNEL void fence_before_tma_load(const TENON_GRID_CONSTANT tenon_tensor_map map,
                                        uint32_t* staging, const uint32_t* in, uint32_t* out,
                                        uint32_t trips, uint32_t protect) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t buffer = tenon_dynamic_shared(128);
  const tenon_shared_t mbarrier = buffer + 512;
  const uint32_t values[] = {in[thread], in[128 + thread]};
  InitMbarrier(mbarrier, 1);
  for (uint32_t trip = 0; trip <= trips; ++trip) {
    staging[thread] = trip % 2 ? values[1] : values[0];
    tenon_st_shared_u32(buffer + 4 * thread, kMarkerWord);
    if (protect) {
      tenon_fence_proxy_async_global();
      FenceShared(trip);
    }
    tenon_sync_threads();
    if (thread == 0) {
      tenon_mbarrier_arrive_expect_tx(mbarrier, 512);
      tenon_cp_async_bulk_tensor_2d_load(buffer, &map, 0, 0, mbarrier);
    }
    tenon_mbarrier_wait_parity(mbarrier, trip % 2);
    out[128 * trip + thread] = tenon_ld_shared_u32(buffer + 4 * thread);
  }
}
