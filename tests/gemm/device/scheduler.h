// The warp that turns units of work into tiles for the others.
#pragma once

#include "tenon/memory.h"
#include "tests/gemm/device/block.h"

namespace tenon::gemm {

TENON_INLINE uint32_t DivideUp(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

class TileOrder {
 public:
  TENON_INLINE explicit TileOrder(const Schedule& schedule) : schedule_(schedule) { EnterGroup(); }

  // Units never decrease from one call to the next.
  TENON_INLINE Tile TileOf(uint32_t unit) {
    Tile none = {};
    none.steps = Tile::kNoMore;
    if (unit >= schedule_.units) return none;
    Tile tile = {};
    tile.steps = schedule_.k_steps;
    tile.split_unit = Tile::kWhole;
    uint32_t patch = unit;
    if (unit >= schedule_.whole_patches) {
      const uint32_t split_unit = unit - schedule_.whole_patches;
      const uint32_t part = split_unit % schedule_.splits;
      const uint32_t steps = DivideUp(schedule_.k_steps, schedule_.splits);
      patch = schedule_.whole_patches + split_unit / schedule_.splits;
      tile.split_unit = split_unit;
      tile.first_step = part * steps;
      tile.steps = Min(steps, schedule_.k_steps - tile.first_step);
    }
    while (patch - first_patch_ >= patch_rows_ * schedule_.patch_columns) {
      if (group_ + 1 >= schedule_.groups) return none;
      first_patch_ += patch_rows_ * schedule_.patch_columns;
      first_row_ = row_end_;
      ++group_;
      EnterGroup();
    }
    Locate(patch - first_patch_, tile);
    return tile;
  }

 private:
  // Sizes that are negative, or reach past M, are cut to fit.
  TENON_INLINE void EnterGroup() {
    int32_t rows = schedule_.m - first_row_;
    if (schedule_.group_sizes != nullptr) {
      const int32_t size = schedule_.group_sizes[group_];
      rows = size < 0 ? 0 : Min(size, rows);
    }
    row_end_ = first_row_ + rows;
    patch_rows_ =
        (DivideUp(rows, kTileRows) + schedule_.cluster_m - 1) >> (schedule_.cluster_m / 2);
  }

  // Down each column of a band, with every other band walked from right to left.
  TENON_INLINE void Locate(uint32_t patch, Tile& tile) const {
    const uint32_t band_patches = schedule_.band * schedule_.patch_columns;
    const uint32_t band = patch / band_patches;
    const uint32_t in_band = patch % band_patches;
    const uint32_t height = Min(schedule_.band, patch_rows_ - band * schedule_.band);
    const uint32_t row = band * schedule_.band + in_band % height;
    const uint32_t step = in_band / height;
    const uint32_t column = band % 2 == 0 ? step : schedule_.patch_columns - 1 - step;
    const Place place = PlaceInCluster(schedule_);
    tile.row = first_row_ + (row * schedule_.cluster_m + place.m) * kTileRows;
    tile.column = (column * schedule_.cluster_n + place.n) * kWidth;
    tile.row_end = row_end_;
    tile.group = group_;
  }

  const Schedule& schedule_;
  uint32_t group_ = 0, first_patch_ = 0, patch_rows_;
  int32_t first_row_ = 0, row_end_;
};

// Row indices are read once, from DRAM, just when a tile needs them. Eight lanes cover each list.
TENON_INLINE void PrefetchIndices(const Params& params, const Tile& tile) {
  const uint32_t lane = tenon_laneid();
  const int32_t* indices = lane < 8 ? params.gather : lane < 16 ? params.output.scatter : nullptr;
  if (indices != nullptr && tile.row < tile.row_end) {
    const int32_t row = tile.row + Min(lane % 8 * 20, kTileRows - 1);
    tenon_prefetch_global_l1(indices + Min(row, tile.row_end - 1));
  }
}

// The next unit from the work loop. None left is -1, which is past every schedule's end.
TENON_INLINE uint32_t TakeUnit(const Block& block, uint32_t round) {
  int32_t unit = 0;
  if (tenon_laneid() == 0) {
    tenon_work_request(block.WorkLoop());
    unit = tenon_work_take(block.WorkLoop(), round);
  }
  return Uniform(unit);
}

// `tile` is the first one of a static schedule, which was worked out during the set-up.
TENON_INLINE void PublishTiles(const Block& block, TileOrder& order, Tile tile) {
  const bool dynamic = block.params.work_state != nullptr;
  uint32_t cursor = 0;
  for (uint32_t round = 0;; ++round) {
    if (round > 0 || dynamic) {
      tenon_pipeline_acquire(block.TileBarriers(), cursor);
      const uint32_t unit =
          dynamic ? TakeUnit(block, round) : tenon_clusterid_x() + round * tenon_nclusterid_x();
      tile = order.TileOf(unit);
      // With groups the last units may be empty, and the work loop must still be run to its end.
      if (dynamic && tile.steps == Tile::kNoMore && unit < block.params.schedule.units) continue;
    }
    if (tenon_elect_sync(kAllLanes)) {
      *static_cast<Tile*>(tenon_shared_pointer(block.TileSlot(tenon_pipeline_stage(cursor)))) =
          tile;
      tenon_pipeline_commit(block.TileBarriers(), cursor);
    }
    if (tile.steps == Tile::kNoMore) return;
    PrefetchIndices(block.params, tile);
    cursor = tenon_pipeline_next(cursor, block.TileSlots());
  }
}

}  // namespace tenon::gemm
