// The two warpgroups that multiply, each 64 rows of every tile.
#pragma once

#include "intrinsics/gemm/device/epilogue.h"
#include "intrinsics/gemm/device/mainloop.h"
#include "intrinsics/gemm/device/split_k.h"

namespace tenon::gemm {

template <typename Store>
TENON_INLINE void Consume(const Block& block, uint32_t warp) {
  // The rounded sums of one tile wait in registers while the next begins, if there is room.
  constexpr bool kOverlap = !kPromote || kWidth <= 128;
  const int32_t warpgroup_row = warp / 4 * 64;
  Mainloop mainloop(block, warp / 4);
  Store store(block, warp);
  TileReader tiles(block);
  float sums[kAccumulators] = {};
  int32_t steps = 0, own_steps = 0;
  const auto take_tile = [&] {
    steps = tiles.Wait();
    own_steps = Uniform(tiles.Get().row + warpgroup_row < tiles.Get().row_end) ? steps : 0;
    if constexpr (kUpdate) store.Expect(tiles.Get(), tiles.Get().row + warp * kWarpRows);
  };
  for (take_tile();;) {
    // Steps alternate with pieces of the tile before, and then the rest run in one go. Given enough
    // steps the warpgroups take turns to store, so that one of them is always multiplying.
    const int32_t spacing = own_steps >= 2 * Store::kMostSteps ? 2 : 1;
    int32_t step = 0, next_store = 1 + (spacing - 1) * (warp / 4);
    TENON_NO_UNROLL
    do {
      const bool storing = kOverlap && store.Pending();
      if (step < own_steps) {
        const int32_t end = storing ? next_store : own_steps;
        mainloop.Run(sums, step, end);
        step = end;
        next_store += spacing;
      }
      if (storing) store.Step();
    } while (step < own_steps || (kOverlap && store.Pending()));

    // The last multiplies hide the bookkeeping.
    const bool done = steps == Tile::kNoMore;
    const Tile tile = tiles.Get();
    const int32_t row = tile.row + warp * kWarpRows;
    const int32_t split_unit = Uniform(tile.split_unit);
    bool wanted = Uniform(row < tile.row_end);
    if (!done) {
      mainloop.Skip(steps - own_steps);
      tiles.Release();
      store.Aim(tile, row);
      take_tile();
    }
    mainloop.Finish(sums, step > 0);
    if (done) break;

    if (wanted && split_unit != Tile::kWhole) wanted = CombineParts(block, split_unit, warp, sums);
    store.Begin(sums, wanted);
    while (!kOverlap && store.Pending()) store.Step();
  }
  store.Finish();
}

}  // namespace tenon::gemm
