// The fused gather, by cp.async. It takes all four producer warps to keep up with the multiplies,
// so two of them also do their usual jobs.
#pragma once

#include "intrinsics/gemm/device/scheduler.h"
#include "intrinsics/gemm/device/tma_loader.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

// Eight threads copy each 128 bytes of a row, so a thread's rows are this far apart.
constexpr int32_t kGatherStride = 32 * kProducerWarps / 8;
static_assert(kGatherStride % 8 == 0, "a thread's rows share their swizzle");

// Rows of A along M: a tile has the same ones in every k-block.
class GatherAlongM {
 public:
  TENON_INLINE explicit GatherAlongM(const Block& block)
      : params_(block.params),
        first_(SwizzledVector(block.shared.A(), tenon_tid_x() / 8, tenon_tid_x() % 8)) {}

  TENON_INLINE void SetTile(const Tile& tile) {
    const int32_t first_row = tile.row + tenon_tid_x() / 8;
    const int32_t* own = params_.gather.indices + first_row;
    TENON_UNROLL
    for (int32_t i = 0; i < kRows; ++i)
      indices_[i] = i * kGatherStride < tile.row_end - first_row ? own[i * kGatherStride] : -1;
    offset_ = tile.first_k_block * kKBlockBytes + tenon_tid_x() % 8 * 16;
  }

  TENON_INLINE void CopyNextKBlock(uint32_t stage_offset) {
    const Matrix& from = params_.gather.from;
    tenon_gather_vectors(first_ + stage_offset, kGatherStride * kKBlockBytes,
                         static_cast<const char*>(from.base) + offset_,
                         offset_ < static_cast<uint32_t>(from.columns) ? from.rows : 0,
                         from.pitch_bytes, indices_, kRows);
    offset_ += kKBlockBytes;
  }

 private:
  static constexpr int32_t kRows = kHeight / kGatherStride;

  const Params& params_;
  const tenon_shared_t first_;
  uint32_t offset_ = 0;
  int32_t indices_[kRows];
};

// Rows of A or B along K: each k-block has its own, whose indices are read one k-block early.
class GatherAlongK {
 public:
  TENON_INLINE explicit GatherAlongK(const Block& block)
      : params_(block.params),
        first_(SwizzledVector(params_.gather.is_b ? block.shared.B() : block.shared.A(),
                              tenon_tid_x() / 8, tenon_tid_x() % 8)) {}

  TENON_INLINE void SetTile(const Tile& tile) {
    const int32_t row = tile.row - tile.group * params_.schedule.m;
    offset_ = 2U * (params_.gather.is_b ? tile.column : row) + tenon_tid_x() % 8 * 16;
    k_ = FirstK(params_, tile) + tenon_tid_x() / 8;
    k_end_ = tile.k_end;
    TENON_UNROLL
    for (int32_t i = 0; i < kRows; ++i) {
      const int32_t k = k_ + i * kGatherStride;
      indices_[i] = k >= tile.k_begin ? params_.gather.indices[k] : -1;
    }
  }

  TENON_INLINE void CopyNextKBlock(uint32_t stage_offset) {
    CopyBoxes(stage_offset, 0, Min(kHeight, kWidth));
    if (params_.gather.is_b == (kWidth > kHeight))
      CopyBoxes(stage_offset, Min(kHeight, kWidth), Max(kHeight, kWidth));
    k_ += kBoxElements;
    const int32_t* next = params_.gather.indices + k_;
    TENON_UNROLL
    for (int32_t i = 0; i < kRows; ++i) indices_[i] = k_ < k_end_ ? next[i * kGatherStride] : -1;
  }

 private:
  static constexpr int32_t kRows = kBoxElements / kGatherStride;

  TENON_INLINE void CopyBoxes(uint32_t stage_offset, uint32_t begin, uint32_t end) const {
    const Matrix& from = params_.gather.from;
    const char* column = static_cast<const char*>(from.base) + offset_;
    TENON_UNROLL
    for (uint32_t box = begin / kBoxElements; box < end / kBoxElements; ++box) {
      const bool inside = offset_ + box * kKBlockBytes < static_cast<uint32_t>(from.columns);
      tenon_gather_vectors(first_ + stage_offset + box * kBoxBytes, kGatherStride * kKBlockBytes,
                           column + box * kKBlockBytes, inside ? from.rows : 0, from.pitch_bytes,
                           indices_, kRows);
    }
  }

  const Params& params_;
  const tenon_shared_t first_;
  uint32_t offset_ = 0;
  int32_t k_ = 0, k_end_ = 0;
  int32_t indices_[kRows];
};

// The operand that is not gathered comes by TMA.
template <typename Rows, typename Scheduler>
TENON_INLINE void GatherTiles(const Block& block, Scheduler& scheduler, uint32_t warp) {
  const Params& params = block.params;
  OperandLoader other(block, /*is_b=*/!kGroupsAlongK || !params.gather.is_b);
  Rows gather(block);
  TileQueueReader tiles(block);
  uint32_t cursor = 0;
  const bool loads_other = !Scheduler::kDynamic && warp == kTmaWarp;
  for (int32_t left = tiles.Wait(); left != Tile::kNoMore; left = tiles.Wait()) {
    const Tile tile = tiles.Front();
    tiles.Pop();
    gather.SetTile(tile);
    other.SetTile(tile);
    int32_t k = FirstK(params, tile);
    // The next tile is worked out while the indices arrive.
    if (!Scheduler::kDynamic && scheduler.Active()) scheduler.Publish();
    const int32_t ask_when_left = Min(left, kWorkLoopLead);
    TENON_NO_UNROLL
    for (; left > 0; --left, k += params.k_block_elements) {
      const tenon_shared_t full = tenon_pipeline_full_barrier(block.stage_barriers, cursor);
      const uint32_t stage = block.shared.StageOffset(cursor);
      tenon_pipeline_acquire(block.stage_barriers, cursor);
      if (loads_other) {
        const bool elected = tenon_elect_sync(kAllLanes);
        tenon_pipeline_commit_tx_if(elected, block.stage_barriers, cursor, params.tma_bytes);
        other.Multicasts() ? other.Load<true>(elected, stage, k, full)
                           : other.Load<false>(elected, stage, k, full);
      }
      gather.CopyNextKBlock(stage);
      tenon_cp_async_mbarrier_arrive_noinc(full);
      cursor = block.NextStage(cursor);
      if (Scheduler::kDynamic && left == ask_when_left) scheduler.Publish();
    }
  }
  tenon_cp_async_wait_all();
  if (loads_other) block.ProducerTail(cursor);
}

template <typename Scheduler>
TENON_INLINE void ProduceByGather(const Block& block, Scheduler& scheduler, uint32_t warp) {
  if constexpr (kGroupsAlongK) return GatherTiles<GatherAlongK>(block, scheduler, warp);
  GatherTiles<GatherAlongM>(block, scheduler, warp);
}

}  // namespace tenon::gemm
