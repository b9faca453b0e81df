#include "tests/conformance/kernels/atomic.h"

#include "tenon/atomics.h"
#include "tests/conformance/kernels/support.h"

namespace {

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

}  // namespace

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
