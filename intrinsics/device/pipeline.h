// A cursor is twice the stage plus the parity of the lap. A stage's mbarriers are full, then empty.
#include "intrinsics/device/composite.h"

TENON_COMPOSITE void tenon_pipeline_init(tenon_shared_t barriers, uint32_t stages, uint32_t commits,
                                         uint32_t releases) {
  for (uint32_t cursor = 0; cursor < 2 * stages; cursor += 2) {
    tenon_mbarrier_init(tenon_pipeline_full_barrier(barriers, cursor), commits);
    tenon_mbarrier_init(tenon_pipeline_empty_barrier(barriers, cursor), releases);
  }
  if (TENON_SM >= 90) tenon_fence_mbarrier_init();
}

TENON_COMPOSITE uint32_t tenon_pipeline_next(uint32_t cursor, uint32_t stages) {
  return cursor + 2 < 2 * stages ? cursor + 2 : ~cursor & 1;
}

TENON_COMPOSITE uint32_t tenon_pipeline_stage(uint32_t cursor) { return cursor >> 1; }

TENON_COMPOSITE tenon_shared_t tenon_pipeline_full_barrier(tenon_shared_t barriers,
                                                           uint32_t cursor) {
  return barriers + tenon_pipeline_stage(cursor) * TENON_PIPELINE_STAGE_BYTES;
}

TENON_COMPOSITE tenon_shared_t tenon_pipeline_empty_barrier(tenon_shared_t barriers,
                                                            uint32_t cursor) {
  return tenon_pipeline_full_barrier(barriers, cursor) + 8;
}

TENON_COMPOSITE void tenon_pipeline_acquire(tenon_shared_t barriers, uint32_t cursor) {
  // It waits for the lap before, which on the first lap counts as complete.
  tenon_mbarrier_wait_parity(tenon_pipeline_empty_barrier(barriers, cursor), ~cursor & 1);
}

TENON_COMPOSITE void tenon_pipeline_commit(tenon_shared_t barriers, uint32_t cursor) {
  tenon_mbarrier_arrive(tenon_pipeline_full_barrier(barriers, cursor));
}

TENON_COMPOSITE void tenon_pipeline_commit_tx(tenon_shared_t barriers, uint32_t cursor,
                                              uint32_t bytes) {
  tenon_mbarrier_arrive_expect_tx(tenon_pipeline_full_barrier(barriers, cursor), bytes);
}

TENON_COMPOSITE void tenon_pipeline_wait(tenon_shared_t barriers, uint32_t cursor) {
  tenon_mbarrier_wait_parity(tenon_pipeline_full_barrier(barriers, cursor), cursor & 1);
}

TENON_COMPOSITE void tenon_pipeline_release(tenon_shared_t barriers, uint32_t cursor) {
  if (TENON_SM >= 90) tenon_fence_proxy_async_shared();
  tenon_pipeline_release_unfenced(barriers, cursor);
}

TENON_COMPOSITE void tenon_pipeline_release_peer(tenon_shared_t barriers, uint32_t cursor,
                                                 uint32_t rank) {
  tenon_fence_proxy_async_shared();
  tenon_pipeline_release_peer_unfenced(barriers, cursor, rank);
}

TENON_COMPOSITE void tenon_pipeline_release_unfenced(tenon_shared_t barriers, uint32_t cursor) {
  tenon_mbarrier_arrive(tenon_pipeline_empty_barrier(barriers, cursor));
}

TENON_COMPOSITE void tenon_pipeline_release_peer_unfenced(tenon_shared_t barriers, uint32_t cursor,
                                                          uint32_t rank) {
  // Block scope is enough, since a release publishes no data. Cluster scope costs a full fence.
  tenon_mbarrier_arrive_cta_peer(
      tenon_map_shared_rank(tenon_pipeline_empty_barrier(barriers, cursor), rank));
}

TENON_COMPOSITE void tenon_pipeline_drain(tenon_shared_t barriers, uint32_t cursor,
                                          uint32_t stages) {
  for (uint32_t i = 0; i < stages; ++i) {
    tenon_pipeline_acquire(barriers, cursor);
    cursor = tenon_pipeline_next(cursor, stages);
  }
}

TENON_COMPOSITE int32_t tenon_pipeline_try_acquire(tenon_shared_t barriers, uint32_t cursor) {
  return tenon_mbarrier_test_wait_parity(tenon_pipeline_empty_barrier(barriers, cursor),
                                         ~cursor & 1);
}
