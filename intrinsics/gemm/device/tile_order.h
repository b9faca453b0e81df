// From a unit of work to a block's tile, for the Hopper and the Blackwell kernel.
#pragma once

#include "intrinsics/gemm/params.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

namespace tenon::gemm {

constexpr uint32_t kAllLanes = 0xFFFFFFFF;

template <typename T>
TENON_INLINE T Min(T a, T b) {
  return a < b ? a : b;
}

// Tells ptxas that the whole warp agrees on a value, which keeps branches and descriptors uniform.
TENON_INLINE uint32_t Uniform(uint32_t value) {
  return tenon_shfl_sync_idx_u32(kAllLanes, value, 0);
}

// One block's part of a unit of work.
struct alignas(16) Tile {
  static constexpr int32_t kNoMore = -1, kWhole = -1;

  int32_t steps;  // along K, or kNoMore
  int32_t row;
  int32_t row_end;  // of the group; a block at the edge of a patch may start past it
  int32_t column;
  int32_t first_step;
  int32_t group;
  int32_t split_unit;  // counted from the first unit that is split, or kWhole
  int32_t backwards;   // along K
};

// This block's place in its cluster's patch of tiles.
struct Place {
  uint32_t m, n;
};

TENON_INLINE Place PlaceInCluster(const Schedule& schedule) {
  const uint32_t rank = tenon_cluster_ctarank();
  return {rank & (schedule.cluster_m - 1), rank >> (schedule.cluster_m / 2)};  // of 1, 2 or 4
}

template <uint32_t kColumns>
class TileOrder {
 public:
  TENON_INLINE explicit TileOrder(const Schedule& schedule) : schedule_(schedule) { EnterGroup(); }

  TENON_INLINE void Rewind() {
    group_ = first_patch_ = first_row_ = 0;
    EnterGroup();
  }

  // Units never decrease from one call to the next, unless Rewind comes between them.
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
      const uint32_t split_patch = schedule_.splits.Into(split_unit);
      patch = schedule_.whole_patches + split_patch;
      tile.split_unit = split_unit;
      tile.first_step = (split_unit - split_patch * schedule_.splits.value) * schedule_.part_steps;
      tile.steps = Min(schedule_.part_steps, schedule_.k_steps - tile.first_step);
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
        ((rows + kTileRows - 1) / kTileRows + schedule_.cluster_m - 1) >> (schedule_.cluster_m / 2);
  }

  // Down each column of a band, with every other band walked from right to left.
  TENON_INLINE void Locate(uint32_t patch, Tile& tile) const {
    // A block's first tile is nearly always in a full first band, and then needs no division.
    const uint32_t full_height = schedule_.band.value;
    uint32_t band = 0, height = full_height, step = schedule_.band.Into(patch);
    if (patch >= full_height * schedule_.patch_columns || patch_rows_ < full_height) {
      band = patch / (full_height * schedule_.patch_columns);
      patch -= band * full_height * schedule_.patch_columns;
      height = Min(full_height, patch_rows_ - band * full_height);
      step = patch / height;
    }
    const uint32_t row = band * full_height + patch - step * height;
    const uint32_t column = band % 2 == 0 ? step : schedule_.patch_columns - 1 - step;
    const Place place = PlaceInCluster(schedule_);
    tile.row = first_row_ + (row * schedule_.cluster_m + place.m) * kTileRows;
    tile.column = (column * schedule_.cluster_n + place.n) * kColumns;
    tile.row_end = row_end_;
    tile.group = group_;
  }

  const Schedule& schedule_;
  uint32_t group_ = 0, first_patch_ = 0, patch_rows_;
  int32_t first_row_ = 0, row_end_;
};

}  // namespace tenon::gemm
