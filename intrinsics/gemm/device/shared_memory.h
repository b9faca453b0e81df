// All of the wgmma kernel's shared memory. SharedLayout has the sizes, which the host chooses.
//
//   stages    A's tile and then B's, of one k-block, with the 128-byte swizzle
//   staging   for each consumer warp, one or two subtiles on their way to C
//   Control   the barriers and the queue of tiles
#pragma once

#include "intrinsics/gemm/device/tile_order.h"
#include "intrinsics/gemm/device/variant.h"

namespace tenon::gemm {

constexpr uint32_t kQueueSlots = 4;

struct Control {
  struct Barriers {
    uint64_t full, empty;
  };
  static_assert(sizeof(Barriers) == TENON_PIPELINE_STAGE_BYTES);

  Barriers stage_barriers[kMostStages];
  Barriers queue_barriers[kQueueSlots];
  Tile queue[kQueueSlots];
  uint8_t work_loop[TENON_WORK_BYTES];
  uint64_t tile_wanted;
  uint64_t c_loaded[kConsumerWarps];
};
static_assert(sizeof(Control) <= kControlBytes);

class SharedMemory {
 public:
  TENON_INLINE explicit SharedMemory(const SharedLayout& layout)
      : layout_(layout), base_(tenon_dynamic_shared(kSharedAlignment)) {}

  // The first stage's tiles. Another's lie StageOffset further on.
  TENON_INLINE tenon_shared_t A() const { return base_; }
  TENON_INLINE tenon_shared_t B() const { return base_ + layout_.a_bytes; }
  TENON_INLINE uint32_t StageOffset(uint32_t cursor) const {
    return tenon_pipeline_stage(cursor) * layout_.stage_bytes;
  }

  TENON_INLINE tenon_shared_t Staging(uint32_t consumer_warp) const {
    return base_ + layout_.control_offset -
           (consumer_warp + 1) * layout_.staging_buffers * kSubtileBytes;
  }

  TENON_INLINE Control& control() const {
    return *static_cast<Control*>(tenon_shared_pointer(base_ + layout_.control_offset));
  }
  TENON_INLINE tenon_shared_t StageBarriers() const {
    return tenon_shared_address(control().stage_barriers);
  }
  TENON_INLINE tenon_shared_t QueueBarriers() const {
    return tenon_shared_address(control().queue_barriers);
  }
  TENON_INLINE tenon_shared_t WorkLoop() const { return tenon_shared_address(control().work_loop); }
  TENON_INLINE tenon_shared_t TileWanted() const {
    return tenon_shared_address(&control().tile_wanted);
  }
  TENON_INLINE tenon_shared_t CLoaded(uint32_t consumer_warp) const {
    return tenon_shared_address(control().c_loaded) + consumer_warp * sizeof(uint64_t);
  }

 private:
  const SharedLayout& layout_;
  const tenon_shared_t base_;
};

// A 16-byte vector of a tile with the 128-byte swizzle. Others in its row are an xor away.
TENON_INLINE tenon_shared_t SwizzledVector(tenon_shared_t tile, uint32_t row, uint32_t vector) {
  return tile + row * kKBlockBytes + (vector ^ row % 8) * 16;
}

}  // namespace tenon::gemm
