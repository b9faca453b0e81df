#include "tests/bench/kernels/tile_copy.h"

#include "tenon/kernel.h"
#include "tenon/tiles.h"

namespace {

constexpr uint32_t kThreads = 128;

enum class Route { kThreads, kTma, kGather, kScatter };

// Blocks go along the rows.
struct Corner {
  int64_t row, column;

  TENON_INLINE Corner(const TileCopy& copy, TileSize size) {
    const auto across = static_cast<uint32_t>((copy.columns + size.columns - 1) / size.columns);
    row = int64_t{tenon_ctaid_x() / across} * size.rows;
    column = int64_t{tenon_ctaid_x() % across} * size.columns;
  }
};

template <Route kRoute>
TENON_INLINE void CopyTile(const TileCopy& copy, TileSize size, uint32_t swizzle) {
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const uint64_t layout = tenon_tile_layout(size.rows, size.columns, 2, swizzle);
  const auto [row, column] = Corner(copy, size);
  const uint32_t thread = tenon_tid_x();
  if (kRoute == Route::kTma) {
    const tenon_shared_t mbarrier = tile + tenon_tile_bytes(layout);
    if (thread == 0) {
      tenon_mbarrier_init(mbarrier, 1);
      tenon_fence_mbarrier_init();
    }
    tenon_sync_threads();
    if (thread == 0) {
      tenon_load_tile(tile, layout, &copy.source_map, static_cast<int32_t>(column),
                      static_cast<int32_t>(row), mbarrier);
      tenon_tile_arrive(mbarrier);
    }
    tenon_tile_wait_mbarrier(mbarrier, 0);
  } else {
    if (kRoute == Route::kGather) {
      tenon_gather_tile_i32(tile, layout, copy.source, copy.rows, copy.columns,
                            2 * copy.source_pitch, copy.from + row, copy.rows - row, column, thread,
                            kThreads);
    } else {
      tenon_async_copy_with_bound_check(tile, layout, copy.source, copy.rows, copy.columns,
                                        2 * copy.source_pitch, row, column, thread, kThreads);
    }
    tenon_tile_wait(0, kThreads);
  }
  if (kRoute == Route::kScatter) {
    tenon_scatter_tile_i32(tile, layout, copy.destination, copy.rows, copy.columns,
                           2 * copy.destination_pitch, copy.to + row, copy.rows - row, column,
                           thread, kThreads);
  } else {
    tenon_store_tile(tile, layout, copy.destination, copy.rows, copy.columns,
                     2 * copy.destination_pitch, row, column, thread, kThreads);
  }
}

// The bits of a finite float that is also a bf16. Cheap, since an epilogue's time includes them.
TENON_INLINE uint32_t FloatNoise(uint32_t index) { return index * 0x9E3779B9 & 0xbfff0000; }
TENON_INLINE uint16_t Noise(int64_t index) {
  return FloatNoise(static_cast<uint32_t>(index)) >> 16;
}

template <typename Visit>
TENON_INLINE void ForEachElement(const TileCopy& copy, Visit visit) {
  for (int64_t row = tenon_ctaid_x(); row < copy.rows; row += tenon_nctaid_x()) {
    for (int64_t column = tenon_tid_x(); column < copy.columns; column += kThreads)
      visit(row, column);
  }
}

}  // namespace

#define TILE_KERNEL(name) \
  TENON_KERNEL void TENON_LAUNCH_BOUNDS(kThreads, 8) name(const TENON_GRID_CONSTANT TileCopy copy)

TILE_KERNEL(copy_tiles) { CopyTile<Route::kThreads>(copy, kWideTile, 0); }
TILE_KERNEL(copy_square_tiles) { CopyTile<Route::kThreads>(copy, kSquareTile, 128); }
TILE_KERNEL(copy_tiles_tma) { CopyTile<Route::kTma>(copy, kRowsTile, 0); }
TILE_KERNEL(gather_tiles) { CopyTile<Route::kGather>(copy, kRowsTile, 0); }
TILE_KERNEL(scatter_tiles) { CopyTile<Route::kScatter>(copy, kRowsTile, 0); }

TILE_KERNEL(fill_source) {
  ForEachElement(copy, [&](int64_t row, int64_t column) {
    copy.source[row * copy.source_pitch + column] = Noise(row * copy.columns + column);
  });
}

TENON_KERNEL void find_difference(const TENON_GRID_CONSTANT TileCopy copy, uint32_t* found) {
  ForEachElement(copy, [&](int64_t row, int64_t column) {
    const int64_t from = copy.from != nullptr ? copy.from[row] : row,
                  to = copy.to != nullptr ? copy.to[row] : row;
    if (copy.destination[to * copy.destination_pitch + column] !=
        Noise(from * copy.columns + column))
      *found = 1;
  });
}

// Makes the source's values in accumulators, and writes them out as a GEMM would.
TENON_KERNEL void TENON_LAUNCH_BOUNDS(kThreads, 4)
    write_accumulators(const TENON_GRID_CONSTANT TileCopy copy) {
  const auto [top, column] = Corner(copy, kAccumulatorTile);
  const uint32_t warp = tenon_tid_x() / 32, lane = tenon_laneid();
  const int64_t row = top + 16 * warp;
  const uint32_t first = (row + lane / 4) * copy.columns + column + lane % 4 * 2;
  float fragment[kAccumulatorTile.columns / 2];
  TENON_UNROLL
  for (uint32_t i = 0; i < kAccumulatorTile.columns / 2; ++i) {
    fragment[i] = __builtin_bit_cast(
        float, FloatNoise(first + i / 2 % 2 * 8 * copy.columns + i / 4 * 8 + i % 2));
  }
  tenon_epilogue_bf16(fragment, kAccumulatorTile.columns, 1, 0,
                      tenon_dynamic_shared(128) + warp * TENON_EPILOGUE_SCRATCH_BYTES,
                      copy.destination, copy.rows, copy.columns, 2 * copy.destination_pitch, row,
                      column);
}
