#include "tests/conformance/kernels/peer_memory.h"

#include "tests/conformance/kernels/support.h"

// In the order of kPeerFormBytes.
#define NARROW_FORMS(X) X(0, u8, uint8_t) X(1, u16, uint16_t)
#define SCALAR_FORMS(X) X(2, u32, uint32_t) X(3, u64, uint64_t) X(4, f32, float) X(5, f64, double)
#define VECTOR_FORMS(X)  \
  X(6, v2_u32, uint32_t) \
  X(7, v4_u32, uint32_t) \
  X(8, v2_u64, uint64_t) X(9, v2_f32, float) X(10, v4_f32, float) X(11, v2_f64, double)

namespace {

template <class T>
TENON_INLINE T* Cell(char* cells, uint32_t form) {
  return reinterpret_cast<T*>(cells + 16 * form);
}

TENON_INLINE void LoadForms(char* to, tenon_peer_t from) {
#define SCALAR(i, form, T) *Cell<T>(to, i) = tenon_ld_peer_##form(from + 16 * (i));
#define VECTOR(i, form, T) tenon_ld_peer_##form(Cell<T>(to, i), from + 16 * (i));
  NARROW_FORMS(SCALAR) SCALAR_FORMS(SCALAR) VECTOR_FORMS(VECTOR)
#undef SCALAR
#undef VECTOR
}

TENON_INLINE void StoreForms(bool calls, tenon_peer_t to, char* from) {
#define SCALAR(i, form, T) tenon_st_peer_##form##_if(calls, to + 16 * (i), *Cell<T>(from, i));
#define VECTOR(i, form, T) \
  if (calls) tenon_st_peer_##form(to + 16 * (i), Cell<T>(from, i));
  NARROW_FORMS(SCALAR) SCALAR_FORMS(SCALAR) VECTOR_FORMS(VECTOR)
#undef SCALAR
#undef VECTOR
}

TENON_INLINE void StoreFormsAsync(bool calls, tenon_peer_t to, char* from, tenon_peer_t mbarrier) {
#define SCALAR(i, form, T) \
  tenon_st_async_##form##_if(calls, to + 16 * (i), *Cell<T>(from, i), mbarrier);
#define VECTOR(i, form, T) \
  if (calls) tenon_st_async_##form(to + 16 * (i), Cell<T>(from, i), mbarrier);
  SCALAR_FORMS(SCALAR) VECTOR_FORMS(VECTOR)
#undef SCALAR
#undef VECTOR
}

}  // namespace

// Each block starts with its part of `memories` in shared memory, and leaves that there at the end.
// Rank `source` moves `cells` to or from rank `target`, or copies its own memory there.
TENON_KERNEL void peer_access(char* memories, char* cells, PeerAccess access, uint32_t source,
                              uint32_t target, uint32_t async_bytes) {
  const tenon_shared_t base = tenon_dynamic_shared(16), mbarrier = base + kPeerBytes;
  const uint32_t rank = tenon_cluster_ctarank();
  const bool leads = tenon_tid_x() == 0;
  char* memory = memories + rank * kPeerBytes;
  FillShared(base, memory, kPeerBytes);
  tenon_mbarrier_init_if(leads, mbarrier, 1);
  if (access == PeerAccess::kBulkCopy) tenon_fence_proxy_async_shared();
  tenon_cluster_sync();

  const bool calls = leads && rank == source;
  const tenon_peer_t theirs = tenon_map_shared_rank(base, target);
  if (access == PeerAccess::kLoad) {
    if (calls) LoadForms(cells, theirs);
  } else if (access == PeerAccess::kStore) {
    StoreForms(calls, theirs, cells);
  } else if (access == PeerAccess::kStoreAsync) {
    StoreFormsAsync(calls, theirs, cells, theirs + kPeerBytes);
  } else {
    tenon_cp_async_bulk_shared_to_peer_if(calls, theirs + 16, base + 32, async_bytes,
                                          theirs + kPeerBytes);
  }
  if (rank == target && async_bytes != 0) {
    tenon_mbarrier_arrive_expect_tx_if(leads, mbarrier, async_bytes);
    tenon_mbarrier_wait_parity_cluster(mbarrier, 0);
  }
  tenon_cluster_sync();
  DumpShared(memory, base, kPeerBytes);
}
