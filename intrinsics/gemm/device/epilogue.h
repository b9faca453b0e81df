// From a warp's 16 rows of sums to C.
#pragma once

#include "intrinsics/gemm/device/block.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

TENON_INLINE void Scale(float* sums, float alpha) {
  if (alpha == 1) return;
  TENON_UNROLL
  for (uint32_t i = 0; i < kAccumulators; ++i) sums[i] *= alpha;
}

// With beta zero. The sums are rounded into half as many registers at once, and leave a piece at a
// time while the tensor cores work on the next tile.
class DeferredStore {
 public:
  static constexpr int32_t kMostSteps = 4;  // that one tile takes

  TENON_INLINE DeferredStore(const Block& block, uint32_t warp)
      : params_(block.params), buffers_(block.Pieces(warp)) {}

  TENON_INLINE bool Pending() const { return next_ != kDone; }

  // Says where the next sums go, while they are still being computed. `row` is the warp's first.
  TENON_INLINE void Aim(const Tile& tile, int32_t row) {
    const Output& output = params_.output;
    // TMA clips at the end of the matrix, but not at the end of a group.
    const bool rows_fit = row + int32_t{kWarpRows} <= tile.row_end || tile.row_end == output.c.rows;
    const bool by_tma = rows_fit && tile.column + int32_t{kWidth} <= output.tma_columns;
    const int32_t own = row + tenon_laneid_here() % kWarpRows;
    lane_row_ = own >= tile.row_end ? -1 : output.scatter != nullptr ? output.scatter[own] : own;
    column_ = tile.column;
    next_ = Uniform(column_ >= output.c.columns ? kDone : by_tma ? 0 : kFirstQuarter);
  }

  // The registers are overwritten even if the sums are not `wanted`, so that they are free between
  // the last piece and this call.
  TENON_INLINE void Begin(float* sums, bool wanted) {
    Scale(sums, params_.output.alpha);
    if (params_.output.f16) {
      TENON_UNROLL
      for (uint32_t i = 0; i < kPairs; ++i) {
        pairs_[i] = tenon_cvt_rn_f16x2_f32(sums[2 * i], sums[2 * i + 1]);
      }
    } else {
      TENON_UNROLL
      for (uint32_t i = 0; i < kPairs; ++i) {
        pairs_[i] = tenon_cvt_rn_bf16x2_f32(sums[2 * i], sums[2 * i + 1]);
      }
    }
    next_ = Uniform(wanted ? next_ : kDone);
  }

  TENON_INLINE void Step() {
    if (next_ < kFirstQuarter) {
      StoreNextPiece();
    } else {
      StoreQuarter(next_ - kFirstQuarter);
      ++next_;
    }
  }

  // The block's shared memory must outlive its stores' reads.
  TENON_INLINE void Finish() const { tenon_cp_async_bulk_wait_group_read(0); }

 protected:
  static constexpr uint32_t kPairs = kAccumulators / 2;
  static constexpr uint32_t kPieces = (kWidth + kPieceColumns - 1) / kPieceColumns;
  // `next_` counts pieces from 0, or quarters from here.
  static constexpr uint32_t kFirstQuarter = 4, kDone = kFirstQuarter + 4;

  // A last piece that would stick out of the tile overlaps the one before instead.
  TENON_INLINE static uint32_t FirstColumn(uint32_t piece) {
    return Min(piece * kPieceColumns, kWidth - kPieceColumns);
  }

  TENON_INLINE void StoreNextPiece() {
    StorePiece(next_);
    next_ = next_ + 1 == kPieces ? kDone : next_ + 1;
  }

  // 16 rows of 64 columns, by TMA.
  TENON_INLINE void StorePiece(uint32_t piece) {
    const tenon_shared_t buffer = buffers_ + buffer_offset_;
    buffer_offset_ ^= (params_.shared.pieces_per_warp - 1) * kPieceBytes;
    if (params_.shared.pieces_per_warp == 1) {
      tenon_cp_async_bulk_wait_group_read(0);
    } else {
      tenon_cp_async_bulk_wait_group_read(1);
    }
    const int32_t row = Uniform(lane_row_);
    tenon_bar_warp_sync(kAllLanes);
    const uint32_t lane = tenon_laneid_here();
    const tenon_shared_t first = SwizzledVector(buffer, lane % 16, lane / 16);
    const uint32_t bit = Uniform(1U << piece);  // comparisons would become a table in memory
    TENON_UNROLL
    for (uint32_t candidate = 0; candidate < kPieces; ++candidate) {
      if ((bit & 1U << candidate) == 0) continue;
      TENON_UNROLL
      for (uint32_t i = 0; i < kPieceColumns / 16; ++i) {
        tenon_stmatrix_m8n8_x4_b16(first ^ 32 * i, pairs_ + FirstColumn(candidate) / 4 + 4 * i);
      }
    }
    tenon_fence_proxy_async_shared();
    tenon_bar_warp_sync(kAllLanes);
    tenon_cp_async_bulk_tensor_3d_store_if(tenon_elect_sync(kAllLanes), &params_.c_map,
                                           column_ + FirstColumn(piece), row, 0, buffer);
    tenon_cp_async_bulk_commit_group();
  }

  // Four whole rows, by ordinary stores. Long rows matter at an odd pitch, where each end of a row
  // is a partial sector. They take both of the warp's buffers.
  TENON_INLINE void StoreQuarter(uint32_t quarter) {
    if (quarter % 2 == 0) {
      tenon_cp_async_bulk_wait_group_read(0);
      tenon_bar_warp_sync(kAllLanes);
      quarter == 0 ? StageEightRows(pairs_) : StageEightRows(pairs_ + 1);
      tenon_bar_warp_sync(kAllLanes);
    }
    const Matrix& c = params_.output.c;
    const uint32_t row =
        tenon_shfl_sync_idx_u32(kAllLanes, lane_row_, 4 * quarter + tenon_laneid_here() / 8);
    char* address = static_cast<char*>(c.base) + 2 * int64_t{column_} +
                    uint64_t{row} * static_cast<uint32_t>(c.pitch_bytes);
    tenon_store_rows_b16(buffers_, quarter % 2 * 4,
                         row < static_cast<uint32_t>(c.rows) ? address : nullptr,
                         Min<uint32_t>(static_cast<int32_t>(c.columns) - column_, kWidth));
    // Joining the lanes here lets ptxas keep the caller's loop in uniform registers.
    tenon_bar_warp_sync(kAllLanes);
  }

  // Every other pair belongs to these rows.
  TENON_INLINE void StageEightRows(const uint32_t* pairs) const {
    const uint32_t lane = tenon_laneid_here();
    const tenon_shared_t first = SwizzledVector(buffers_, lane % 8, lane / 8);
    TENON_UNROLL
    for (uint32_t column = 0; column < kWidth; column += 32) {
      const uint32_t* from = pairs + column / 4;
      const tenon_shared_t to = (first ^ column % 64 * 2) + column / 64 * 8 * kStepBytes;
      if (column + 32 <= kWidth) {
        const uint32_t matrices[] = {from[0], from[2], from[4], from[6]};
        tenon_stmatrix_m8n8_x4_b16(to, matrices);
      } else {
        const uint32_t matrices[] = {from[0], from[2]};
        tenon_stmatrix_m8n8_x2_b16(to, matrices);
      }
    }
  }

  const Params& params_;
  const tenon_shared_t buffers_;
  uint32_t buffer_offset_ = 0;
  uint32_t next_ = kDone;
  int32_t column_ = 0;
  int32_t lane_row_ = 0;  // the row of C for the warp's row `lane % 16`, or negative
  uint32_t pairs_[kPairs] = {};
};

// With any beta and any C: the library's thread-map epilogue, which reads C and rounds once.
class BlendingStore {
 public:
  static_assert(kPieceBytes >= TENON_EPILOGUE_SCRATCH_BYTES);
  static constexpr int32_t kMostSteps = DeferredStore::kMostSteps;

  TENON_INLINE BlendingStore(const Block& block, uint32_t warp)
      : output_(block.params.output), scratch_(block.Pieces(warp)) {}

  TENON_INLINE void Aim(const Tile& tile, int32_t row) {
    row_ = Uniform(row);
    row_end_ = Uniform(tile.row_end);
    column_ = Uniform(tile.column);
  }

  TENON_INLINE void Begin(float* sums, bool wanted) const {
    if (!wanted) return;
    Scale(sums, output_.alpha);
    output_.f16 ? Store<tenon_epilogue_f16, tenon_epilogue_f16_scatter_i32>(sums)
                : Store<tenon_epilogue_bf16, tenon_epilogue_bf16_scatter_i32>(sums);
  }

  TENON_INLINE bool Pending() const { return false; }
  TENON_INLINE void Step() const {}
  TENON_INLINE void Finish() const {}

 private:
  template <auto kDense, auto kScatter>
  TENON_INLINE void Store(const float* sums) const {
    const Matrix& c = output_.c;
    if (output_.scatter == nullptr) {
      kDense(sums, kWidth, 1, output_.beta, Uniform(scratch_), c.base, row_end_, c.columns,
             c.pitch_bytes, row_, column_);
    } else {
      kScatter(sums, kWidth, 1, output_.beta, Uniform(scratch_), c.base, c.rows, c.columns,
               c.pitch_bytes, output_.scatter + row_, row_end_ - row_, column_);
    }
  }

  const Output& output_;
  const tenon_shared_t scratch_;
  int32_t row_ = 0, row_end_ = 0, column_ = 0;
};

}  // namespace tenon::gemm
