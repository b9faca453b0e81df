// Correct kernels that lean on the simulator itself: its scheduler, its calls and its speed.
#include "tenon/kernel.h"
#include "tenon/tenon.h"
#include "tenon/wgmma.h"

namespace {

uint32_t GlobalId() { return tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x(); }

}  // namespace

// trace[0] counts the ids that follow. Fibers do not run at once, so it needs no atomic.
TENON_KERNEL void record_order(uint32_t* trace) { trace[++trace[0]] = GlobalId(); }

TENON_KERNEL void count_blocks(uint32_t* count) {
  tenon_st_shared_u32(tenon_dynamic_shared(16) + 4 * tenon_tid_x(), 0);
  tenon_sync_threads();
  if (tenon_tid_x() == 0) ++*count;
}

// Each block waits for the one before it.
TENON_KERNEL void relay(volatile uint32_t* baton, uint32_t sleeps) {
  const uint32_t turn = tenon_ctaid_x();
  while (*baton != turn) {
    if (sleeps) tenon_nanosleep(20);
  }
  *baton = turn + 1;
}

// Thread 0 gives up waiting for an arrival that only comes after it has.
TENON_KERNEL void give_up(uint32_t* tries) {
  const tenon_shared_t barrier = tenon_dynamic_shared(16);
  tenon_mbarrier_init(barrier, 1);
  while (*tries < 100 && !tenon_mbarrier_try_wait_parity(barrier, 0)) ++*tries;
  tenon_mbarrier_arrive(barrier);
  tenon_mbarrier_wait_parity(barrier, 0);
}

// Warp 1 and the odd lanes leave before the barriers.
TENON_KERNEL void leave_early(uint32_t* count) {
  if (tenon_tid_x() / 32 == 1 || tenon_tid_x() % 2 == 1) return;
  tenon_sync_threads();
  tenon_cluster_sync();
  ++*count;
}

struct Triple {
  uint64_t values[3];
};

TENON_KERNEL void add_arguments(double* sum, int32_t a, float b, Triple c, double d,
                                const tenon_tensor_map e, uint64_t f, uint32_t g, uint32_t h,
                                uint32_t i, uint32_t j, const tenon_tensor_map k) {
  tenon_prefetch_tensormap(&e);  // checks the alignment
  tenon_prefetch_tensormap(&k);
  *sum = a + b + c.values[2] + d + e.opaque[15] + f + g + h + i + j + k.opaque[0];
}

TENON_KERNEL void next_stage(uint32_t* cursor) {
  *cursor = tenon_pipeline_full_barrier(0, *cursor);
}

TENON_KERNEL void call_unmodelled(uint32_t* fragment) {
  tenon_ldmatrix_m16n16_x1_trans_b4x16_p64(fragment, 0);
}

// Loads a box, and stores it at the origin of another tensor.
TENON_KERNEL void move_box(const tenon_tensor_map from, const tenon_tensor_map to, int32_t x,
                           int32_t y, int32_t z, uint32_t bytes) {
  const tenon_shared_t barrier = tenon_dynamic_shared(1024);
  const tenon_shared_t tile = barrier + 128;
  tenon_mbarrier_init(barrier, 1);
  tenon_mbarrier_arrive_expect_tx(barrier, bytes);
  tenon_cp_async_bulk_tensor_3d_load(tile, &from, x, y, z, barrier);
  tenon_mbarrier_wait_parity(barrier, 0);
  tenon_cp_async_bulk_tensor_3d_store(&to, 0, 0, 0, tile);
  tenon_cp_async_bulk_commit_group();
  tenon_cp_async_bulk_wait_group_read(0);
}

// C = A B^T in bf16, by 128 x 128 tiles. Warpgroup 2 loads, and pairs of blocks share B. The
// accumulator passes through a temporary, as some frontends' do.
TENON_KERNEL void gemm(const tenon_tensor_map a, const tenon_tensor_map b, const tenon_tensor_map c,
                       uint32_t depth) {
  constexpr uint32_t kStages = 3, kBox = 64 * 128, kStageBytes = 4 * kBox;
  const tenon_shared_t tiles = tenon_dynamic_shared(1024);
  const tenon_shared_t output = tiles + kStages * kStageBytes;
  const tenon_shared_t barriers = output + 4 * kBox;
  const uint32_t group = tenon_tid_x() / 128, rank = tenon_block_rank_in_cluster();
  const bool leader = tenon_tid_x() % 128 == 0;
  const int32_t row = 128 * tenon_ctaid_x(), column = 128 * tenon_ctaid_y();
  tenon_pipeline_init_if(tenon_tid_x() == 0, barriers, kStages, 1, 4);
  tenon_cluster_sync();

  uint32_t cursor = 0;
  if (group == 2) {
    if (!leader) return;
    for (uint32_t k = 0; k < depth; k += 64, cursor = tenon_pipeline_next(cursor, kStages)) {
      const tenon_shared_t stage = tiles + tenon_pipeline_stage(cursor) * kStageBytes;
      const tenon_shared_t full = tenon_pipeline_full_barrier(barriers, cursor);
      tenon_pipeline_acquire(barriers, cursor);
      tenon_pipeline_commit_tx(barriers, cursor, kStageBytes);
      tenon_cp_async_bulk_tensor_2d_load(stage, &a, k, row, full);
      tenon_cp_async_bulk_tensor_2d_load(stage + kBox, &a, k, row + 64, full);
      tenon_cp_async_bulk_tensor_2d_load_multicast(stage + (2 + rank) * kBox, &b, k,
                                                   column + 64 * rank, full, 3);
    }
    tenon_pipeline_drain(barriers, cursor, kStages);
    return;
  }

  struct Fragment {
    float values[64];
  } d = {};
  const auto release = [&](uint32_t used) {
    for (uint32_t peer = 0; peer < 2; ++peer) {
      tenon_pipeline_release_peer_if(leader, barriers, used, peer);
    }
  };
  uint32_t previous = 0;
  for (uint32_t k = 0; k < depth; k += 64) {
    const tenon_shared_t stage = tiles + tenon_pipeline_stage(cursor) * kStageBytes;
    tenon_pipeline_wait(barriers, cursor);
    tenon_wgmma_fence_f32(d.values, 64);
    for (uint32_t bytes = 0; bytes < 128; bytes += 32) {
      Fragment copy = d;
      tenon_wgmma_mma_async_m64n128k16_f32_bf16_bf16_ss(
          copy.values, tenon_wgmma_descriptor_k_major(stage + group * kBox + bytes, 128),
          tenon_wgmma_descriptor_k_major(stage + 2 * kBox + bytes, 128), 1, 0);
      d = copy;
    }
    tenon_wgmma_commit_group();
    tenon_wgmma_wait_group_f32(d.values, 64, 1);
    if (k != 0) release(previous);
    previous = cursor;
    cursor = tenon_pipeline_next(cursor, kStages);
  }
  tenon_wgmma_wait_group_f32(d.values, 64, 0);
  release(previous);

  const tenon_shared_t mine = output + 2 * group * kBox;
  tenon_store_accumulator_bf16(mine, d.values, 128, 128);
  tenon_bar_sync(1 + group, 128);
  if (!leader) return;
  tenon_cp_async_bulk_tensor_2d_store(&c, column, row + 64 * group, mine);
  tenon_cp_async_bulk_tensor_2d_store(&c, column + 64, row + 64 * group, mine + kBox);
  tenon_cp_async_bulk_commit_group();
  tenon_cp_async_bulk_wait_group_read(0);
}
