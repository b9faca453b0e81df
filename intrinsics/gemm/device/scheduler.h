// The warp that turns units of work into tiles for the others.
#pragma once

#include "intrinsics/gemm/device/tile_queue.h"
#include "tenon/memory.h"

namespace tenon::gemm {

// Indices are read once, from DRAM, just when a tile needs them.
TENON_INLINE void PrefetchIndices(const Params& params, const Tile& tile) {
  const uint32_t lane = tenon_laneid_here();
  if constexpr (kGroupsAlongK) {
    const int32_t k = tile.k_begin + 32 * lane;
    if (params.gather.indices != nullptr && k < tile.k_end)
      tenon_prefetch_global_l1(params.gather.indices + k);
  } else {
    // Eight lanes cover each list of 32-bit values.
    const int32_t* scatter = params.awaits_only_scatter ? nullptr : params.output.scatter;
    const void* list = lane < 8    ? params.gather.indices
                       : lane < 16 ? scatter
                                   : static_cast<const void*>(params.output.row_weights);
    if (list != nullptr && tile.row < tile.row_end) {
      const int32_t row = tile.row + Min(lane % 8 * 28, kHeight - 1);
      tenon_prefetch_global_l1(
          WordAt(static_cast<const int32_t*>(list), Min(row, tile.row_end - 1)));
    }
  }
  tenon_bar_warp_sync(kAllLanes);
}

// What both kinds of scheduler do with a unit.
class TilePublisher {
 public:
  // Until it has published the end.
  TENON_INLINE bool Active() const { return active_; }

 protected:
  TENON_INLINE TilePublisher(const Block& block, bool active)
      : block_(block), order_(block.params.schedule), queue_(block), active_(active) {
    if (active) queue_.Init();
  }

  TENON_INLINE Tile Push(const Tile& tile) {
    queue_.Push(tile);
    active_ = Uniform(tile.k_blocks != Tile::kNoMore);
    return tile;
  }

  const Block& block_;
  TileOrder<kHeight, kOutputWidth, kGroupsAlongK> order_;
  TileQueueWriter queue_;
  bool active_;
  uint32_t round_ = 0;
};

// Deals the units out in turn. Every warp that gathers or repacks has one, so that those jobs need
// no second version, and it is active in one of them.
class StaticScheduler : public TilePublisher {
 public:
  static constexpr bool kDynamic = false;

  // Publishes the first tile, and synchronises with the other warps.
  TENON_INLINE StaticScheduler(const Block& block, bool active) : TilePublisher(block, active) {
    Tile first = {};
    if (active) {
      if (block.params.schedule.group_sizes != nullptr) block.WaitForInputs();
      first = Push(Next());
    }
    block.SyncAfterPrologue();
    PrefetchIndices(block.params, first);
  }

  TENON_INLINE bool HasRoom() const { return queue_.HasRoom(); }

  TENON_INLINE void Publish() {
    queue_.WaitForRoom();
    PrefetchIndices(block_.params, Push(Next()));
  }

 private:
  TENON_INLINE Tile Next() {
    // Shifts, since reading the cluster's index costs a division. The size is 1, 2 or 4.
    const uint32_t shift = block_.ClusterSize() / 2;
    Tile tile = order_.TileOf((tenon_ctaid_x() >> shift) + round_ * (tenon_nctaid_x() >> shift));
    tile.backwards = round_++ & block_.params.schedule.zigzag;
    return tile;
  }
};

// Takes each unit from the work loop at the last moment. Until then any idle cluster can have it,
// and neighbouring tiles start together and so share their operands in L2.
//
// The work loop can trap, and ptxas keeps nothing in uniform registers in a loop that one lane may
// leave. So only the scheduler's own warp runs code that has one of these.
class DynamicScheduler : public TilePublisher {
 public:
  static constexpr bool kDynamic = true;

  // Synchronises with the other warps, and publishes the first tile.
  TENON_INLINE explicit DynamicScheduler(const Block& block) : TilePublisher(block, true) {
    const bool leads = tenon_laneid() == 0;
    tenon_mbarrier_init_if(leads, block.shared.TileWanted(), 1);
    tenon_work_init_if(leads, block.shared.WorkLoop(), block.params.work_state,
                       block.params.schedule.units, 1, 2);
    block.SyncAfterPrologue();
    Request();
    Publish();
  }

  // These two take turns. Each takes about as long as a k-block.
  TENON_INLINE void Request() const {
    if (tenon_laneid() == 0) tenon_work_request(block_.shared.WorkLoop());
    tenon_bar_warp_sync(kAllLanes);
  }

  TENON_INLINE void Publish() {
    const Tile tile = Next();
    queue_.WaitForRoom();
    PrefetchIndices(block_.params, Push(tile));
  }

  // For a warp with no other job.
  TENON_INLINE void Run() {
    for (uint32_t parity = 0; active_; parity ^= 1) {
      tenon_mbarrier_wait_parity(block_.shared.TileWanted(), parity);
      Request();
      Publish();
    }
  }

 private:
  TENON_INLINE Tile Next() {
    for (;; Request()) {
      int32_t unit = 0;
      if (tenon_laneid() == 0) unit = tenon_work_take(block_.shared.WorkLoop(), round_);
      unit = Uniform(unit);
      ++round_;
      // The loop's -1 is past every schedule's end. With groups some units before it are empty.
      const Tile tile = order_.TileOf(unit);
      if (tile.k_blocks != Tile::kNoMore || unit < 0) return tile;
    }
  }
};

}  // namespace tenon::gemm
