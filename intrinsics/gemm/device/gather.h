// The fused gather, by cp.async. It takes all four producer warps to keep up with the multiplies,
// so two of them also do their usual jobs.
#pragma once

#include "intrinsics/gemm/device/address.h"
#include "intrinsics/gemm/device/scheduler.h"
#include "intrinsics/gemm/device/tma_loader.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

// Eight threads copy each 128 bytes of a row, so a thread's rows are this far apart.
constexpr int32_t kGatherStride = 32 * kProducerWarps / 8;
static_assert(kGatherStride % 8 == 0, "a thread's rows share their swizzle");

// Copies one vector of each of a thread's rows, from `offset` bytes after its `first_vector`. What
// the matrix lacks becomes zeros.
template <int32_t kRows>
TENON_INLINE void CopyVectors(tenon_shared_t to, const Matrix& from,
                              const int32_t (&indices)[kRows], uint32_t first_vector,
                              uint32_t offset = 0) {
  const int32_t vectors_left = static_cast<uint32_t>(from.columns) / 16 - first_vector;
  const uint32_t rows = vectors_left > static_cast<int32_t>(offset / 16) ? from.rows : 0;
  TENON_UNROLL
  for (int32_t i = 0; i < kRows; ++i) {
    const uint32_t index = indices[i];
    tenon_cp_async_cg_16_or_zeros(
        to + i * kGatherStride * kKBlockBytes,
        VectorAt(from.base, index * PitchInVectors(from) + first_vector) + offset, index >= rows);
  }
}

// Rows of A along M: a tile has the same ones in every k-block.
class GatherAlongM {
 public:
  TENON_INLINE explicit GatherAlongM(const Block& block)
      : gather_(block.params.gather),
        first_(SwizzledVector(block.shared.A(), tenon_tid_x() / 8, tenon_tid_x() % 8)) {}

  TENON_INLINE void SetTile(const Tile& tile) {
    const int32_t first_row = tile.row + tenon_tid_x() / 8;
    const int32_t* own = WordAt(gather_.indices, first_row);
    TENON_UNROLL
    for (int32_t i = 0; i < kRows; ++i)
      indices_[i] = i * kGatherStride < tile.row_end - first_row ? own[i * kGatherStride] : -1;
    vector_ = tile.first_k_block * (kKBlockBytes / 16) + tenon_tid_x() % 8;
  }

  TENON_INLINE void CopyNextKBlock(uint32_t stage_offset, bool /*is_last*/) {
    CopyVectors(first_ + stage_offset, gather_.from, indices_, vector_);
    vector_ += kKBlockBytes / 16;
  }

 private:
  static constexpr int32_t kRows = kHeight / kGatherStride;

  const Gather& gather_;
  const tenon_shared_t first_;
  uint32_t vector_ = 0;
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
    vector_ = (params_.gather.is_b ? tile.column : row) / 8U + tenon_tid_x() % 8;
    k_ = FirstK(params_, tile) + tenon_tid_x() / 8;
    TENON_UNROLL
    for (int32_t i = 0; i < kRows; ++i) {
      const int32_t k = k_ + i * kGatherStride;
      indices_[i] = k >= tile.k_begin ? *WordAt(params_.gather.indices, k) : -1;
    }
  }

  TENON_INLINE void CopyNextKBlock(uint32_t stage_offset, bool is_last) {
    const Gather& gather = params_.gather;
    TENON_UNROLL
    for (uint32_t box = 0; box < Max(kHeight, kWidth) / kBoxElements; ++box) {
      if (box * kBoxElements >= (gather.is_b ? kWidth : kHeight)) break;
      CopyVectors(first_ + stage_offset + box * kBoxBytes, gather.from, indices_, vector_,
                  box * kKBlockBytes);
    }
    k_ += kBoxElements;
    const int32_t* next = WordAt(gather.indices, k_);
    TENON_UNROLL
    for (int32_t i = 0; i < kRows; ++i) indices_[i] = is_last ? -1 : next[i * kGatherStride];
  }

 private:
  static constexpr int32_t kRows = kBoxElements / kGatherStride;

  const Params& params_;
  const tenon_shared_t first_;
  uint32_t vector_ = 0;
  int32_t k_ = 0;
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
  for (Tile tile; (tile = tiles.Pop()).k_blocks != Tile::kNoMore;) {
    int32_t left = tile.k_blocks;
    gather.SetTile(tile);
    other.SetTile(tile);
    int32_t k = FirstK(params, tile);
    // The next tile is worked out while the indices arrive.
    if (!Scheduler::kDynamic && scheduler.Active()) scheduler.Publish();
    const int32_t request_at = Min(left, 2 * kWorkLoopLead);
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
      gather.CopyNextKBlock(stage, /*is_last=*/left == 1);
      tenon_cp_async_mbarrier_arrive_noinc(full);
      cursor = block.NextStage(cursor);
      if constexpr (Scheduler::kDynamic) {
        if (left == request_at) scheduler.Request();
        if (left == Min(request_at, kWorkLoopLead)) scheduler.Publish();
      }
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
