// The warpgroups that multiply, each 64 rows of every tile.
#pragma once

#include "intrinsics/gemm/device/mainloop.h"
#include "intrinsics/gemm/device/split_k.h"
#include "intrinsics/gemm/device/tile_queue.h"

namespace tenon::gemm {

// An epilogue is called in this order for each tile:
//   Prepare(tile, row)            during the last multiplies; `row` is the warp's first
//   Begin(accumulators, wanted)   takes the results out of the accumulators
//   Step(), while StepsLeft()     stores a part of them, during the next tile
template <typename Epilogue>
TENON_INLINE void Consume(const Block& block, uint32_t warp) {
  const uint32_t warpgroup = warp / 4;
  Mainloop mainloop(block, warpgroup);
  Epilogue epilogue(block, warp);
  TileQueueReader tiles(block);
  float accumulators[kAccumulators] = {};
  Tile tile;
  int32_t k_blocks = 0;  // of this warpgroup
  const auto next_tile = [&] {
    tile = tiles.Pop();
    k_blocks = tile.row + static_cast<int32_t>(64 * warpgroup) < tile.row_end ? tile.k_blocks : 0;
    if constexpr (kUpdate) epilogue.ExpectTile(tile, tile.row + warp * kWarpRows);
  };
  for (next_tile();;) {
    // K-blocks alternate with the steps of the last tile's epilogue, and then the rest run in one
    // go. Given enough of them the warpgroups take turns to store, so that one is always
    // multiplying.
    const int32_t steps = epilogue.StepsLeft();
    const int32_t spacing = k_blocks >= 4 * steps   ? 4
                            : k_blocks >= 3 * steps ? 3
                            : k_blocks > 2 * steps  ? 2
                                                    : 1;
    int32_t k_block = 0, next_step = 1 + spacing / 2 * (warpgroup % 2);
    TENON_NO_UNROLL
    do {
      const bool storing = kDefersStores && epilogue.StepsLeft() > 0;
      if (k_block < k_blocks) {
        const int32_t end = storing ? next_step : k_blocks;
        mainloop.Run(accumulators, k_block, end);
        k_block = end;
        next_step += spacing;
      }
      if (storing) epilogue.Step();
    } while (k_block < k_blocks || (kDefersStores && epilogue.StepsLeft() > 0));

    // The last multiplies hide the bookkeeping.
    const bool done = tile.k_blocks == Tile::kNoMore;
    const int32_t row = tile.row + warp * kWarpRows, split_unit = tile.split_unit;
    bool wanted =
        row < tile.row_end && tile.column < static_cast<int32_t>(block.params.output.c.columns);
    epilogue.Prepare(tile, row);
    if (!done) {
      if (k_blocks < tile.k_blocks) mainloop.Skip(tile.k_blocks);
      next_tile();
    }
    mainloop.Finish(accumulators, k_block > 0);
    if (done) break;

    if (!kGroupsAlongK && wanted && split_unit != Tile::kWhole)
      wanted = ReduceSplits(block, split_unit, warp, accumulators);
    epilogue.Begin(accumulators, wanted);
    if constexpr (!kDefersStores) {
      while (epilogue.StepsLeft() > 0) epilogue.Step();
      // The compiler cannot see that the next tile ignores them, and would keep them all along.
      TENON_UNROLL
      for (float& accumulator : accumulators) accumulator = 0;
    }
  }
  // The block's shared memory must outlive its stores' reads, and the kernel the one before it.
  tenon_cp_async_bulk_wait_group_read(0);
  tenon_griddepcontrol_wait();
}

}  // namespace tenon::gemm
