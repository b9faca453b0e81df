#include "tenon/kernel.h"
#include "tenon/tcgen05.h"

TENON_KERNEL void tcgen05_matmul(const TENON_GRID_CONSTANT tenon_tensor_map a,
                                 const TENON_GRID_CONSTANT tenon_tensor_map b, float* c, int32_t m,
                                 int32_t n, int32_t k) {
  constexpr uint32_t kTile = 128, kStages = 3, kOperandBytes = kTile * 128;
  const tenon_shared_t stages = tenon_dynamic_shared(1024);
  const tenon_shared_t barriers = stages + kStages * 2 * kOperandBytes;
  const tenon_shared_t done = barriers + kStages * TENON_PIPELINE_STAGE_BYTES, slot = done + 8;
  const uint32_t thread = tenon_tid_x();
  const int32_t top = kTile * tenon_ctaid_x(), left = kTile * tenon_ctaid_y();
  if (thread < 32) tenon_tcgen05_alloc_cta_group_1(slot, kTile);
  tenon_mbarrier_init_if(thread == 0, done, 1);
  tenon_pipeline_init_if(thread == 0, barriers, kStages, 1, 1);
  tenon_tcgen05_fence_before_thread_sync();
  tenon_sync_threads();
  const uint32_t d = tenon_ld_shared_u32(slot);

  uint32_t cursor = 0;
  for (int32_t depth = 0; depth < k; depth += 64) {
    const tenon_shared_t stage = stages + tenon_pipeline_stage(cursor) * 2 * kOperandBytes;
    if (thread == 0) {
      const tenon_shared_t full = tenon_pipeline_full_barrier(barriers, cursor);
      tenon_pipeline_acquire(barriers, cursor);
      tenon_pipeline_commit_tx(barriers, cursor, 2 * kOperandBytes);
      tenon_cp_async_bulk_tensor_2d_load(stage, &a, depth, top, full);
      tenon_cp_async_bulk_tensor_2d_load(stage + kOperandBytes, &b, depth, left, full);
    } else if (thread == 32) {
      const uint32_t instruction = tenon_tcgen05_instruction_descriptor(
          kTile, kTile, TENON_TCGEN05_F32, TENON_TCGEN05_BF16, TENON_TCGEN05_BF16, 0);
      tenon_pipeline_wait(barriers, cursor);
      tenon_tcgen05_fence_after_thread_sync();
      for (uint32_t bytes = 0; bytes < 128; bytes += 32) {
        tenon_tcgen05_mma_cta_group_1_f16_ss(
            d, tenon_tcgen05_descriptor_k_major(stage + bytes, 128),
            tenon_tcgen05_descriptor_k_major(stage + kOperandBytes + bytes, 128), instruction,
            depth != 0 || bytes != 0, 0);
      }
      tenon_tcgen05_commit_cta_group_1(tenon_pipeline_empty_barrier(barriers, cursor));
    }
    cursor = tenon_pipeline_next(cursor, kStages);
  }
  tenon_pipeline_drain_if(thread == 0, barriers, cursor, kStages);
  tenon_tcgen05_commit_cta_group_1_if(thread == 32, done);

  tenon_mbarrier_wait_parity(done, 0);
  tenon_tcgen05_fence_after_thread_sync();
  const int32_t row = top + thread;
  for (int32_t column = left; column < n && column < left + int32_t{kTile}; ++column) {
    uint32_t sum = 0;
    tenon_bar_warp_sync(~0U);
    tenon_tcgen05_ld_32x32b_x1(&sum, d + (thread / 32 * 32 << 16) + (column - left));
    tenon_tcgen05_wait_ld(&sum, 1);
    if (row < m) reinterpret_cast<uint32_t*>(c)[int64_t{row} * n + column] = sum;
  }
  tenon_tcgen05_fence_before_thread_sync();
  tenon_sync_threads();
  tenon_tcgen05_fence_after_thread_sync();
  if (thread < 32) tenon_tcgen05_dealloc_cta_group_1(d, kTile);
}
