// Barriers, mbarriers, fences and cp.async.
#include "tests/conformance/kernels/support.h"

// The loads are plain, so the optimiser would merge them across a wait that hid its effect.
template <bool kReadsBefore>
TENON_INLINE void ReadAfterWait(uint32_t* data, uint32_t* out, uint32_t kind, uint32_t protect) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t mbarrier = tenon_dynamic_shared(16);
  InitMbarrier(mbarrier, 32);
  if (thread < 32) {
    Delay(100);
    data[thread] = 2;
    if (kind == 2) tenon_bar_arrive(15, 64);
    if (kind == 3) tenon_cluster_sync();
    if (kind == 4) tenon_cluster_arrive(), tenon_cluster_wait();
    if (kind >= 5) tenon_mbarrier_arrive(mbarrier);
    if (kind > 1) return;  // otherwise the whole block makes one call
  }
  const uint32_t* word = data + thread % 32;
  uint32_t before = 1;
  uint32_t after = 0;
#define AROUND(number, wait)          \
  if (kind == (number)) {             \
    if (kReadsBefore) before = *word; \
    wait;                             \
    after = *word;                    \
  }
  AROUND(0, tenon_sync_threads())
  AROUND(1, tenon_bar_sync(3, 64))
  AROUND(2, tenon_bar_sync(15, 64))
  AROUND(3, tenon_cluster_sync())
  if (kind == 4) tenon_cluster_arrive();
  AROUND(4, tenon_cluster_wait())
  AROUND(5, tenon_mbarrier_wait_parity(mbarrier, 0))
  AROUND(6, tenon_mbarrier_wait_parity_cluster(mbarrier, 0))
  AROUND(7, tenon_mbarrier_test_wait_parity_loop(mbarrier, 0))
  AROUND(8, tenon_mbarrier_test_wait_parity_cluster_loop(mbarrier, 0))
  AROUND(9, while (!tenon_mbarrier_try_wait_parity(mbarrier, 0)){})
  AROUND(10, while (!tenon_mbarrier_test_wait_parity(mbarrier, 0)){})
#undef AROUND
  if (thread < 32) return;
  out[thread - 32] = before;
  out[thread] = protect ? after : before;
}

TENON_KERNEL void read_wait_read(uint32_t* data, uint32_t* out, uint32_t kind, uint32_t protect) {
  ReadAfterWait<true>(data, out, kind, protect);
}

TENON_KERNEL void wait_then_read(uint32_t* data, uint32_t* out, uint32_t kind, uint32_t protect) {
  ReadAfterWait<false>(data, out, kind, protect);
}

TENON_KERNEL void named_barriers(uint32_t* out) {
  const uint32_t thread = tenon_tid_x();
  const uint32_t pair = thread / 64;
  const tenon_shared_t words = tenon_dynamic_shared(16);
  uint32_t value = thread;
  // Each pair of warps makes a different number of rounds, so no pair can be waiting for another.
  for (uint32_t round = 0; round <= pair; ++round) {
    if (thread / 32 % 2 == round % 2) Delay(8);
    tenon_st_shared_u32(words + 4 * thread, value + 1000);
    tenon_bar_sync(1 + pair, 64);
    value = tenon_ld_shared_u32(words + 4 * (thread ^ 32));
    tenon_bar_sync(1 + pair, 64);
  }
  out[thread] = value;
}

TENON_KERNEL void warp_barrier(uint32_t* out) {
  const uint32_t lane = tenon_laneid();
  const tenon_shared_t words = tenon_dynamic_shared(16);
  if (lane % 2 == 1) Delay(20);
  tenon_st_shared_u32(words + 4 * lane, 100 + lane);
  tenon_bar_warp_sync(lane < 8 ? 0xFF : 0xFFFFFF00);
  out[lane] = tenon_ld_shared_u32(words + 4 * (lane ^ 1));
}

TENON_KERNEL void mbarrier_phases(uint32_t* out, uint32_t predicated) {
  const tenon_shared_t mbarrier = tenon_dynamic_shared(16);
  // After each step, the parity of the phase in progress, as each of four queries sees it.
#define STEP(name, ...)                                                   \
  CALL(predicated, mbarrier_##name, mbarrier __VA_OPT__(, ) __VA_ARGS__); \
  *out++ = tenon_mbarrier_test_wait_parity(mbarrier, 0);                  \
  *out++ = !tenon_mbarrier_test_wait_parity_cluster(mbarrier, 1);         \
  *out++ = tenon_mbarrier_try_wait_parity(mbarrier, 0);                   \
  *out++ = !tenon_mbarrier_try_wait_parity_cluster(mbarrier, 1)
  STEP(init, 2);
  STEP(arrive);
  STEP(arrive_cluster);
  STEP(arrive_expect_tx, 32);
  STEP(arrive_expect_tx_cluster, 16);
  STEP(complete_tx, 32);
  STEP(complete_tx, 16);
  STEP(expect_tx, 64);
  STEP(arrive);
  STEP(arrive);
  STEP(complete_tx, 64);
  CALL(predicated, mbarrier_inval, mbarrier);
  STEP(init, 1);
  STEP(arrive);
#undef STEP
}

TENON_KERNEL void mbarrier_peer_arrival(uint32_t* out, uint32_t target, uint32_t form,
                                        uint32_t predicated, uint32_t protect) {
  const uint32_t rank = tenon_cluster_ctarank();
  const tenon_shared_t mbarrier = tenon_dynamic_shared(16);
  const bool first = tenon_tid_x() == 0;
  if (rank == target) Delay(40);
  tenon_mbarrier_init_if(first, mbarrier, 1);
  tenon_fence_mbarrier_init();
  tenon_cluster_arrive_relaxed();
  if (protect) tenon_cluster_wait();
  if (first && rank == (target + 1) % 4) {
    const tenon_peer_t peer = tenon_map_shared_rank(mbarrier, target);
    if (form == 0) CALL(predicated, mbarrier_arrive_cta_peer, peer);
    if (form == 1) CALL(predicated, mbarrier_arrive_cluster_peer, peer);
    if (form == 2) CALL(predicated, mbarrier_arrive_expect_tx_cta_peer, peer, 48);
    if (form == 3) CALL(predicated, mbarrier_arrive_expect_tx_cluster_peer, peer, 48);
  }
  if (!protect) tenon_cluster_wait();
  tenon_cluster_sync();
  if (first && rank == target) {
    if (form >= 2) {
      Delay(20);
      out[4] = tenon_mbarrier_test_wait_parity_cluster(mbarrier, 0);
      tenon_mbarrier_complete_tx(mbarrier, 48);
    }
    tenon_mbarrier_wait_parity_cluster(mbarrier, 0);
  }
  tenon_cluster_sync();
  if (first) out[rank] = tenon_mbarrier_test_wait_parity(mbarrier, 0);
}

TENON_INLINE void Fence(uint32_t kind) {
  if (kind == 0) tenon_fence_acq_rel_cta();
  if (kind == 1) tenon_fence_sc_cta();
  if (kind == 2) tenon_fence_acq_rel_cluster();
  if (kind == 3) tenon_fence_sc_cluster();
  if (kind == 4) tenon_fence_acq_rel_gpu();
  if (kind == 5) tenon_fence_sc_gpu();
  if (kind == 6) tenon_fence_acq_rel_sys();
  if (kind == 7) tenon_fence_sc_sys();
}

TENON_KERNEL void fenced_messages(uint32_t* data, volatile uint32_t* flag, uint32_t* out,
                                  uint32_t kind) {
  const uint32_t side = tenon_ctaid_x() + tenon_tid_x() / 32;
  if (tenon_laneid() != 0) return;
  for (uint32_t turn = side; turn < 64; turn += 2) {
    while (*flag != turn) tenon_nanosleep(20);
    Fence(kind);
    out[turn] = *data;
    *data = turn + 1;
    Fence(kind);
    *flag = turn + 1;
  }
}

TENON_KERNEL void cp_async_sizes(const uint8_t* in, uint8_t* out, uint32_t predicated) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t base = tenon_dynamic_shared(16);
  MarkShared(base, 8 * 512);
  tenon_sync_threads();
  tenon_shared_t slot = base + 16 * thread;
#define COPY(form, bytes)                                                           \
  CALL(predicated, cp_async_##form##_##bytes, slot, in + 16 * thread);              \
  CALL(predicated, cp_async_##form##_##bytes##_zfill, slot + 512, in + 16 * thread, \
       thread % ((bytes) + 1));                                                     \
  slot += 1024
  COPY(ca, 4);
  COPY(ca, 8);
  COPY(ca, 16);
  COPY(cg, 16);
#undef COPY
  tenon_cp_async_wait_all();
  tenon_sync_threads();
  DumpShared(out, base, 8 * 512);
}

TENON_KERNEL void cp_async_groups(const uint32_t* in, uint32_t* out, uint32_t protect) {
  constexpr uint32_t kGroups = 10;
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t slot = tenon_dynamic_shared(16) + 4 * thread;
  for (uint32_t i = 0; i < kGroups; ++i) {
    tenon_st_shared_u32(slot + 128 * i, kMarkerWord);
    tenon_cp_async_ca_4(slot + 128 * i, in + 32 * i + thread);
    tenon_cp_async_commit_group();
  }
  for (uint32_t i = 0; i < kGroups; ++i) {
    if (protect) tenon_cp_async_wait_group(kGroups - 1 - i);
    out[32 * i + thread] = tenon_ld_shared_u32(slot + 128 * i);
  }
  tenon_cp_async_wait_all();
}

TENON_KERNEL void cp_async_mbarrier(const uint32_t* in, uint32_t* out, uint32_t counted,
                                    uint32_t predicated) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t words = tenon_dynamic_shared(16);
  const tenon_shared_t mbarrier = words + 256;
  MarkShared(words, 256);
  InitMbarrier(mbarrier, 64);
  tenon_cp_async_ca_4(words + 4 * thread, in + thread);
  if (counted) {
    CALL(predicated, cp_async_mbarrier_arrive_noinc, mbarrier);
  } else {
    CALL(predicated, cp_async_mbarrier_arrive, mbarrier);
    tenon_mbarrier_arrive(mbarrier);
  }
  tenon_mbarrier_wait_parity(mbarrier, 0);
  out[thread] = tenon_ld_shared_u32(words + 4 * (63 - thread));
}
