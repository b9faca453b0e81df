#include "tenon/atomics.h"
#include "tests/conformance/kernels/cluster_values.h"
#include "tests/conformance/kernels/support.h"

namespace {

TENON_INLINE uint32_t NextRank() {
  return (tenon_cluster_ctarank() + 1) % tenon_cluster_nctarank();
}

TENON_INLINE void DelayRank(uint32_t rank) {
  if (tenon_cluster_ctarank() == rank) Delay(100);
}

}  // namespace

TENON_KERNEL void cluster_values(uint32_t* out) {
  WriteClusterValues(ClusterValuesRow(out), tenon::this_cluster(),
                     static_cast<uint32_t*>(tenon_shared_pointer(tenon_dynamic_shared(16))));
}

TENON_KERNEL void ring_exchange(uint32_t* out) {
  const uint32_t thread = tenon_tid_x(), block = tenon_ctaid_x();
  const tenon_shared_t word = tenon_dynamic_shared(16) + 4 * thread;
  tenon_cluster_sync();
  tenon_st_peer_u32(tenon_map_shared_rank(word, NextRank()), 1000 * block + thread);
  tenon_cluster_sync();
  out[128 * block + thread] = tenon_ld_shared_u32(word);
}

// Odd and even lanes reach the barrier in different calls, and the odd ones late.
TENON_KERNEL void divergent_cluster_barrier(uint32_t* out) {
  const auto cluster = tenon::this_cluster();
  const tenon_shared_t base = tenon_dynamic_shared(16);
  const uint32_t thread = tenon_tid_x();
  const tenon_peer_t neighbour = cluster.map_shared_rank(base + 4 * (thread ^ 1), NextRank());
  uint32_t* mine = out + 2 * cluster.thread_rank();
  if (thread % 2 == 0) {
    tenon_st_shared_u32(base + 4 * thread, cluster.thread_rank());
    cluster.sync();
    mine[0] = tenon_ld_peer_u32(neighbour);
  } else {
    Delay(40);
    tenon_st_shared_u32(base + 4 * thread, cluster.thread_rank());
    auto token = cluster.barrier_arrive();
    tenon_nanosleep(100);
    cluster.barrier_wait(static_cast<decltype(token)&&>(token));
    mine[0] = tenon_ld_peer_u32(neighbour);
  }
  mine[1] = cluster.query_shared_rank(neighbour);
  tenon_cluster_group_barrier_arrive_relaxed();
  cluster.barrier_wait();
}

// One warp a block writes to the next rank and reads the answer back, between two barriers.
TENON_KERNEL void peer_alive(uint32_t* out, uint32_t late_at_entry, uint32_t late_to_read,
                             uint32_t skipped_barrier) {
  const tenon_shared_t word = tenon_dynamic_shared(16) + 4 * tenon_tid_x();
  const tenon_peer_t theirs = tenon_map_shared_rank(word, NextRank());
  DelayRank(late_at_entry);
  tenon_st_shared_u32(word, 1000 * tenon_cluster_ctarank());
  if (skipped_barrier != 1) tenon_cluster_sync();
  tenon_red_peer_add_u32(theirs, tenon_tid_x());
  tenon_cluster_sync();
  DelayRank(late_to_read);
  out[tenon_cluster_group_thread_rank()] = tenon_ld_peer_u32(theirs);
  if (skipped_barrier != 2) tenon_cluster_sync();
}

TENON_KERNEL void peer_address_as_local(uint32_t* out) {
  const tenon_peer_t theirs = tenon_map_shared_rank(tenon_dynamic_shared(16), 1);
  tenon_cluster_sync();
  *out = tenon_ld_shared_u32(static_cast<tenon_shared_t>(theirs));
  tenon_cluster_sync();
}
