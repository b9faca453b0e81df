// The warpgroups that multiply, each 64 rows of every tile.
#pragma once

#include "intrinsics/gemm/device/mainloop.h"
#include "intrinsics/gemm/device/split_k.h"
#include "intrinsics/gemm/device/tile_queue.h"

namespace tenon::gemm {

// An epilogue is called in this order for each tile:
//   Prepare(tile, row)            during the last multiplies; `row` is the warp's first
//   Begin(accumulators, wanted)   takes the results out of the accumulators
//   Step(), while Pending()       stores a part of them, during the next tile; at most kMostSteps
template <typename Epilogue>
TENON_INLINE void Consume(const Block& block, uint32_t warp) {
  const uint32_t warpgroup = warp / 4;
  Mainloop mainloop(block, warpgroup);
  Epilogue epilogue(block, warp);
  TileQueueReader tiles(block);
  float accumulators[kAccumulators] = {};
  int32_t k_blocks = 0, own_k_blocks = 0;
  const auto wait_for_tile = [&] {
    k_blocks = tiles.Wait();
    const Tile tile = tiles.Front();
    own_k_blocks =
        Uniform(tile.row + static_cast<int32_t>(64 * warpgroup) < tile.row_end) ? k_blocks : 0;
    if constexpr (kUpdate) epilogue.ExpectTile(tile, tile.row + warp * kWarpRows);
  };
  for (wait_for_tile();;) {
    // K-blocks alternate with the steps of the last tile's epilogue, and then the rest run in one
    // go. Given enough of them the warpgroups take turns to store, so that one is always
    // multiplying.
    const int32_t spacing = own_k_blocks >= 2 * Epilogue::kMostSteps ? 2 : 1;
    int32_t k_block = 0, next_step = 1 + (spacing - 1) * (warpgroup % 2);
    TENON_NO_UNROLL
    do {
      const bool storing = kDefersStores && epilogue.Pending();
      if (k_block < own_k_blocks) {
        const int32_t end = storing ? next_step : own_k_blocks;
        mainloop.Run(accumulators, k_block, end);
        k_block = end;
        next_step += spacing;
      }
      if (storing) epilogue.Step();
    } while (k_block < own_k_blocks || (kDefersStores && epilogue.Pending()));

    // The last multiplies hide the bookkeeping.
    const bool done = k_blocks == Tile::kNoMore;
    const Tile tile = tiles.Front();
    const int32_t row = tile.row + warp * kWarpRows;
    const int32_t split_unit = Uniform(tile.split_unit);
    bool wanted = Uniform(row < tile.row_end);
    tenon_griddepcontrol_wait();  // for the scatter indices
    epilogue.Prepare(tile, row);
    if (!done) {
      mainloop.Skip(k_blocks - own_k_blocks);
      tiles.Pop();
      wait_for_tile();
    }
    mainloop.Finish(accumulators, k_block > 0);
    if (done) break;

    if (!kGroupsAlongK && wanted && split_unit != Tile::kWhole)
      wanted = ReduceSplits(block, split_unit, warp, accumulators);
    epilogue.Begin(accumulators, wanted);
    if constexpr (!kDefersStores) {
      while (epilogue.Pending()) epilogue.Step();
      // The compiler cannot see that the next tile ignores them, and would keep them all along.
      TENON_UNROLL
      for (float& accumulator : accumulators) accumulator = 0;
    }
  }
  // The block's shared memory must outlive its stores' reads.
  tenon_cp_async_bulk_wait_group_read(0);
}

}  // namespace tenon::gemm
