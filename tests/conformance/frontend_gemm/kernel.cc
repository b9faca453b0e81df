// The GEMM that other languages write too, so that their compilers can be compared with Clang.
#include "tenon/kernel.h"

#include "tenon/wgmma.h"

namespace {

constexpr uint32_t kStages = 4;
constexpr uint32_t kBoxBytes = 64 * 128;  // 64 rows of 64 elements
constexpr uint32_t kABytes = 2 * kBoxBytes;
constexpr uint32_t kStageBytes = kABytes + 4 * kBoxBytes;
constexpr uint32_t kConsumerWarps = 8;

}  // namespace

TENON_KERNEL void TENON_LAUNCH_BOUNDS(384, 1)
    frontend_gemm(const tenon_tensor_map* a, const tenon_tensor_map* b, const tenon_tensor_map* c,
                  uint32_t k) {
  const tenon_shared_t tiles = tenon_dynamic_shared(1024);
  const tenon_shared_t barriers = tiles + kStages * kStageBytes;
  const uint32_t thread = tenon_tid_x();
  const uint32_t row = 128 * tenon_ctaid_x();
  const uint32_t column = 256 * tenon_ctaid_y();
  const uint32_t warpgroup = tenon_shfl_sync_idx_u32(0xFFFFFFFF, thread / 128, 0);
  tenon_pipeline_init_if(thread == 0, barriers, kStages, 1, kConsumerWarps);
  tenon_sync_threads();

  uint32_t cursor = 0;
  if (warpgroup == 2) {
    tenon_setmaxnreg_dec(40);
    for (uint32_t depth = 0; thread == 256 && depth < k; depth += 64) {
      const tenon_shared_t stage = tiles + tenon_pipeline_stage(cursor) * kStageBytes;
      const tenon_shared_t full = tenon_pipeline_full_barrier(barriers, cursor);
      tenon_pipeline_acquire(barriers, cursor);
      tenon_pipeline_commit_tx(barriers, cursor, kStageBytes);
      tenon_cp_async_bulk_tensor_2d_load(stage, a, depth, row, full);
      tenon_cp_async_bulk_tensor_2d_load(stage + kABytes, b, depth, column, full);
      cursor = tenon_pipeline_next(cursor, kStages);
    }
  } else {
    tenon_setmaxnreg_inc(232);
    float sums[128] = {};
    uint32_t previous = 0;
    for (uint32_t depth = 0; depth < k; depth += 64) {
      const tenon_shared_t stage = tiles + tenon_pipeline_stage(cursor) * kStageBytes;
      const uint64_t a_tile = tenon_wgmma_descriptor_k_major(stage + warpgroup * kBoxBytes, 128);
      const uint64_t b_tile = tenon_wgmma_descriptor_k_major(stage + kABytes, 128);
      tenon_pipeline_wait(barriers, cursor);
      tenon_wgmma_fence_f32(sums, 128);
      TENON_UNROLL
      for (uint32_t bytes = 0; bytes < 128; bytes += 32) {
        tenon_wgmma_mma_async_m64n256k16_f32_bf16_bf16_ss(
            sums, tenon_wgmma_descriptor_advance(a_tile, bytes),
            tenon_wgmma_descriptor_advance(b_tile, bytes), 1, 0);
      }
      tenon_wgmma_commit_group();
      // The multiplies before these have finished, and with them their stage.
      tenon_wgmma_wait_group_f32(sums, 128, 1);
      tenon_pipeline_release_unfenced_if(depth != 0 && thread % 32 == 0, barriers, previous);
      previous = cursor;
      cursor = tenon_pipeline_next(cursor, kStages);
    }
    tenon_wgmma_wait_group_f32(sums, 128, 0);

    // The result takes the stages' place, once both warpgroups have finished with them.
    const tenon_shared_t result = tiles + warpgroup * 4 * kBoxBytes;
    tenon_bar_sync(1, 256);
    tenon_store_accumulator_bf16(result, sums, 256, 128);
    tenon_bar_sync(2 + warpgroup, 128);
    if (thread % 128 == 0) {
      TENON_UNROLL
      for (uint32_t box = 0; box < 4; ++box) {
        tenon_cp_async_bulk_tensor_2d_store(c, column + 64 * box, row + 64 * warpgroup,
                                            result + box * kBoxBytes);
      }
      tenon_cp_async_bulk_commit_group();
      tenon_cp_async_bulk_wait_group_read(0);
    }
  }
}
