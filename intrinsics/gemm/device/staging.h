// From a warp's 16 rows of rounded results, through its staging buffers, to global memory.
//
// `packed` is registers of two results each, in the accumulators' order.
#pragma once

#include "intrinsics/gemm/device/address.h"
#include "intrinsics/gemm/device/block.h"
#include "tenon/memory.h"

namespace tenon::gemm {

enum class StorePath : uint32_t {
  kTma,
  kVectors,   // for a scatter, or the end of a group
  kAnyPitch,  // and for a row whose last vector is ragged
};

class Staging {
 public:
  static constexpr uint32_t kSubtileRegisters = kSubtileColumns / 4;

  TENON_INLINE Staging(const Block& block, uint32_t warp)
      : output_(block.params.output), buffers_(block.shared.Staging(warp)) {}

  TENON_INLINE tenon_shared_t buffers() const { return buffers_; }
  TENON_INLINE StorePath path() const { return path_; }

  // Says which rows the coming results are, from `row` on.
  TENON_INLINE void SetRows(const Tile& tile, int32_t row) {
    const int32_t column_end = tile.column + kOutputWidth;
    // TMA clips at the end of the matrix, but not at the end of a group.
    const bool rows_fit = row + int32_t{kWarpRows} <= tile.row_end ||
                          tile.row_end == static_cast<int32_t>(output_.c.rows);
    row_ = row;
    path_ = StorePath::kTma;
    if (kUpdate || (rows_fit && column_end <= output_.tma_columns)) return;
    path_ = column_end <= output_.vector_columns ? StorePath::kVectors : StorePath::kAnyPitch;
    const int32_t own = row + tenon_laneid_here() % kWarpRows;
    lane_row_ = own < tile.row_end ? own : -1;
    if (output_.scatter != nullptr && row < tile.row_end) {
      tenon_griddepcontrol_wait();
      if (lane_row_ >= 0) lane_row_ = *WordAt(output_.scatter, own);
    }
    tenon_bar_warp_sync(kAllLanes);
  }

  // ---- A subtile in each buffer, for TMA or vectors ----

  // Waits until the buffers are free, and gives this lane's first vector in them.
  TENON_INLINE tenon_shared_t Acquire() const {
    tenon_cp_async_bulk_wait_group_read(0);
    tenon_bar_warp_sync(kAllLanes);
    return FirstVector();
  }

  TENON_INLINE tenon_shared_t FirstVector() const {
    const uint32_t lane = tenon_laneid_here();
    return SwizzledVector(buffers_, lane % 16, lane / 16);
  }

  TENON_INLINE static void Write(tenon_shared_t first_vector, uint32_t buffer,
                                 const uint32_t* packed) {
    TENON_UNROLL
    for (uint32_t i = 0; i < kSubtileColumns / 16; ++i)
      tenon_stmatrix_m8n8_x4_b16((first_vector ^ 32 * i) + buffer * kSubtileBytes, packed + 4 * i);
  }

  // Stores the first buffer at `column`, and with `both` the second at `second_column` of
  // `second_layer`. A layer is as wide as C, and `map` and `matrix` are the same memory.
  TENON_INLINE void Store(const tenon_tensor_map* map, const Matrix& matrix, int32_t column,
                          bool both, int32_t second_column, int32_t second_layer) const {
    if (kUpdate || path_ == StorePath::kTma) {
      tenon_fence_proxy_async_shared();
      tenon_bar_warp_sync(kAllLanes);
      TENON_NO_UNROLL
      for (uint32_t buffer = buffers_, layer = 0;; buffer += kSubtileBytes) {
        tenon_cp_async_bulk_tensor_3d_store_if(tenon_elect_sync(kAllLanes), map, column, row_,
                                               layer, buffer);
        if (!both) break;
        both = false, column = second_column, layer = second_layer;
      }
      return tenon_cp_async_bulk_commit_group();
    }
    tenon_bar_warp_sync(kAllLanes);
    // Eight lanes take each row of a subtile.
    const uint32_t lane = tenon_laneid_here();
    const int32_t columns = output_.c.columns, own = lane % 8 * 8;
    const int32_t distance = second_layer * columns + second_column - column;
    const bool inside[] = {column + own < columns, both && second_column + own < columns};
    const uint32_t first = (column + own) / 8U;
    TENON_UNROLL
    for (uint32_t quarter = 0; quarter < 4; ++quarter) {
      const uint32_t row = RowOfQuarter(quarter, lane);
      const uint32_t index = row * PitchInVectors(matrix) + first;
      TENON_UNROLL
      for (uint32_t buffer = 0; buffer < kSubtilesPerStep; ++buffer) {
        uint32_t vector[4];
        tenon_ld_shared_v4_u32(vector, SwizzledVector(buffers_, 4 * quarter + lane / 8, lane % 8) +
                                           buffer * kSubtileBytes);
        if (inside[buffer] && row < static_cast<uint32_t>(matrix.rows))
          tenon_st_global_v4_u32(VectorAt(matrix.base, index + distance / 8U * buffer), vector);
      }
    }
    tenon_bar_warp_sync(kAllLanes);
  }

  // ---- Eight whole rows in both buffers, for any pitch ----

  // The rows go a quarter at a time, from 3 down to 0, and each odd one is staged with the next.
  template <uint32_t kColumns>
  TENON_INLINE void StageQuarter(uint32_t quarter, const uint32_t* packed) const {
    if (quarter % 2 == 0) return;
    tenon_cp_async_bulk_wait_group_read(0);
    tenon_bar_warp_sync(kAllLanes);
    quarter == 1 ? WriteEightRows<kColumns>(packed) : WriteEightRows<kColumns>(packed + 1);
    tenon_bar_warp_sync(kAllLanes);
  }

  // Long rows matter here, since each end of a row is a partial sector.
  TENON_INLINE void StoreQuarter(uint32_t quarter, const Matrix& to, int32_t column,
                                 uint32_t columns) const {
    const uint32_t row = RowOfQuarter(quarter, tenon_laneid_here());
    char* address = static_cast<char*>(to.base) + 2 * int64_t{column} +
                    uint64_t{row} * static_cast<uint32_t>(to.pitch_bytes);
    tenon_store_rows_b16(buffers_, quarter % 2 * 4,
                         row < static_cast<uint32_t>(to.rows) ? address : nullptr, columns);
    // Joining the lanes here lets ptxas keep the caller's loop in uniform registers.
    tenon_bar_warp_sync(kAllLanes);
  }

 private:
  TENON_INLINE uint32_t RowOfQuarter(uint32_t quarter, uint32_t lane) const {
    return tenon_shfl_sync_idx_u32(kAllLanes, lane_row_, 4 * quarter + lane / 8);
  }

  // Every other register belongs to these rows.
  template <uint32_t kColumns>
  TENON_INLINE void WriteEightRows(const uint32_t* packed) const {
    const uint32_t lane = tenon_laneid_here();
    const tenon_shared_t first = SwizzledVector(buffers_, lane % 8, lane / 8);
    TENON_UNROLL
    for (uint32_t column = 0; column < kColumns; column += 32) {
      const uint32_t* from = packed + column / 4;
      const tenon_shared_t to = (first ^ column % 64 * 2) + column / 64 * 8 * kKBlockBytes;
      if (column + 32 <= kColumns) {
        const uint32_t matrices[] = {from[0], from[2], from[4], from[6]};
        tenon_stmatrix_m8n8_x4_b16(to, matrices);
      } else {
        const uint32_t matrices[] = {from[0], from[2]};
        tenon_stmatrix_m8n8_x2_b16(to, matrices);
      }
    }
  }

  const Output& output_;
  const tenon_shared_t buffers_;
  StorePath path_ = StorePath::kTma;
  int32_t row_ = 0;
  int32_t lane_row_ = -1;  // except with TMA: the row of C for the warp's row `lane % 16`
};

}  // namespace tenon::gemm
