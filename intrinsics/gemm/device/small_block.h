// What the warps of a block of the small kernel share.
#pragma once

#include "intrinsics/gemm/device/small_result.h"

namespace tenon::gemm::small {

constexpr uint32_t kWidth = TENON_GEMM_WIDTH, kSums = kWidth / 2;
constexpr uint32_t kAllLanes = 0xFFFFFFFF;
constexpr uint32_t kSetUpBarrier = 1, kConsumerBarrier = 2, kHandOverBarrier = 3;
constexpr uint32_t kEmptyBarriers = sizeof(Barriers::full);

// The grid's x is the split along K, its y the right operand's tile, and its z the left one's
// first. Nothing takes a division.
struct Block {
  TENON_INLINE explicit Block(const Params& params)
      : params(params),
        first_k(
            (tenon_ctaid_x() * params.split_k_blocks + Min(tenon_ctaid_x(), params.longer_splits)) *
            kBlockK),
        k_blocks(params.split_k_blocks + (tenon_ctaid_x() < params.longer_splits)) {}

  TENON_INLINE int32_t Corner(uint32_t side) const {
    return (side == 0 ? tenon_ctaid_z() : tenon_ctaid_y()) * params.operands[side].tile;
  }
  TENON_INLINE int32_t TileStride() const { return tenon_nctaid_z() * params.operands[0].tile; }
  // How much of the tile at `corner` is inside the operand.
  TENON_INLINE int32_t Inside(uint32_t side, int32_t corner) const {
    return Min(params.operands[side].tile, params.operands[side].size - corner);
  }
  TENON_INLINE tenon_shared_t InboxFull(uint32_t warp) const {
    return barriers + kEmptyBarriers + sizeof(Barriers::empty) + 8 * warp;
  }
  TENON_INLINE tenon_shared_t Patch(uint32_t warp) const {
    return stages + params.patches + warp * params.patch_bytes;
  }

  const Params& params;
  const int32_t first_k, k_blocks;
  const tenon_shared_t barriers = tenon_dynamic_shared(kAlignment);
  const tenon_shared_t stages = barriers + sizeof(Barriers);
};

// Where a warp's patch lies in C, and how much of it is inside. Either size may be 0 or less.
struct Extent {
  TENON_INLINE Extent(const Block& block, uint32_t warp, int32_t tile_top) {
    const bool swapped = block.params.swapped;
    const uint32_t corners[] = {tile_top + kPatchRows * warp,
                                static_cast<uint32_t>(block.Corner(1))};
    const int32_t height = Min(kPatchRows, block.Inside(0, tile_top) - kPatchRows * warp);
    const int32_t width = block.Inside(1, block.Corner(1));
    top = swapped ? corners[1] : corners[0];
    left = swapped ? corners[0] : corners[1];
    rows = swapped ? width : height;
    columns = swapped ? height : width;
  }

  uint32_t top, left;
  int32_t rows, columns;
};

// A place in the ring of stages, for a warp that takes every `step`th. That divides the ring if it
// wraps. It keeps the addresses that tenon_pipeline's cursor would compute, since a narrow tile's
// multiplies take less time than that.
class Cursor {
 public:
  TENON_INLINE Cursor(const Block& block, uint32_t first, uint32_t step)
      : full(block.barriers + 8 * first),
        offset(first * block.params.stage_bytes),
        first_full_(full),
        last_full_(full + 8 * (block.params.stages - step)),
        first_offset_(offset),
        full_step_(8 * step),
        offset_step_(step * block.params.stage_bytes) {}

  TENON_INLINE tenon_shared_t Empty() const { return full + kEmptyBarriers; }

  TENON_INLINE void Advance() {
    const bool wraps = full == last_full_;
    full = wraps ? first_full_ : full + full_step_;
    offset = wraps ? first_offset_ : offset + offset_step_;
    parity ^= wraps;
  }

  tenon_shared_t full;
  uint32_t offset, parity = 0;

 private:
  const tenon_shared_t first_full_, last_full_;
  const uint32_t first_offset_, full_step_, offset_step_;
};

}  // namespace tenon::gemm::small
