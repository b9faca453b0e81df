// The conformance cases, in the C that is also CUDA C++. `tenon-conform --list` has their
// conventions.
#include <tenon/atomics.h>
#include <tenon/kernel.h>
#include <tenon/tiles.h>

TENON_KERNEL void ranks_and_barriers(uint32_t* slots, uint32_t cluster_size) {
  const uint32_t rank = tenon_block_rank_in_cluster();
  uint32_t* cluster = slots + 128 * (tenon_ctaid_x() - rank) + tenon_tid_x();
  cluster[128 * rank] = 1000 * rank + tenon_tid_x();
  tenon_cluster_sync();
  const uint32_t value = cluster[(rank + 1) % cluster_size * 128];
  tenon_cluster_arrive();
  tenon_cluster_wait();
  cluster[128 * rank] = value;
}

TENON_KERNEL void ring_exchange(uint32_t* out) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t word = tenon_dynamic_shared(16) + 4 * thread;
  const uint32_t next = (tenon_cluster_group_block_rank() + 1) % tenon_cluster_group_num_blocks();
  tenon_cluster_group_sync();
  tenon_st_peer_u32(tenon_map_shared_rank(word, next), 1000 * tenon_ctaid_x() + thread);
  tenon_cluster_group_sync();
  out[128 * tenon_ctaid_x() + thread] = tenon_ld_shared_u32(word);
}

TENON_KERNEL void work_loop(uint32_t* counts, void* state, uint32_t pieces) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  int32_t piece = tenon_work_first(loop, state, pieces);
  while (piece >= 0) {
    tenon_red_global_add_u32(counts + piece, 1);
    piece = tenon_work_next(loop);
  }
}

TENON_KERNEL void tma_multicast_load(const tenon_tensor_map* map, uint32_t* out) {
  const uint64_t layout = tenon_tile_layout(4, 32, 4, 0);
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const tenon_shared_t mbarrier = tile + tenon_tile_bytes(layout);
  tenon_mbarrier_init_if(tenon_tid_x() == 0, mbarrier, 1);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
  if (tenon_tid_x() == 0) {
    tenon_load_tile_multicast(tile, layout, map, 0, tenon_ctaid_x() / 2 * 4, mbarrier, 2,
                              tenon_block_rank_in_cluster(), tenon_multicast_mask_x(2, 0));
    tenon_tile_arrive(mbarrier);
  }
  tenon_tile_wait_mbarrier(mbarrier, 0);
  out[128 * tenon_ctaid_x() + tenon_tid_x()] = tenon_ld_shared_u32(tile + 4 * tenon_tid_x());
  tenon_cluster_sync();
}

TENON_KERNEL void gather_rows(const uint16_t* matrix, int64_t rows, int64_t columns, int64_t pitch,
                              const int32_t* indices, int64_t count, uint16_t* out, int64_t width) {
  const uint64_t layout = tenon_tile_layout(32, 64, 2, 128);
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const uint32_t thread = tenon_tid_x();
  const int64_t top = 32 * (int64_t)tenon_ctaid_x();
  const int64_t left = 64 * (int64_t)tenon_ctaid_y();
  tenon_gather_tile_i32(tile, layout, matrix, rows, columns, pitch, indices + top, count - top,
                        left, thread, 128);
  tenon_tile_wait(0, 128);
  tenon_store_tile(tile, layout, out, count, width, 2 * width, top, left, thread, 128);
}
