// From a unit of work to a block's tile, for the Hopper and the Blackwell kernel.
#pragma once

#include "intrinsics/gemm/device/address.h"
#include "tenon/tenon.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

constexpr uint32_t kAllLanes = 0xFFFFFFFF;

template <typename T>
TENON_INLINE T Min(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
TENON_INLINE T Max(T a, T b) {
  return a > b ? a : b;
}

// Tells ptxas that the whole warp agrees on a value, which keeps branches and descriptors uniform.
TENON_INLINE uint32_t Uniform(uint32_t value) {
  return tenon_shfl_sync_idx_u32(kAllLanes, value, 0);
}

// One block's part of a unit of work.
struct alignas(16) Tile {
  static constexpr int32_t kNoMore = -1, kWhole = -1;

  int32_t k_blocks;  // or kNoMore
  int32_t row;       // of C, before any scatter
  int32_t row_end;   // of the group; a block at the edge of a patch may start past it
  int32_t column;
  int32_t group;
  int32_t split_unit;  // counted from the first unit that is split, or kWhole
  int32_t first_k_block;
  int32_t backwards;  // along K
  // Only with groups along K: the group's elements of K. Its last k-block ends where they do, so
  // its first may start with zeros.
  int32_t k_begin, k_end;
};

// This block's coordinates in its cluster's patch of tiles.
struct ClusterCoord {
  uint32_t m, n;
};

TENON_INLINE ClusterCoord CoordInCluster(const Schedule& schedule) {
  const uint32_t rank = tenon_cluster_ctarank();
  return {rank & (schedule.cluster_m - 1), rank >> (schedule.cluster_m / 2)};  // of 1, 2 or 4
}

// All lanes of a warp call together. They look at 32 groups at a time, one each.
template <uint32_t kRows, uint32_t kColumns, bool kAlongK = false>
class TileOrder {
 public:
  TENON_INLINE explicit TileOrder(const Schedule& schedule) : schedule_(schedule) {}

  TENON_INLINE void Rewind() { group_ = begin_ = first_patch_ = 0; }

  // Units never decrease from one call to the next, unless Rewind comes between them.
  TENON_INLINE Tile TileOf(uint32_t unit) {
    Tile none = {};
    none.k_blocks = Tile::kNoMore;
    if (Uniform(unit >= schedule_.units)) return none;
    Tile tile = {};
    tile.k_blocks = schedule_.k_blocks;
    tile.split_unit = Tile::kWhole;
    tile.row_end = schedule_.m;
    uint32_t patch = unit;
    if (schedule_.group_sizes != nullptr) {
      if (!EnterGroup(patch, tile)) return none;
    } else if (!kAlongK && unit >= schedule_.whole_patches) {
      const uint32_t split_unit = unit - schedule_.whole_patches;
      const uint32_t split_patch = schedule_.splits.Into(split_unit);
      patch = schedule_.whole_patches + split_patch;
      tile.split_unit = split_unit;
      tile.first_k_block =
          (split_unit - split_patch * schedule_.splits.value) * schedule_.split_k_blocks;
      tile.k_blocks = Min(schedule_.split_k_blocks, schedule_.k_blocks - tile.first_k_block);
    }
    Rasterize(patch, tile);
    return tile;
  }

 private:
  TENON_INLINE uint32_t PatchRows(uint32_t rows) const {
    return ((rows + kRows - 1) / kRows + schedule_.cluster_m - 1) >> (schedule_.cluster_m / 2);
  }

  TENON_INLINE uint32_t Patches(uint32_t group_size) const {
    return PatchRows(kAlongK ? schedule_.m : group_size) * schedule_.patch_columns;
  }

  // Gives the tile its group's rows, and makes `patch` count from that group's first. Sizes that
  // are negative, or reach past the end, are cut to fit.
  TENON_INLINE bool EnterGroup(uint32_t& patch, Tile& tile) {
    const uint32_t lane = tenon_laneid_here();
    TENON_NO_UNROLL
    while (group_ < schedule_.groups) {
      const bool exists = group_ + lane < schedule_.groups;
      const uint32_t end =
          RunningSum(exists ? Max(*WordAt(schedule_.group_sizes, group_ + lane), 0) : 0, begin_,
                     kAlongK ? schedule_.k : schedule_.m);
      const uint32_t previous = tenon_shfl_sync_up_u32(kAllLanes, end, 1);
      const uint32_t patch_end =
          RunningSum(exists ? Patches(end - (lane == 0 ? begin_ : previous)) : 0, first_patch_,
                     schedule_.units);
      const uint32_t passed = tenon_popc_b32(tenon_vote_sync_ballot(kAllLanes, patch_end <= patch));
      const auto from_lane = [&](uint32_t value, uint32_t lane, uint32_t without_lane) {
        const uint32_t found = tenon_shfl_sync_idx_u32(kAllLanes, value, lane % 32);
        return Uniform(lane < 32 ? found : without_lane);
      };
      group_ = Uniform(group_ + passed);
      begin_ = from_lane(end, passed - 1, begin_);
      first_patch_ = from_lane(patch_end, passed - 1, first_patch_);
      if (Uniform(passed == 32)) continue;
      patch -= first_patch_;
      SetGroup(tile, from_lane(end, passed, 0));
      return true;
    }
    return false;
  }

  TENON_INLINE void SetGroup(Tile& tile, uint32_t end) const {
    tile.group = group_;
    if constexpr (kAlongK) {
      tile.row = group_ * schedule_.m;
      tile.row_end = tile.row + schedule_.m;
      tile.k_begin = begin_;
      tile.k_end = end;
      // An empty group multiplies one k-block of zeros, which clears the accumulators.
      if (schedule_.k > 0)
        tile.k_blocks = Max(1U, (end - begin_ + kBoxElements - 1) / kBoxElements);
    } else {
      tile.row = begin_;
      tile.row_end = end;
    }
  }

  // `first` plus the values of the lanes up to this one, or `most` if that is less.
  TENON_INLINE static uint32_t RunningSum(uint32_t value, uint32_t first, uint32_t most) {
    const uint32_t lane = tenon_laneid_here();
    TENON_UNROLL
    for (uint32_t distance = 1; distance < 32; distance *= 2) {
      const uint32_t other = tenon_shfl_sync_up_u32(kAllLanes, value, distance);
      value = Min(value + (lane >= distance ? other : 0), most);
    }
    return Min(first + value, most);
  }

  // Down each column of a band, with every other band walked from right to left. The tile has its
  // group's rows.
  TENON_INLINE void Rasterize(uint32_t patch, Tile& tile) const {
    const uint32_t patch_rows = PatchRows(tile.row_end - tile.row);
    const uint32_t full_height = schedule_.band;
    // A block's first tile is nearly always in the first band.
    const uint32_t band_patches = full_height * schedule_.patch_columns;
    const uint32_t band = patch < band_patches ? 0 : Quotient(patch, band_patches);
    patch -= band * band_patches;
    const uint32_t height = Min(full_height, patch_rows - band * full_height);
    const uint32_t across = Quotient(patch, height);
    const uint32_t row = band * full_height + patch - across * height;
    const uint32_t column = band % 2 == 0 ? across : schedule_.patch_columns - 1 - across;
    const ClusterCoord coord = CoordInCluster(schedule_);
    tile.row += (row * schedule_.cluster_m + coord.m) * kRows;
    tile.column = (column * schedule_.cluster_n + coord.n) * kColumns;
  }

  const Schedule& schedule_;
  // The last unit's group, where it begins along M or K, and its first patch.
  uint32_t group_ = 0, begin_ = 0, first_patch_ = 0;
};

}  // namespace tenon::gemm
