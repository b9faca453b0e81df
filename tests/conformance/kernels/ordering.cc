#include "tenon/bulk.h"
#include "tenon/memory.h"
#include "tenon/sync.h"
#include "tests/conformance/kernels/support.h"

// Each scope has two kinds: ordered accesses, then relaxed ones beside a fence.
#define EACH_SCOPE(X) X(0, cta) X(2, cluster) X(4, gpu) X(6, sys)

TENON_KERNEL void one_way_messages(uint32_t* data, uint32_t* flag, uint32_t* out, uint32_t kind) {
  if (tenon_laneid() != 0) return;
  for (uint32_t turn = tenon_ctaid_x() + tenon_tid_x() / 32; turn < 64; turn += 2) {
#define TAKE_TURN(first, scope)                                   \
  if (kind == (first)) {                                          \
    while (tenon_ld_acquire_##scope##_global_u32(flag) != turn) { \
    }                                                             \
    out[turn] = tenon_ld_global_ca_u32(data);                     \
    *data = turn + 1;                                             \
    tenon_st_release_##scope##_global_u32(flag, turn + 1);        \
  } else if (kind == (first) + 1) {                               \
    while (tenon_ld_relaxed_##scope##_global_u32(flag) != turn) { \
    }                                                             \
    tenon_fence_acquire_##scope();                                \
    out[turn] = tenon_ld_global_ca_u32(data);                     \
    *data = turn + 1;                                             \
    tenon_fence_proxy_alias();                                    \
    tenon_fence_release_##scope();                                \
    tenon_st_relaxed_##scope##_global_u32(flag, turn + 1);        \
  }
    EACH_SCOPE(TAKE_TURN)
  }
}

TENON_KERNEL void restricted_fences(uint32_t* out) {
  const tenon_shared_t words = tenon_dynamic_shared(16);
  const uint32_t thread = tenon_tid_x();
  const uint32_t rank = tenon_cluster_ctarank();
  tenon_cluster_sync();
  if (rank == 0) Delay(20);
  tenon_st_shared_u32(words + 4 * thread, 1000 * rank + thread);
  tenon_fence_release_sync_restrict();
  tenon_cluster_arrive_relaxed();
  tenon_cluster_wait();
  tenon_fence_acquire_sync_restrict();
  const uint32_t theirs = tenon_ld_peer_u32(tenon_map_shared_rank(words + 4 * thread, 1 - rank));
  tenon_st_shared_u32(words + 256 + 4 * thread, theirs);
  tenon_fence_proxy_async_release_sync_restrict();
  tenon_cluster_sync();
  tenon_fence_proxy_async_acquire_sync_restrict();
  tenon_cp_async_bulk_store_if(thread == 0, out + 64 * rank, words + 256, 256);
  tenon_cp_async_bulk_commit_group();
  tenon_cp_async_bulk_wait_group(0);
}

TENON_KERNEL void divergent_barriers(uint32_t* out) {
  const tenon_shared_t words = tenon_dynamic_shared(16);
  const uint32_t thread = tenon_tid_x();
  if (thread >= 64) tenon_exit();
  if (thread < 32) {
    Delay(20);
    tenon_st_shared_u32(words + 4 * thread, 100 + thread);
    tenon_barrier_arrive(1, 64);
  } else if (thread % 2 == 0) {
    tenon_barrier_sync(1, 64);
    out[thread] = tenon_ld_shared_u32(words + 4 * (thread - 32));
  } else {
    Delay(4);
    tenon_barrier_sync(1, 64);
    out[thread] = 2 * tenon_ld_shared_u32(words + 4 * (thread - 32));
  }
  tenon_sync_threads();
  if (thread < 32) out[thread] = out[thread + 32] + tenon_is_explicit_cluster();
}

TENON_KERNEL void map_slot_edited(tenon_tensor_map* slot, const uint32_t* tensors, uint32_t* out,
                                  uint32_t rounds, uint32_t protect) {
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const tenon_shared_t copy = tile + 128;
  const tenon_shared_t mbarrier = tile + 256;
  const bool leader = tenon_tid_x() == 0;
  FillShared(copy, slot, sizeof *slot);
  InitMbarrier(mbarrier, 1);
  for (uint32_t round = 0; round < rounds; ++round) {
    const uint32_t* tensor = tensors + round % 2 * 32;
    if (round / 2 % 2 == 0) {
      tenon_tensormap_replace_global_address_global_if(leader, slot, tensor);
      tenon_fence_proxy_tensormap_release_gpu_if(leader);
    } else {
      tenon_tensormap_replace_global_address_shared_if(leader, copy, tensor);
      tenon_bar_warp_sync(~0U);
      tenon_tensormap_cp_fenceproxy_gpu(slot, copy);
    }
    if (leader) {
      tenon_fence_proxy_tensormap_acquire_gpu_if(protect, slot);
      tenon_mbarrier_arrive_expect_tx(mbarrier, 128);
      tenon_cp_async_bulk_tensor_1d_load(tile, slot, 0, mbarrier);
      tenon_mbarrier_wait_parity(mbarrier, round % 2);
      out[round] = tenon_ld_shared_u32(tile + round % 32 * 4);
      tenon_fence_proxy_async_shared();
    }
    tenon_bar_warp_sync(~0U);
  }
}
