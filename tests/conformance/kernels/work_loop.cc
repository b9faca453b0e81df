#include "tests/conformance/kernels/work.h"

TENON_KERNEL void work_loop(uint32_t* counts, void* state, uint32_t pieces) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  for (int32_t piece = tenon_work_first(loop, state, pieces); piece >= 0;
       piece = tenon_work_next(loop)) {
    tenon_red_global_add_u32(counts + piece, 1);
  }
}

// The next three count each block of a cluster apart, and let a programmatic launch overlap them.

TENON_KERNEL void work_simple(uint32_t* counts, void* state, uint32_t pieces, uint32_t delay,
                              uint32_t /*ahead*/) {
  tenon_griddepcontrol_launch_dependents();
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  Jitter(delay, tenon_ctaid_x());
  for (int32_t piece = tenon_work_first(loop, state, pieces); piece >= 0;
       piece = tenon_work_next(loop)) {
    Jitter(delay, piece);
    CountPiece(counts, piece);
  }
  if (tenon_work_next(loop) >= 0) tenon_trap();
}

// Thread 0 reads too, and asks `ahead` - 1 rounds early.
TENON_KERNEL void work_requested(uint32_t* counts, void* state, uint32_t pieces, uint32_t delay,
                                 uint32_t ahead) {
  tenon_griddepcontrol_launch_dependents();
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  const bool asks = tenon_tid_x() == 0;
  tenon_work_init_if(asks, loop, state, pieces, tenon_ntid_x(), ahead);
  tenon_cluster_sync();
  for (uint32_t early = 1; early < ahead; ++early) tenon_work_request_if(asks, loop);
  for (uint32_t round = 0;; ++round) {
    Jitter(delay, round + tenon_ctaid_x());
    if (asks) tenon_work_request(loop);
    const int32_t piece = tenon_work_take(loop, round);
    if (piece < 0) break;
    CountPiece(counts, piece);
  }
}

// The first warp only schedules.
TENON_KERNEL void work_scheduled(uint32_t* counts, void* state, uint32_t pieces, uint32_t delay,
                                 uint32_t ahead) {
  tenon_griddepcontrol_launch_dependents();
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  if (tenon_tid_x() == 0) tenon_work_init(loop, state, pieces, tenon_ntid_x() - 32, ahead);
  tenon_cluster_sync();
  if (tenon_tid_x() < 32) return tenon_work_schedule_if(tenon_tid_x() == 0, loop);
  for (uint32_t round = 0;; ++round) {
    Jitter(delay, round + tenon_ctaid_x());
    const int32_t piece = tenon_work_take(loop, round);
    if (piece < 0) break;
    CountPiece(counts, piece);
  }
}
