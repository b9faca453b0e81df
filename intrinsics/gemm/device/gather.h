// The fused gather. It takes all four producer warps to keep up with the multiplies, so two of
// them also do their usual jobs.
#pragma once

#include "intrinsics/gemm/device/loader.h"
#include "intrinsics/gemm/device/scheduler.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

TENON_INLINE void GatherTiles(const Block& block, StaticScheduler& scheduler, uint32_t warp) {
  // Eight threads copy each row.
  constexpr int32_t kRowsAtOnce = 32 * kProducerWarps / 8, kRows = kTileRows / kRowsAtOnce;
  static_assert(kRowsAtOnce % 8 == 0, "a thread's rows share their swizzle");
  const Params& params = block.params;
  const Matrix& a = params.a;
  const Share b(block, /*is_b=*/true);
  const int32_t first_row = tenon_tid_x() / 8, vector = tenon_tid_x() % 8;
  const tenon_shared_t first = SwizzledVector(block.stages, first_row, vector);
  tenon_griddepcontrol_wait();  // for a B that an earlier kernel repacks
  uint32_t cursor = 0;
  TileReader tiles(block);
  for (int32_t steps = tiles.Wait(); steps != Tile::kNoMore; steps = tiles.Wait()) {
    const Tile tile = tiles.Get();
    tiles.Release();
    const int32_t* own = params.gather + tile.row + first_row;
    const int32_t rows = tile.row_end - tile.row - first_row;
    int32_t indices[kRows];
    TENON_UNROLL
    for (int32_t i = 0; i < kRows; ++i)
      indices[i] = i * kRowsAtOnce < rows ? own[i * kRowsAtOnce] : -1;
    // The next tile is worked out while these indices arrive.
    if (scheduler.Active()) scheduler.Publish();

    const int32_t column = Uniform(tile.column), group = Uniform(tile.group);
    int32_t step = Uniform(tile.first_step);
    TENON_NO_UNROLL
    for (const int32_t end = step + steps; step < end; ++step) {
      const tenon_shared_t full = tenon_pipeline_full_barrier(block.barriers, cursor);
      const uint32_t stage = block.StageOffset(cursor), offset = step * kStepBytes + 16 * vector;
      tenon_pipeline_acquire(block.barriers, cursor);
      if (warp == kLoadWarp) {
        const bool elected = tenon_elect_sync(kAllLanes);
        const int32_t k = step * params.step_elements;
        tenon_pipeline_commit_tx_if(elected, block.barriers, cursor, params.loaded_bytes);
        b.Multicasts() ? b.Load<true>(elected, stage, column, k, group, full)
                       : b.Load<false>(elected, stage, column, k, group, full);
      }
      tenon_gather_vectors(
          first + stage, kRowsAtOnce * kStepBytes, static_cast<const char*>(a.base) + offset,
          offset < static_cast<uint32_t>(a.columns) ? a.rows : 0, a.pitch_bytes, indices, kRows);
      tenon_cp_async_mbarrier_arrive_noinc(full);
      cursor = block.Next(cursor);
    }
  }
  tenon_cp_async_wait_all();
  if (warp == kLoadWarp) block.OutlivePeers(cursor);
}

}  // namespace tenon::gemm
