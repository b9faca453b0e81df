// The short queue of tiles from the scheduler to the other warps.
#pragma once

#include "intrinsics/gemm/device/block.h"

namespace tenon::gemm {

class TileQueueWriter {
 public:
  TENON_INLINE explicit TileQueueWriter(const Block& block) : block_(block) {}

  TENON_INLINE void Init() const {
    const uint32_t readers = (block_.Gathers() ? kProducerWarps : 1) + kConsumerWarps;
    tenon_pipeline_init_if(tenon_elect_sync(kAllLanes), Barriers(), kQueueSlots, 1, readers);
  }

  TENON_INLINE bool HasRoom() const {
    return Uniform(tenon_pipeline_try_acquire(Barriers(), cursor_));
  }
  TENON_INLINE void WaitForRoom() const { tenon_pipeline_acquire(Barriers(), cursor_); }

  TENON_INLINE void Push(const Tile& tile) {
    if (tenon_elect_sync(kAllLanes)) {
      block_.shared.control().queue[tenon_pipeline_stage(cursor_)] = tile;
      tenon_pipeline_commit(Barriers(), cursor_);
    }
    tenon_bar_warp_sync(kAllLanes);
    cursor_ = tenon_pipeline_next(cursor_, kQueueSlots);
  }

 private:
  TENON_INLINE tenon_shared_t Barriers() const { return block_.shared.QueueBarriers(); }

  const Block& block_;
  uint32_t cursor_ = 0;
};

// One warp's end.
class TileQueueReader {
 public:
  TENON_INLINE explicit TileQueueReader(const Block& block) : shared_(block.shared) {}

  // Waits for the next tile. The last has Tile::kNoMore.
  TENON_INLINE Tile Pop() {
    tenon_pipeline_wait(shared_.QueueBarriers(), cursor_);
    const Tile slot = shared_.control().queue[tenon_pipeline_stage(cursor_)];
    const auto uniform = [](int32_t value) -> int32_t { return Uniform(value); };
    const Tile tile = {
        uniform(slot.k_blocks), uniform(slot.row),
        uniform(slot.row_end),  uniform(slot.column),
        uniform(slot.group),    kGroupsAlongK ? Tile::kWhole : uniform(slot.split_unit),
        slot.first_k_block,     slot.backwards,
        slot.k_begin,           slot.k_end};
    tenon_bar_warp_sync(kAllLanes);
    tenon_pipeline_release_unfenced_if(tenon_laneid() == 0, shared_.QueueBarriers(), cursor_);
    cursor_ = tenon_pipeline_next(cursor_, kQueueSlots);
    return tile;
  }

 private:
  const SharedMemory& shared_;
  uint32_t cursor_ = 0;
};

}  // namespace tenon::gemm
