// From a warp's 16 rows of rounded results, through its staging buffers, to global memory.
//
// `packed` is registers of two results each, in the accumulators' order.
#pragma once

#include "intrinsics/gemm/device/block.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

class Staging {
 public:
  static constexpr uint32_t kSubtileRegisters = kSubtileColumns / 4;

  TENON_INLINE Staging(const Block& block, uint32_t warp)
      : params_(block.params), buffers_(block.shared.Staging(warp)) {}

  TENON_INLINE tenon_shared_t buffers() const { return buffers_; }

  // Says which rows the coming results are, from `row` on. Returns whether TMA can store them.
  TENON_INLINE bool SetRows(const Tile& tile, int32_t row) {
    const Output& output = params_.output;
    const int32_t own = row + tenon_laneid_here() % kWarpRows;
    lane_row_ = own >= tile.row_end ? -1 : output.scatter != nullptr ? output.scatter[own] : own;
    // TMA clips at the end of the matrix, but not at the end of a group.
    const bool rows_fit = row + int32_t{kWarpRows} <= tile.row_end || tile.row_end == output.c.rows;
    return rows_fit && tile.column + int32_t{kOutputWidth} <= output.tma_columns;
  }

  // A subtile by TMA: `write` gets this lane's first vector of a free buffer, for WriteSubtile.
  template <typename Write>
  TENON_INLINE void StoreSubtile(const tenon_tensor_map* map, int32_t column, int32_t layer,
                                 const Write& write) {
    const tenon_shared_t buffer = buffers_ + buffer_offset_;
    buffer_offset_ ^= (params_.shared.staging_buffers - 1) * kSubtileBytes;
    if (params_.shared.staging_buffers == 1) {
      tenon_cp_async_bulk_wait_group_read(0);
    } else {
      tenon_cp_async_bulk_wait_group_read(1);
    }
    const int32_t row = Uniform(lane_row_);
    tenon_bar_warp_sync(kAllLanes);
    write(FirstVector(buffer));
    tenon_fence_proxy_async_shared();
    tenon_bar_warp_sync(kAllLanes);
    tenon_cp_async_bulk_tensor_3d_store_if(tenon_elect_sync(kAllLanes), map, column, row, layer,
                                           buffer);
    tenon_cp_async_bulk_commit_group();
  }

  TENON_INLINE static tenon_shared_t FirstVector(tenon_shared_t buffer) {
    const uint32_t lane = tenon_laneid_here();
    return SwizzledVector(buffer, lane % 16, lane / 16);
  }

  TENON_INLINE static void WriteSubtile(tenon_shared_t first_vector, const uint32_t* packed) {
    TENON_UNROLL
    for (uint32_t i = 0; i < kSubtileColumns / 16; ++i)
      tenon_stmatrix_m8n8_x4_b16(first_vector ^ 32 * i, packed + 4 * i);
  }

  // Ordinary stores take the rows a quarter at a time, from 0 to 3, and each even quarter is staged
  // with the next. They need both buffers.
  template <uint32_t kColumns>
  TENON_INLINE void StageQuarter(uint32_t quarter, const uint32_t* packed) const {
    if (quarter % 2 != 0) return;
    tenon_cp_async_bulk_wait_group_read(0);
    tenon_bar_warp_sync(kAllLanes);
    quarter == 0 ? WriteEightRows<kColumns>(packed) : WriteEightRows<kColumns>(packed + 1);
    tenon_bar_warp_sync(kAllLanes);
  }

  // Long rows matter at an odd pitch, where each end of a row is a partial sector.
  TENON_INLINE void StoreQuarter(uint32_t quarter, const Matrix& to, int32_t column,
                                 uint32_t columns) const {
    const uint32_t row =
        tenon_shfl_sync_idx_u32(kAllLanes, lane_row_, 4 * quarter + tenon_laneid_here() / 8);
    char* address = static_cast<char*>(to.base) + 2 * int64_t{column} +
                    uint64_t{row} * static_cast<uint32_t>(to.pitch_bytes);
    tenon_store_rows_b16(buffers_, quarter % 2 * 4,
                         row < static_cast<uint32_t>(to.rows) ? address : nullptr, columns);
    // Joining the lanes here lets ptxas keep the caller's loop in uniform registers.
    tenon_bar_warp_sync(kAllLanes);
  }

 private:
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

  const Params& params_;
  const tenon_shared_t buffers_;
  uint32_t buffer_offset_ = 0;
  int32_t lane_row_ = 0;  // the row of C for the warp's row `lane % 16`, or negative
};

}  // namespace tenon::gemm
