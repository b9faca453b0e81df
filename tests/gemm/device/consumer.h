// The two warpgroups that multiply, each 64 rows of every tile.
#pragma once

#include "tests/gemm/device/epilogue.h"
#include "tests/gemm/device/mainloop.h"
#include "tests/gemm/device/split_k.h"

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
  for (;;) {
    const int32_t steps = tiles.Wait();
    const bool has_rows = Uniform(tiles.Get().row + warpgroup_row < tiles.Get().row_end);
    const int32_t own_steps = has_rows ? steps : 0;
    // Single steps alternate with pieces of the tile before, and then the rest run in one go.
    int32_t step = 0;
    TENON_NO_UNROLL
    do {
      const bool storing = kOverlap && store.Pending();
      if (step < own_steps) {
        const int32_t end = storing ? step + 1 : own_steps;
        mainloop.Run(sums, step, end);
        step = end;
      }
      if (storing) store.Step();
    } while (step < own_steps || (kOverlap && store.Pending()));
    mainloop.Finish(sums, step > 0);
    if (steps == Tile::kNoMore) break;
    mainloop.Skip(steps - own_steps);

    const Tile tile = tiles.Get();
    tiles.Release();
    const int32_t row = tile.row + warp * kWarpRows;
    bool wanted = Uniform(row < tile.row_end);
    if (wanted && Uniform(tile.split_unit != Tile::kWhole)) {
      wanted = CombineParts(block, tile, warp, sums);
    }
    store.Begin(sums, tile, row, wanted);
    while (!kOverlap && store.Pending()) store.Step();
  }
  store.Finish();
}

}  // namespace tenon::gemm
