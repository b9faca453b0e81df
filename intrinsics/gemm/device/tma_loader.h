// Fills the stages by TMA.
#pragma once

#include "intrinsics/gemm/device/inline_repack.h"

namespace tenon::gemm {

// With the work loop, the next tile is asked for this long before a tile's last load, which hides
// the answer.
constexpr int32_t kWorkLoopLead = 4;  // k-blocks

// The element of K at which a tile's first k-block starts.
TENON_INLINE int32_t FirstK(const Params& params, const Tile& tile) {
  return Uniform(kGroupsAlongK ? tile.k_end - tile.k_blocks * kBoxElements
                               : tile.first_k_block * params.k_block_elements);
}

// This block's slice of one operand's tiles, which it multicasts to every block that needs them.
class OperandLoader {
 public:
  TENON_INLINE OperandLoader(const Block& block, bool is_b)
      : params_(block.params), load_(params_.loads[is_b]), is_b_(is_b) {
    tenon_prefetch_tensormap_if(load_.boxes > 0, &params_.maps[is_b]);
    const ClusterCoord coord = CoordInCluster(params_.schedule);
    first_row_ = (is_b ? coord.m : coord.n) * load_.box_rows;
    first_box_ = (is_b ? block.shared.B() : block.shared.A()) + first_row_ * kKBlockBytes;
    mask_ = load_.multicast_mask << (is_b ? coord.n * params_.schedule.cluster_m : coord.m);
  }

  TENON_INLINE bool Multicasts() const { return load_.multicast_mask != 1; }
  TENON_INLINE int32_t mn() const { return mn_; }

  TENON_INLINE void SetTile(const Tile& tile) {
    const int32_t row = kGroupsAlongK ? tile.row - tile.group * params_.schedule.m : tile.row;
    mn_ = is_b_ ? tile.column : row;
    if constexpr (kGroupsAlongK) {
      k_begin_ = Uniform(tile.k_begin);
    } else if (is_b_) {
      layer_ = tile.group;
    }
  }

  template <bool kMulticast>
  TENON_INLINE void Load(bool elected, uint32_t stage_offset, int32_t k,
                         tenon_shared_t full) const {
    const tenon_shared_t to = first_box_ + stage_offset;
    if constexpr (kGroupsAlongK) {
      // Layer z of this map is the window of one k-block that starts at row z. Rows before a window
      // load as zeros.
      LoadBoxes<kMulticast>(elected, to, mn_, Min(k - k_begin_, 0), Max(k, k_begin_), full);
    } else {
      const auto load_from = [&](tenon_shared_t to, int32_t mn) {
        LoadBoxes<kMulticast>(elected, to, load_.k_major ? k : mn, load_.k_major ? mn : k, layer_,
                              full);
      };
      load_from(to, mn_);
      if (kGated && is_b_)
        load_from(to + kOutputWidth * kKBlockBytes, mn_ + params_.output.c.columns);
    }
  }

 private:
  template <bool kMulticast>
  TENON_INLINE void LoadBoxes(bool elected, tenon_shared_t to, int32_t x, int32_t y, int32_t z,
                              tenon_shared_t full) const {
    const tenon_tensor_map* map = &params_.maps[is_b_];
    y += first_row_;
    TENON_NO_UNROLL
    for (uint32_t left = load_.boxes; left > 0; --left, x += kBoxElements, to += kBoxBytes) {
      if constexpr (kMulticast) {
        tenon_cp_async_bulk_tensor_3d_load_multicast_cache_hint_if(elected, to, map, x, y, z, full,
                                                                   mask_, load_.cache_policy);
      } else {
        tenon_cp_async_bulk_tensor_3d_load_cache_hint_if(elected, to, map, x, y, z, full,
                                                         load_.cache_policy);
      }
    }
  }

  const Params& params_;
  const OperandLoad load_;
  const bool is_b_;
  tenon_shared_t first_box_;
  uint32_t first_row_, mask_;
  int32_t mn_ = 0, layer_ = 0, k_begin_ = 0;
};

// One warp loads both operands.
class TmaProducer {
 public:
  TENON_INLINE explicit TmaProducer(const Block& block)
      : block_(block), a_(block, /*is_b=*/false), b_(block, /*is_b=*/true) {}

  TENON_INLINE void Run() {
    const Params& params = block_.params;
    RepackProgress repacked(params.inline_repack);
    block_.SyncAfterPrologue();
    TileQueueReader tiles(block_);
    for (Tile tile; (tile = tiles.Pop()).k_blocks != Tile::kNoMore;) {
      int32_t left = tile.k_blocks;
      a_.SetTile(tile), b_.SetTile(tile);
      int32_t k_block = Uniform(tile.first_k_block);
      k_ = FirstK(params, tile);
      k_stride_ = params.k_block_elements;
      if (Uniform(tile.backwards)) k_ += (left - 1) * k_stride_, k_stride_ = -k_stride_;
      bool to_ask = params.work_state != nullptr;
      TENON_NO_UNROLL
      for (;;) {
        if (to_ask && left <= kWorkLoopLead) {
          tenon_mbarrier_arrive_if(tenon_elect_sync(kAllLanes), block_.shared.TileWanted());
          to_ask = false;
        }
        if (left == 0) break;
        const int32_t count = repacked.WaitForKBlocks(a_.mn(), b_.mn(), k_block,
                                                      to_ask ? left - kWorkLoopLead : left);
        if (a_.Multicasts()) {
          b_.Multicasts() ? Load<true, true>(count) : Load<true, false>(count);
        } else {
          b_.Multicasts() ? Load<false, true>(count) : Load<false, false>(count);
        }
        k_block += count;
        left -= count;
      }
    }
    if (RepacksInline(params.inline_repack)) LeaveRepack(params.inline_repack);
    block_.ProducerTail(cursor_);
  }

 private:
  template <bool kMulticastA, bool kMulticastB>
  TENON_INLINE void Load(int32_t k_blocks) {
    TENON_NO_UNROLL
    do {
      const tenon_shared_t full = tenon_pipeline_full_barrier(block_.stage_barriers, cursor_);
      const uint32_t stage = block_.shared.StageOffset(cursor_);
      tenon_pipeline_acquire(block_.stage_barriers, cursor_);
      const bool elected = tenon_elect_sync(kAllLanes);
      tenon_pipeline_commit_tx_if(elected, block_.stage_barriers, cursor_, block_.params.tma_bytes);
      b_.Load<kMulticastB>(elected, stage, k_, full);
      a_.Load<kMulticastA>(elected, stage, k_, full);
      cursor_ = block_.NextStage(cursor_);
      k_ += k_stride_;
    } while (--k_blocks > 0);
  }

  const Block& block_;
  OperandLoader a_, b_;
  uint32_t cursor_ = 0;
  int32_t k_ = 0, k_stride_ = 0;
};

}  // namespace tenon::gemm
