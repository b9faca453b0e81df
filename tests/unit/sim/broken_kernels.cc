// Kernels that are correct when `broken` is 0, and break one rule otherwise. Each runs as clusters
// of two blocks of 128 threads. `map` has boxes of 8 x 64 16-bit elements, over `data`.
#include "tenon/kernel.h"
#include "tenon/tenon.h"
#include "tenon/wgmma.h"

#define TWIN(name)                                                    \
  TENON_KERNEL void name([[maybe_unused]] const tenon_tensor_map map, \
                         [[maybe_unused]] uint32_t* data, uint32_t broken)

namespace {

constexpr uint32_t kBoxBytes = 1024;
constexpr uint32_t kSharedBytes = 16384;

bool Leader() { return tenon_tid_x() == 0; }
tenon_shared_t Tile() { return tenon_dynamic_shared(1024); }
uint32_t* TilePointer() { return static_cast<uint32_t*>(tenon_shared_pointer(Tile())); }
tenon_shared_t Barrier() { return Tile() + kSharedBytes - 8; }
tenon_peer_t PeerBarrier() {
  return tenon_map_shared_rank(Barrier(), tenon_block_rank_in_cluster() ^ 1);
}

void InitBarrier(uint32_t arrivals) {
  tenon_mbarrier_init_if(Leader(), Barrier(), arrivals);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
}

void LoadBoxes(const tenon_tensor_map& map, uint32_t boxes, uint32_t expected_bytes) {
  if (!Leader()) return;
  tenon_mbarrier_arrive_expect_tx(Barrier(), expected_bytes);
  for (uint32_t i = 0; i < boxes; ++i) {
    tenon_cp_async_bulk_tensor_2d_load(Tile() + i * kBoxBytes, &map, 0, 0, Barrier());
  }
}

void StartStore(const tenon_tensor_map& map) {
  tenon_cp_async_bulk_tensor_2d_store_if(Leader(), &map, 0, 0, Tile());
  tenon_cp_async_bulk_commit_group();
}

void Store(const tenon_tensor_map& map) {
  tenon_sync_threads();
  StartStore(map);
  tenon_cp_async_bulk_wait_group(0);
}

void ClearTiles() {
  for (uint32_t i = tenon_tid_x(); i < 2048; i += 128) tenon_st_shared_u32(Tile() + 4 * i, 0);
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();
}

void StartMultiply(float* d) {
  const uint64_t tile = tenon_wgmma_descriptor_k_major(Tile(), 128);
  tenon_wgmma_fence_f32(d, 4);
  tenon_wgmma_mma_async_m64n8k16_f32_bf16_bf16_ss(d, tile, tile, 1, 0);
  tenon_wgmma_commit_group();
}

}  // namespace

TWIN(lost_arrival) {
  InitBarrier(128);
  if (!broken || tenon_tid_x() != 5) tenon_mbarrier_arrive(Barrier());
  tenon_mbarrier_wait_parity(Barrier(), 0);
}

TWIN(polls_wrong_phase) {
  InitBarrier(1);
  tenon_mbarrier_arrive_if(Leader(), Barrier());
  tenon_sync_threads();
  while (!tenon_mbarrier_try_wait_parity(Barrier(), broken)) {
  }
}

TWIN(split_barrier) { tenon_bar_sync(broken && tenon_tid_x() >= 96 ? 2 : 1, 128); }

TWIN(divergent_warp) {
  if (!broken || !Leader()) tenon_bar_warp_sync(~0U);
  tenon_sync_threads();
}

TWIN(skips_cluster_barrier) {
  InitBarrier(128);
  if (broken && tenon_block_rank_in_cluster() == 1) tenon_mbarrier_wait_parity(Barrier(), 0);
  tenon_cluster_sync();
}

TWIN(lowers_registers_upwards) {
  tenon_setmaxnreg_dec(40);
  if (broken) tenon_setmaxnreg_dec(48);
}

TWIN(expects_too_much) {
  InitBarrier(1);
  LoadBoxes(map, 1, kBoxBytes << broken);
  tenon_mbarrier_wait_parity(Barrier(), 0);
}

TWIN(expects_one_of_two_boxes) {
  InitBarrier(1);
  LoadBoxes(map, 2, 2 * kBoxBytes >> broken);
  tenon_mbarrier_wait_parity(Barrier(), 0);
}

TWIN(reads_before_load) {
  InitBarrier(1);
  LoadBoxes(map, 1, kBoxBytes);
  tenon_sync_threads();
  if (broken) tenon_ld_shared_u32(Tile() + 64);
  tenon_mbarrier_wait_parity(Barrier(), 0);
  tenon_ld_shared_u32(Tile() + 64);
}

TWIN(reads_before_copy) {
  const tenon_shared_t mine = Tile() + 16 * tenon_tid_x();
  tenon_cp_async_cg_16(mine, data);
  if (!broken) tenon_cp_async_commit_group();
  tenon_cp_async_wait_group(0);
  tenon_ld_shared_u32(mine);
}

TWIN(overwrites_store_source) {
  StartStore(map);
  tenon_cp_async_bulk_wait_group_read(broken);
  tenon_st_shared_u32_if(Leader(), Tile(), 1);
}

TWIN(overwrites_store_source_directly) {
  StartStore(map);
  if (broken && Leader()) TilePointer()[3] = 1;
  tenon_cp_async_bulk_wait_group(0);
}

TWIN(overwrites_load_destination_directly) {
  InitBarrier(1);
  LoadBoxes(map, 1, kBoxBytes);
  if (broken && Leader()) TilePointer()[3] = 1;
  tenon_mbarrier_wait_parity(Barrier(), 0);
}

TWIN(refills_wgmma_tile) {
  InitBarrier(1);
  ClearTiles();
  float d[4] = {};
  StartMultiply(d);
  tenon_wgmma_wait_group_f32(d, 4, broken);
  LoadBoxes(map, 1, kBoxBytes);
  tenon_mbarrier_wait_parity(Barrier(), 0);
}

TWIN(exits_under_store) {
  StartStore(map);
  if (!broken) tenon_cp_async_bulk_wait_group_read(0);
}

TWIN(stores_unfenced) {
  tenon_st_shared_u32(Tile() + 4 * tenon_tid_x(), 1);
  if (!broken) tenon_fence_proxy_async_shared();
  Store(map);
}

TWIN(stores_unfenced_directly) {
  TilePointer()[tenon_tid_x()] = 1;
  if (!broken) tenon_fence_proxy_async_shared();
  Store(map);
}

TWIN(fences_before_barrier_in_one_thread) {
  tenon_st_shared_u32(Tile() + 4 * tenon_tid_x(), 1);
  if (!broken) tenon_sync_threads();
  if (Leader()) tenon_fence_proxy_async_shared();
  Store(map);
}

TWIN(multiplies_unfenced_copy) {
  InitBarrier(128);
  ClearTiles();
  tenon_cp_async_cg_16(Tile() + 16 * tenon_tid_x(), data);
  tenon_cp_async_mbarrier_arrive_noinc(Barrier());
  tenon_mbarrier_wait_parity(Barrier(), 0);
  if (!broken) tenon_fence_proxy_async_shared();
  float d[4] = {};
  StartMultiply(d);
  tenon_wgmma_wait_group_f32(d, 4, 0);
}

TWIN(loads_over_unfenced_write) {
  InitBarrier(1);
  tenon_st_shared_u32(Tile() + 4 * tenon_tid_x(), 1);
  if (!broken) tenon_fence_proxy_async_shared();
  tenon_sync_threads();
  LoadBoxes(map, 1, kBoxBytes);
  tenon_mbarrier_wait_parity(Barrier(), 0);
}

TWIN(peer_not_started) {
  tenon_mbarrier_init_if(Leader(), Barrier(), 1);
  if (!broken) tenon_cluster_sync();
  tenon_mbarrier_arrive_cluster_peer_if(Leader(), PeerBarrier());
  tenon_cluster_sync();
}

TWIN(peer_exited) {
  InitBarrier(1);
  tenon_mbarrier_arrive_cluster_peer_if(Leader(), PeerBarrier());
  if (!broken) tenon_mbarrier_wait_parity_cluster(Barrier(), 0);
}

TWIN(peer_address_as_local) {
  const uint32_t rank = broken ? 1 : tenon_block_rank_in_cluster();
  tenon_ld_shared_u32(static_cast<tenon_shared_t>(tenon_map_shared_rank(Tile(), rank)));
}

TWIN(rank_out_of_range) { tenon_map_shared_rank(Tile(), 1 + broken); }
TWIN(shared_overrun) { tenon_ld_shared_u32(Tile() + kSharedBytes - 4 + 4 * broken); }
TWIN(shared_misaligned) { tenon_ld_shared_u64(Tile() + 4 * broken); }

TWIN(global_overrun) {
  if (Leader()) tenon_cp_async_cg_16(Tile(), data + kBoxBytes / 4 - 4 + 4 * broken);
}

TWIN(global_misaligned) {
  if (Leader()) tenon_cp_async_cg_16(Tile(), data + broken);
}

TWIN(box_misaligned) {
  tenon_cp_async_bulk_tensor_2d_store_if(Leader(), &map, broken, 0, Tile());
  tenon_cp_async_bulk_commit_group();
  tenon_cp_async_bulk_wait_group(0);
}

TWIN(converts_accumulator_early) {
  ClearTiles();
  float d[4] = {};
  StartMultiply(d);
  tenon_wgmma_wait_group_f32(d, 4, broken);
  tenon_cvt_rn_bf16_f32(d[2]);
}

TWIN(scales_accumulator_early) {
  ClearTiles();
  float d[4] = {};
  StartMultiply(d);
  if (broken) d[1] *= 3;
  tenon_wgmma_wait_group_f32(d, 4, 0);
}

TWIN(sets_accumulator_early) {
  ClearTiles();
  float d[4] = {};
  StartMultiply(d);
  if (broken) d[3] = 0;
  tenon_wgmma_wait_group_f32(d, 4, 0);
}

TWIN(never_waits_for_wgmma) {
  ClearTiles();
  float d[4] = {};
  StartMultiply(d);
  if (!broken) tenon_wgmma_wait_group_f32(d, 4, 0);
}

TWIN(mbarrier_not_initialised) {
  if (!broken) InitBarrier(128);
  tenon_mbarrier_arrive(Barrier());
}

TWIN(illegal_immediate) { tenon_setmaxnreg_dec(40 + broken); }

TWIN(traps) {
  if (broken) tenon_trap();
}
