#include "tests/conformance/kernels/atomic.h"

#include "tenon/atomics.h"
#include "tests/conformance/kernels/support.h"

// Walks this lane's column of cells, a row for each form.
struct Column {
  template <class T>
  TENON_INLINE T* operand() const {
    return reinterpret_cast<T*>(operands + row * 32 + tenon_laneid());
  }
  TENON_INLINE uint32_t offset() const { return row * kAtomicRowBytes + tenon_laneid() * 16; }
  TENON_INLINE void* global() const { return memory + offset(); }
  TENON_INLINE tenon_shared_t shared() const { return tenon_dynamic_shared(16) + offset(); }
  TENON_INLINE tenon_peer_t peer() const { return tenon_map_shared_rank(shared(), 1); }

  char* memory;
  AtomicCell* operands;
  uint32_t row = 0;
};

// An atom leaves the old value in place of its operand.
#define ATOM(space, operation, type, T)                                                       \
  *at.operand<T>() = tenon_atom_##space##_##operation##_##type(at.space(), *at.operand<T>()); \
  ++at.row;
#define CAS(space, type, T)                                                             \
  *at.operand<T>() =                                                                    \
      tenon_atom_##space##_cas_##type(at.space(), *at.operand<T>(), ~*at.operand<T>()); \
  ++at.row;
#define RED(space, operation, type, T)                                    \
  tenon_red_##space##_##operation##_##type(at.space(), *at.operand<T>()); \
  ++at.row;
#define RED_ASYNC(operation, type, T)                                                        \
  tenon_red_async_##operation##_##type##_if(1, at.peer(), *at.operand<T>(), their_mbarrier); \
  ++at.row;
#define RED_VECTOR(operation, type, T, count)                                     \
  tenon_red_global_##operation##_v##count##_##type(at.global(), at.operand<T>()); \
  ++at.row;
#define ATOM_GLOBAL(...) ATOM(global, __VA_ARGS__)
#define ATOM_SHARED(...) ATOM(shared, __VA_ARGS__)
#define ATOM_PEER(...) ATOM(peer, __VA_ARGS__)
#define CAS_GLOBAL(cas, ...) CAS(global, __VA_ARGS__)
#define CAS_SHARED(cas, ...) CAS(shared, __VA_ARGS__)
#define CAS_PEER(cas, ...) CAS(peer, __VA_ARGS__)
#define RED_GLOBAL(...) RED(global, __VA_ARGS__)
#define RED_SHARED(...) RED(shared, __VA_ARGS__)
#define RED_PEER(...) RED(peer, __VA_ARGS__)

#if __CUDA_ARCH__ >= 900

// `memories` is three parts of `bytes`: global memory, and the shared memory of ranks 0 and 1.
// Rank 0's one warp issues every form of this kind.
TENON_KERNEL void atomic_forms(char* memories, AtomicCell* operands, uint32_t bytes,
                               AtomicKind kind, uint32_t async_bytes) {
  const uint32_t rank = tenon_cluster_ctarank();
  const tenon_shared_t base = tenon_dynamic_shared(16), mbarrier = base + bytes;
  const tenon_peer_t their_mbarrier = tenon_map_shared_rank(mbarrier, 1);
  char* own = memories + (1 + rank) * bytes;
  FillShared(base, own, bytes);
  tenon_mbarrier_init_if(tenon_tid_x() == 0, mbarrier, 1);
  tenon_cluster_sync();
  Column at = {memories, operands};
  if (rank == 1) {
    tenon_mbarrier_arrive_expect_tx_if(tenon_tid_x() == 0, mbarrier, async_bytes);
    tenon_mbarrier_wait_parity_cluster(mbarrier, 0);
  } else {
    // clang-format off
    switch (kind) {
      case AtomicKind::kAtomGlobal: ATOM_FORMS(ATOM_GLOBAL) CAS_FORMS(CAS_GLOBAL) break;
      case AtomicKind::kAtomShared: ATOM_FORMS(ATOM_SHARED) CAS_FORMS(CAS_SHARED) break;
      case AtomicKind::kAtomPeer: ATOM_FORMS(ATOM_PEER) CAS_FORMS(CAS_PEER) break;
      case AtomicKind::kRedGlobal: RED_FORMS(RED_GLOBAL) break;
      case AtomicKind::kRedShared: RED_FORMS(RED_SHARED) break;
      case AtomicKind::kRedPeer: RED_FORMS(RED_PEER) break;
      case AtomicKind::kRedAsync: ASYNC_ATOMIC_FORMS(RED_ASYNC) break;
      case AtomicKind::kRedVector: PAIR_RED_FORMS(RED_GLOBAL) VECTOR_RED_FORMS(RED_VECTOR) break;
    }
    // clang-format on
  }
  tenon_cluster_sync();
  DumpShared(own, base, bytes);
}

// Every warp of the cluster updates the same `rows` of rank 1, each from operands of its own.
TENON_KERNEL void peer_atomic_contention(char* memory, AtomicCell* operands, uint32_t rows) {
  const tenon_shared_t base = tenon_dynamic_shared(16);
  const uint32_t warp = tenon_cluster_group_thread_rank() / 32;
  FillShared(base, memory, rows * kAtomicRowBytes);
  tenon_cluster_sync();
  Column at = {memory, operands + warp * rows * 32};
  if (warp % 2 == 0) {
    RED_FORMS(ATOM_PEER)
  } else {
    RED_FORMS(RED_PEER)
  }
  tenon_cluster_sync();
  if (tenon_cluster_ctarank() == 1) DumpShared(memory, base, rows * kAtomicRowBytes);
}

// Each thread swaps values of its own through rank 1, and adds up what it got less what it gave.
TENON_KERNEL void peer_exchange_contention(uint64_t* wide_balance, uint32_t* narrow_balance) {
  const tenon_shared_t wide = tenon_dynamic_shared(16), narrow = wide + 8;
  const uint32_t thread = tenon_cluster_group_thread_rank();
  tenon_st_shared_u64_if(tenon_tid_x() == 0, wide, 0);
  tenon_st_shared_u32_if(tenon_tid_x() == 0, narrow, 0);
  tenon_cluster_sync();
  const auto swap = [&](uint64_t value) {
    const auto low = static_cast<uint32_t>(value);
    const uint64_t got = tenon_atom_peer_exch_u64(tenon_map_shared_rank(wide, 1), value);
    const uint32_t got_low = tenon_atom_peer_exch_u32(tenon_map_shared_rank(narrow, 1), low);
    tenon_red_global_add_u64(wide_balance, got - value);
    tenon_red_global_add_u32(narrow_balance, got_low - low);
  };
  for (uint64_t i = 1; i <= 4; ++i) swap((4 * thread + i) * 0x100000001);
  tenon_cluster_sync();
  if (thread == 0) swap(0);
  tenon_cluster_sync();
}

#endif  // clusters

#define UPDATE_SCALAR(name, type, T, count)                                        \
  tenon_memory_operation_##name##_if(1, operation, at.global(), *at.operand<T>()); \
  ++at.row;
#define UPDATE_VECTOR(name, type, T, count)                               \
  tenon_memory_operation_##name(operation, at.global(), at.operand<T>()); \
  ++at.row;

// Every warp of the grid updates the same `rows` of memory, each from operands of its own.
TENON_KERNEL void memory_operations(char* memory, AtomicCell* operands, uint32_t rows,
                                    uint32_t operation) {
  Column at = {memory, operands + tenon_ctaid_x() * rows * 32};
  SCALAR_UPDATE_FORMS(UPDATE_SCALAR)
  VECTOR_UPDATE_FORMS(UPDATE_VECTOR)
}
