// The pipeline, with ordinary stores and with multicast loads.
#include "tests/conformance/kernels/support.h"

TENON_KERNEL void pipeline_stamps(uint32_t* out, uint32_t stages, uint32_t trips,
                                  uint32_t predicated, uint32_t protect) {
  constexpr uint32_t kTiles = 3;
  const tenon_shared_t barriers = tenon_dynamic_shared(16);
  const tenon_shared_t slots = barriers + stages * TENON_PIPELINE_STAGE_BYTES + 4 * tenon_laneid();
  const uint32_t warp = tenon_tid_x() / 32;
  if (tenon_tid_x() == 0) CALL(predicated, pipeline_init, barriers, stages, 32, 64);
  tenon_sync_threads();
  uint32_t cursor = 0;
  for (uint32_t tile = 0; tile < kTiles; ++tile) {
    for (uint32_t trip = 0; trip < trips; ++trip, cursor = tenon_pipeline_next(cursor, stages)) {
      const uint32_t stamp = 32 * (tile * trips + trip) + tenon_laneid();
      const tenon_shared_t slot = slots + 128 * tenon_pipeline_stage(cursor);
      // A different warp lags on each tile.
      if (warp == tile) Delay(4);
      if (warp == 0) {
        if (protect) CALL(predicated, pipeline_acquire, barriers, cursor);
        tenon_st_shared_u32(slot, stamp);
        CALL(predicated, pipeline_commit, barriers, cursor);
      } else {
        tenon_pipeline_wait(barriers, cursor);
        out[(warp - 1) * kTiles * trips * 32 + stamp] = tenon_ld_shared_u32(slot);
        CALL(predicated, pipeline_release, barriers, cursor);
      }
    }
  }
}

TENON_KERNEL void pipeline_multicast(const TENON_GRID_CONSTANT tenon_tensor_map map, uint32_t* out,
                                     uint32_t stages, uint32_t trips, uint32_t predicated,
                                     uint32_t protect) {
  const tenon_shared_t buffers = tenon_dynamic_shared(128);
  const tenon_shared_t barriers = buffers + 256 * stages;
  const uint32_t rank = tenon_cluster_ctarank();
  const uint32_t thread = tenon_tid_x();
  tenon_pipeline_init_if(thread == 0, barriers, stages, 1, 2);
  tenon_cluster_sync();
  uint32_t cursor = 0;
  if (thread == 0) {
    for (uint32_t trip = 0; trip < trips; ++trip, cursor = tenon_pipeline_next(cursor, stages)) {
      tenon_pipeline_acquire(barriers, cursor);
      CALL(predicated, pipeline_commit_tx, barriers, cursor, 256);
      tenon_cp_async_bulk_tensor_2d_load_multicast(
          buffers + 256 * tenon_pipeline_stage(cursor) + 128 * rank, &map, 32 * rank, trip,
          tenon_pipeline_full_barrier(barriers, cursor), 0b11);
    }
    if (protect) CALL(predicated, pipeline_drain, barriers, cursor, stages);
  } else if (thread >= 32) {
    for (uint32_t trip = 0; trip < trips; ++trip, cursor = tenon_pipeline_next(cursor, stages)) {
      tenon_pipeline_wait(barriers, cursor);
      if (rank == trip % 2) Delay(8);
      out[(rank * trips + trip) * 64 + thread - 32] =
          tenon_ld_shared_u32(buffers + 256 * tenon_pipeline_stage(cursor) + 4 * (thread - 32));
      // With one stage, every reader has its own fence instead of the release's.
      if (stages == 1) tenon_fence_proxy_async_shared();
      tenon_bar_sync(1, 64);
      if (thread >= 34) continue;
      if (stages == 1) {
        CALL(predicated, pipeline_release_peer_unfenced, barriers, cursor, thread - 32);
      } else {
        CALL(predicated, pipeline_release_peer, barriers, cursor, thread - 32);
      }
    }
  }
}

TENON_KERNEL void pipeline_refill(const TENON_GRID_CONSTANT tenon_tensor_map map, uint32_t* out,
                                  uint32_t trips, uint32_t protect) {
  const tenon_shared_t stage = tenon_dynamic_shared(128), barriers = stage + 256;
  const uint32_t thread = tenon_tid_x();
  tenon_pipeline_init_if(thread == 0, barriers, 1, 1, 64);
  tenon_sync_threads();
  for (uint32_t trip = 0, cursor = 0; trip < trips;
       ++trip, cursor = tenon_pipeline_next(cursor, 1)) {
    if (thread == 64) {
      tenon_pipeline_acquire(barriers, cursor);
      tenon_pipeline_commit_tx(barriers, cursor, 256);
      tenon_cp_async_bulk_tensor_1d_load(stage, &map, 64 * (trip % 2),
                                         tenon_pipeline_full_barrier(barriers, cursor));
    } else if (thread < 64) {
      tenon_pipeline_wait(barriers, cursor);
      out[64 * trip + thread] = tenon_ld_shared_u32(stage + 4 * thread);
      if (protect) {
        tenon_pipeline_release(barriers, cursor);
      } else {
        tenon_pipeline_release_unfenced(barriers, cursor);
      }
    }
  }
}
