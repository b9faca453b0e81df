// The warps that fill the small kernel's stages.
#pragma once

#include "intrinsics/gemm/device/small_block.h"
#include "tenon/memory.h"

namespace tenon::gemm::small {

TENON_INLINE void Acquire(const Block& block, const Cursor& cursor) {
  if (block.params.releases > 0) tenon_mbarrier_wait_parity(cursor.Empty(), cursor.parity ^ 1);
}

TENON_INLINE void LoadStage(const Block& block, const Cursor& cursor, int32_t top,
                            int32_t k_block) {
  const Params& params = block.params;
  const int32_t k = block.first_k + k_block * kBlockK;
  TENON_UNROLL
  for (uint32_t side = 0; side < 2; ++side) {
    const Operand& operand = params.operands[side];
    const int32_t mn = side == 0 ? top : block.Corner(1);
    const tenon_shared_t to = block.stages + cursor.offset + (side == 0 ? 0 : operand.offset);
    tenon_cp_async_bulk_tensor_2d_load_cache_hint_if(
        operand.boxes > 0, to, &params.maps[side], operand.k_major ? k : mn,
        operand.k_major ? mn : k, cursor.full, operand.cache_policy);
    if (side == 1 && kWidth <= kBoxLines) continue;
    tenon_cp_async_bulk_tensor_2d_load_cache_hint_if(operand.boxes > 1, to + kBoxBytes,
                                                     &params.maps[side], mn + kBoxLines, k,
                                                     cursor.full, operand.cache_policy);
  }
  tenon_mbarrier_arrive_expect_tx(cursor.full, params.tma_bytes);
}

// The warps take turns with the stages, since one alone would issue loads more slowly than narrow
// tiles are multiplied. Each starts its first load before it sets up its other barriers.
TENON_INLINE void LoadByTma(const Block& block, uint32_t warp) {
  const Params& params = block.params;
  Cursor cursor(block, warp, params.tma_warps);
  int32_t top = block.Corner(0), k_block = warp;
  // Returns whether there is such a k-block.
  const auto find_tile = [&] {
    TENON_NO_UNROLL
    for (; k_block >= block.k_blocks; k_block -= block.k_blocks) top += block.TileStride();
    return top < params.operands[0].size;
  };
  if (tenon_elect_sync(kAllLanes)) {
    tenon_mbarrier_init(cursor.full, params.arrivals);
    tenon_fence_mbarrier_init();
    tenon_griddepcontrol_wait();
    if (find_tile()) LoadStage(block, cursor, top, k_block);
    TENON_NO_UNROLL
    for (uint32_t stage = warp; stage < params.stages; stage += params.tma_warps) {
      const tenon_shared_t full = block.barriers + 8 * stage;
      tenon_mbarrier_init_if(stage != warp, full, params.arrivals);
      tenon_mbarrier_init_if(params.releases > 0, full + kEmptyBarriers, params.releases);
    }
    tenon_fence_mbarrier_init();
  }
  tenon_bar_warp_sync(kAllLanes);
  tenon_bar_arrive(kSetUpBarrier, tenon_ntid_x());
  if (!tenon_elect_sync(kAllLanes) || top >= params.operands[0].size) return;
  TENON_NO_UNROLL
  for (k_block += params.tma_warps; find_tile(); k_block += params.tma_warps) {
    cursor.Advance();
    Acquire(block, cursor);
    LoadStage(block, cursor, top, k_block);
  }
}

// Part of an operand, as it lies in memory.
struct Window {
  TENON_INLINE Window(const Operand& operand, uint32_t mn, int32_t along_mn, uint32_t k,
                      int32_t along_k)
      : first(operand.base + uint64_t{operand.k_major ? mn : k} * operand.pitch_bytes +
              2 * uint64_t{operand.k_major ? k : mn}),
        lines(operand.k_major ? along_mn : along_k),
        columns(operand.k_major ? along_k : along_mn) {}

  const char* first;
  int32_t lines, columns;
};

// Asks L2 for the first k-blocks while TMA still waits for its tensor maps. The blocks that have a
// tile in common each take a share of its lines.
TENON_INLINE void Prefetch(const Block& block, uint32_t side) {
  const Operand& operand = block.params.operands[side];
  const int32_t corner = block.Corner(side);
  const Window window(operand, corner, block.Inside(side, corner), block.first_k,
                      Min(block.params.k - block.first_k, block.k_blocks * kBlockK));
  const uint32_t first = (side == 0 ? tenon_ctaid_y() : tenon_ctaid_z()) * operand.prefetches;
  TENON_NO_UNROLL
  for (uint32_t i = tenon_laneid(); i < operand.prefetches; i += 32) {
    const uint32_t line = (first + i) >> operand.prefetch_bits;
    const uint32_t column = (first + i - (line << operand.prefetch_bits)) * kBlockK;
    if (static_cast<int32_t>(line) < window.lines && static_cast<int32_t>(column) < window.columns)
      tenon_prefetch_global_l2(window.first + uint64_t{operand.pitch_bytes} * line + 2 * column);
  }
  tenon_bar_warp_sync(kAllLanes);
}

// Reads two neighbouring elements of each line, or zeros for those outside the window. No load is
// conditional, or each would wait for the one before.
template <bool kAtEdge>
TENON_INLINE void LoadPairs(uint32_t* pairs, const Window& window, uint32_t pitch_bytes) {
  const int32_t column = 2 * tenon_laneid();
  const bool both = !kAtEdge || column + 1 < window.columns;
  const char* low = window.first + 2 * column;
  TENON_UNROLL
  for (int32_t i = 0; i < static_cast<int32_t>(kBatchLines); ++i) {
    pairs[i] = tenon_ld_global_u16(low) | tenon_ld_global_u16(low + 2 * both) << 16;
    if (kAtEdge) pairs[i] &= i >= window.lines ? 0 : both ? 0xFFFFFFFF : 0xFFFF;
    low += !kAtEdge || i + 1 < window.lines ? pitch_bytes : 0;
  }
}

TENON_INLINE void CopyBatch(const Block& block, uint32_t side, uint32_t batch, int32_t corner,
                            int32_t k, tenon_shared_t stage) {
  constexpr uint32_t kBoxBatches = kBoxLines / kBatchLines;
  const Operand& operand = block.params.operands[side];
  const int32_t mn = operand.k_major ? batch * kBatchLines : batch / kBoxBatches * kBoxLines;
  if (!operand.k_major) k += batch % kBoxBatches * kBatchLines;
  const Window window(operand, corner + mn, block.Inside(side, corner) - mn, k, block.params.k - k);
  const int32_t column = 2 * tenon_laneid();
  const uint32_t line_bytes = operand.line_bytes;
  // These loads wait for their data, so L2 should have it.
  const int32_t ahead = kPrefetchKBlocks * kBlockK,
                line = tenon_laneid() / 2 + (operand.k_major ? 0 : ahead);
  const int32_t across = tenon_laneid() % 2 * (line_bytes / 2 - 1) + (operand.k_major ? ahead : 0);
  if (line < window.lines && across < window.columns)
    tenon_prefetch_global_l2(window.first + uint64_t{operand.pitch_bytes} * line + 2 * across);
  if (2 * column >= static_cast<int32_t>(line_bytes)) return;
  uint32_t pairs[kBatchLines] = {};
  if (window.lines >= static_cast<int32_t>(kBatchLines) &&
      2 * window.columns >= static_cast<int32_t>(line_bytes)) {
    LoadPairs<false>(pairs, window, operand.pitch_bytes);
  } else if (window.lines > 0 && column < window.columns) {
    LoadPairs<true>(pairs, window, operand.pitch_bytes);
  }
  const tenon_shared_t to = stage + operand.offset + batch * kBatchLines * line_bytes + 2 * column;
  TENON_UNROLL
  for (uint32_t i = 0; i < kBatchLines; ++i) {
    const tenon_shared_t at = to + i * line_bytes;
    tenon_st_shared_u32(at ^ (at >> 3 & (line_bytes - 16)), pairs[i]);
  }
}

// For operands that TMA cannot read. The warps take turns with the batches of lines.
TENON_INLINE void Copy(const Block& block, uint32_t batch) {
  const Params& params = block.params;
  const uint32_t left_batches = params.operands[0].batches;
  const uint32_t batches = left_batches + params.operands[1].batches;
  tenon_bar_sync(kSetUpBarrier, tenon_ntid_x());
  if (batch >= params.copy_warps) return;
  tenon_griddepcontrol_wait();
  Cursor cursor(block, 0, 1);
  TENON_NO_UNROLL
  for (int32_t top = block.Corner(0); top < params.operands[0].size; top += block.TileStride()) {
    TENON_NO_UNROLL
    for (int32_t i = 0; i < block.k_blocks; ++i, batch -= batches, cursor.Advance()) {
      TENON_NO_UNROLL
      for (; batch < batches; batch += params.copy_warps) {
        const bool side = batch >= left_batches;
        Acquire(block, cursor);
        CopyBatch(block, side, batch - side * left_batches, side ? block.Corner(1) : top,
                  block.first_k + i * kBlockK, block.stages + cursor.offset);
        tenon_fence_proxy_async_shared();
        tenon_bar_warp_sync(kAllLanes);
        tenon_mbarrier_arrive_if(tenon_laneid() == 0, cursor.full);
      }
    }
  }
}

}  // namespace tenon::gemm::small
