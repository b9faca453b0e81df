// The warps that fill the stages.
#pragma once

#include "tenon/tiles.h"
#include "tests/gemm/device/block.h"

namespace tenon::gemm {

// One warp's job: the blocks in `mask` each load a share of one operand's tile for all of them.
struct Share {
  const tenon_tensor_map& map;
  const OperandLoad& load;
  tenon_shared_t tile;
  uint32_t tile_bytes, rank, mask;
};

TENON_INLINE Share ShareOf(const Block& block, bool is_b) {
  const Params& params = block.params;
  const Schedule& schedule = params.schedule;
  const Place place = PlaceInCluster(schedule);
  const uint32_t a_bytes = params.shared.a_bytes;
  if (is_b) {
    return {params.b_map,
            params.b_load,
            block.stages + a_bytes,
            params.shared.stage_bytes - a_bytes,
            place.m,
            tenon_multicast_mask_x(schedule.cluster_m, place.n)};
  }
  return {params.a_map, params.a_load,
          block.stages, a_bytes,
          place.n,      tenon_multicast_mask_y(schedule.cluster_m, schedule.cluster_n, place.m)};
}

template <bool kMulticast>
TENON_INLINE uint32_t LoadSteps(const Block& block, const Share& share, uint32_t cursor,
                                int32_t steps, int32_t mn, int32_t k, int32_t layer) {
  const OperandLoad load = share.load;
  const int32_t first_row = share.rank * load.box_rows;
  const int32_t x_step = load.k_major ? block.params.step_elements : 0;
  const int32_t y_step = block.params.step_elements - x_step;
  int32_t x = load.k_major ? k : mn, y = (load.k_major ? mn : k) + first_row;
  TENON_NO_UNROLL
  for (; steps > 0; --steps, x += x_step, y += y_step) {
    const tenon_shared_t full = tenon_pipeline_full_barrier(block.barriers, cursor);
    const tenon_shared_t first = share.tile + first_row * kStepBytes + block.StageOffset(cursor);
    tenon_pipeline_acquire(block.barriers, cursor);
    const bool elected = tenon_elect_sync(kAllLanes);
    tenon_pipeline_commit_tx_if(elected, block.barriers, cursor, share.tile_bytes);
    uint32_t box = 0;
    TENON_NO_UNROLL
    do {
      const tenon_shared_t to = first + box * kBoxBytes;
      const int32_t column = x + box * kBoxElements;
      if constexpr (kMulticast) {
        tenon_cp_async_bulk_tensor_3d_load_multicast_cache_hint_if(
            elected, to, &share.map, column, y, layer, full, share.mask, load.cache_policy);
      } else {
        tenon_cp_async_bulk_tensor_3d_load_cache_hint_if(elected, to, &share.map, column, y, layer,
                                                         full, load.cache_policy);
      }
    } while (++box < load.boxes);
    cursor = block.Next(cursor);
  }
  return cursor;
}

template <bool kIsB>
TENON_INLINE void LoadTiles(const Block& block) {
  const Share share = ShareOf(block, kIsB);
  tenon_griddepcontrol_wait();  // for repacked operands
  uint32_t cursor = 0;
  TileReader tiles(block);
  for (int32_t steps = tiles.Wait(); steps != Tile::kNoMore; steps = tiles.Wait()) {
    const Tile tile = tiles.Get();
    const int32_t mn = Uniform(kIsB ? tile.column : tile.row);
    const int32_t k = Uniform(tile.first_step) * block.params.step_elements;
    const int32_t layer = kIsB ? Uniform(tile.group) : 0;
    tiles.Release();
    cursor = (share.mask & (share.mask - 1)) != 0
                 ? LoadSteps<true>(block, share, cursor, steps, mn, k, layer)
                 : LoadSteps<false>(block, share, cursor, steps, mn, k, layer);
  }
  // A peer's release must not reach a block that has exited.
  if (kIsB && block.ClusterSize() > 1) {
    tenon_pipeline_drain(block.barriers, cursor, block.params.shared.stages);
  }
}

// Eight threads copy each row. A thread's rows are a swizzle period apart.
TENON_INLINE void GatherTiles(const Block& block) {
  constexpr uint32_t kRowsAtOnce = 32 * kGatherWarps / 8;
  static_assert(kRowsAtOnce % 8 == 0);
  const Params& params = block.params;
  const Matrix& a = params.a;
  const uint32_t first_row = tenon_tid_x() / 8 % kRowsAtOnce, vector = tenon_tid_x() % 8;
  const tenon_shared_t first =
      block.stages + first_row * kStepBytes + (vector ^ first_row % 8) * 16;
  uint32_t cursor = 0;
  TileReader tiles(block);
  for (int32_t steps = tiles.Wait(); steps != Tile::kNoMore; steps = tiles.Wait()) {
    const Tile tile = tiles.Get();
    const int32_t* own = params.gather + tile.row + first_row;
    const int32_t rows = tile.row_end - tile.row - first_row;
    int32_t indices[kTileRows / kRowsAtOnce];
    TENON_UNROLL
    for (int32_t row = 0; row < int32_t{kTileRows}; row += kRowsAtOnce) {
      indices[row / kRowsAtOnce] = row < rows ? own[row] : -1;
    }
    uint32_t offset = tile.first_step * kStepBytes + 16 * vector;
    tiles.Release();
    TENON_NO_UNROLL
    for (; steps > 0; --steps, offset += kStepBytes) {
      tenon_pipeline_acquire(block.barriers, cursor);
      tenon_gather_vectors(first + block.StageOffset(cursor), kRowsAtOnce * kStepBytes,
                           static_cast<const char*>(a.base) + offset,
                           offset < a.columns ? a.rows : 0, a.pitch_bytes, indices,
                           kTileRows / kRowsAtOnce);
      tenon_cp_async_mbarrier_arrive_noinc(tenon_pipeline_full_barrier(block.barriers, cursor));
      cursor = block.Next(cursor);
    }
  }
  tenon_cp_async_wait_all();
}

}  // namespace tenon::gemm
