// The warp that turns units of work into tiles for the others.
#pragma once

#include "intrinsics/gemm/device/block.h"
#include "tenon/memory.h"

namespace tenon::gemm {

// Row indices are read once, from DRAM, just when a tile needs them. Eight lanes cover each list.
TENON_INLINE void PrefetchIndices(const Params& params, const Tile& tile) {
  const uint32_t lane = tenon_laneid();
  const int32_t* indices = lane < 8 ? params.gather : lane < 16 ? params.output.scatter : nullptr;
  if (indices != nullptr && tile.row < tile.row_end) {
    const int32_t row = tile.row + Min(lane % 8 * 20, kTileRows - 1);
    tenon_prefetch_global_l1(indices + Min(row, tile.row_end - 1));
  }
  tenon_bar_warp_sync(kAllLanes);
}

// The writing end of the ring of tiles.
class TileWriter {
 public:
  TENON_INLINE explicit TileWriter(const Block& block) : block_(block) {}

  TENON_INLINE void Init() const {
    const uint32_t producers = block_.params.gather != nullptr ? kProducerWarps : 1;
    tenon_pipeline_init_if(tenon_elect_sync(kAllLanes), block_.TileBarriers(), Block::kTileSlots, 1,
                           producers + kConsumerWarps);
  }

  TENON_INLINE bool HasRoom() const {
    return Uniform(tenon_pipeline_try_acquire(block_.TileBarriers(), cursor_));
  }
  TENON_INLINE void WaitForRoom() const { tenon_pipeline_acquire(block_.TileBarriers(), cursor_); }

  TENON_INLINE void Write(const Tile& tile) {
    if (tenon_elect_sync(kAllLanes)) {
      *static_cast<Tile*>(tenon_shared_pointer(block_.TileSlot(tenon_pipeline_stage(cursor_)))) =
          tile;
      tenon_pipeline_commit(block_.TileBarriers(), cursor_);
    }
    tenon_bar_warp_sync(kAllLanes);
    cursor_ = tenon_pipeline_next(cursor_, Block::kTileSlots);
  }

 private:
  const Block& block_;
  uint32_t cursor_ = 0;
};

// Deals the units out in turn. Every warp that gathers or copies has one, so that those jobs need
// no second version, and it is active in one of them until it has published the end.
class StaticScheduler {
 public:
  // Publishes the first tile, and meets the other warps.
  TENON_INLINE StaticScheduler(const Block& block, bool active)
      : block_(block), order_(block.params.schedule), tiles_(block), active_(active) {
    Tile first = {};
    if (active) {
      tiles_.Init();
      first = Write();
    }
    block.Meet();
    PrefetchIndices(block.params, first);
  }

  TENON_INLINE bool Active() const { return active_; }
  TENON_INLINE bool HasRoom() const { return tiles_.HasRoom(); }
  TENON_INLINE void Publish() {
    tiles_.WaitForRoom();
    PrefetchIndices(block_.params, Write());
  }

 private:
  TENON_INLINE Tile Write() {
    // Shifts, since reading the cluster's index costs a division. The size is 1, 2 or 4.
    const uint32_t shift = block_.ClusterSize() / 2;
    Tile tile = order_.TileOf((tenon_ctaid_x() >> shift) + round_ * (tenon_nctaid_x() >> shift));
    tile.backwards = round_++ & block_.params.schedule.zigzag;
    tiles_.Write(tile);
    active_ = Uniform(tile.steps != Tile::kNoMore);
    return tile;
  }

  const Block& block_;
  TileOrder<kWidth> order_;
  TileWriter tiles_;
  bool active_;
  uint32_t round_ = 0;
};

// Takes each unit from the work loop at the last moment. Until then any idle cluster can have it,
// and neighbouring tiles start together and so share their operands in L2.
TENON_INLINE void ScheduleDynamically(const Block& block) {
  const Params& params = block.params;
  const bool leads = tenon_laneid() == 0;
  TileOrder<kWidth> order(params.schedule);
  TileWriter tiles(block);
  tenon_mbarrier_init_if(leads, block.Demand(), 1);
  tiles.Init();
  tenon_work_init_if(leads, block.WorkLoop(), params.work_state, params.schedule.units, 1, 2);
  block.Meet();
  for (int32_t round = 0, parity = 0;; ++round) {
    int32_t unit = 0;
    if (leads) {
      tenon_work_request(block.WorkLoop());
      unit = tenon_work_take(block.WorkLoop(), round);
    }
    unit = Uniform(unit);
    // The loop's -1 is past every schedule's end. With groups some units before it are empty.
    const Tile tile = order.TileOf(unit);
    if (tile.steps == Tile::kNoMore && unit >= 0) continue;
    tiles.WaitForRoom();
    tiles.Write(tile);
    if (unit < 0) return;
    PrefetchIndices(params, tile);
    tenon_mbarrier_wait_parity(block.Demand(), parity);
    parity ^= 1;
  }
}

}  // namespace tenon::gemm
