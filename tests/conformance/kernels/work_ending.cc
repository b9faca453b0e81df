// Ways to end a launch's work before the last piece, and to learn that all of it is done.
#include "tests/conformance/kernels/work.h"

// These five have the same parameters. Each runs the first `*count` of `most` pieces.

TENON_KERNEL void work_break(uint32_t* counts, void* state, uint32_t most, const uint32_t* count) {
  tenon_griddepcontrol_launch_dependents();
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  Jitter(8, tenon_ctaid_x());
  for (int32_t piece = tenon_work_first(loop, state, most); piece >= 0;
       piece = tenon_work_next(loop)) {
    if (static_cast<uint32_t>(piece) >= *count) break;
    CountPiece(counts, piece);
  }
}

TENON_KERNEL void work_count_on_device(uint32_t* counts, void* state, uint32_t /*most*/,
                                       const uint32_t* count) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  for (int32_t piece = tenon_work_first(loop, state, *count); piece >= 0;
       piece = tenon_work_next(loop)) {
    CountPiece(counts, piece);
  }
}

// It learns of the end from a piece past it, and then has at most two more to take.
TENON_KERNEL void work_limited(uint32_t* counts, void* state, uint32_t most,
                               const uint32_t* count) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  const bool asks = tenon_tid_x() == 0;
  tenon_work_init_if(asks, loop, state, most, tenon_ntid_x(), /*ahead=*/2);
  tenon_cluster_sync();
  tenon_work_request_if(asks, loop);
  for (uint32_t round = 0, surplus = 0;; ++round) {
    tenon_work_request_if(asks, loop);
    const int32_t piece = tenon_work_take(loop, round);
    if (piece < 0) break;
    if (static_cast<uint32_t>(piece) < *count) {
      CountPiece(counts, piece);
    } else {
      tenon_work_limit_if(asks, loop, *count);
      if (++surplus > 2) tenon_trap();
    }
  }
}

// Against the rules, its last cluster never starts the loop. On sm_90 the others cover for it.
TENON_KERNEL void work_skipped(uint32_t* counts, void* state, uint32_t most,
                               const uint32_t* count) {
  if (tenon_clusterid_x() == tenon_nclusterid_x() - 1) return;
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  for (int32_t piece = tenon_work_first(loop, state, most); piece >= 0;
       piece = tenon_work_next(loop)) {
    if (static_cast<uint32_t>(piece) < *count) CountPiece(counts, piece);
  }
}

// Blocks of one thread, on the counter that kernels built with Tenon 0.1.0 keep in the state.
TENON_KERNEL void work_on_own_counter(uint32_t* counts, void* state, uint32_t /*most*/,
                                      const uint32_t* count) {
  for (uint32_t piece;
       (piece = tenon_work_state_take_ticket(state, *count, tenon_nctaid_x())) < *count;) {
    CountPiece(counts, static_cast<int32_t>(piece));
  }
}

// The same for their requests.
TENON_KERNEL void requests_on_own_counter(uint32_t* counts, void* state) {
  for (uint64_t piece;
       (piece = tenon_clc_state_take_ticket(state) % (1ULL << 36)) < tenon_nctaid_x();) {
    CountPiece(counts, static_cast<int32_t>(piece));
  }
  tenon_clc_state_leave(state, tenon_nctaid_x());
}

// Each block returns after its first piece, without tenon_clc_end.
TENON_KERNEL void requests_never_ended(uint32_t* counts, void* state) {
  const int32_t piece = tenon_clc_begin(tenon_dynamic_shared(16), 1, state);
  if (piece >= 0) CountPiece(counts, piece);
}

// One warp in each block. The one that finishes the last piece adds up what the pieces wrote.
TENON_KERNEL void work_sum(uint32_t* parts, uint32_t* counter, uint32_t* total, void* state,
                           uint32_t pieces) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  const uint32_t lane = tenon_laneid();
  uint32_t done = 0;
  for (int32_t piece = tenon_work_first(loop, state, pieces); piece >= 0;
       piece = tenon_work_next(loop), ++done) {
    if (lane == piece % 32U) parts[piece] = piece + 1;
  }
  if (!tenon_warp_arrive_pieces(counter, done, pieces)) return;
  for (uint32_t i = lane; i < pieces; i += 32) tenon_red_global_add_u32(total, parts[i]);
}

TENON_KERNEL void work_cooperative(uint32_t* counts, void* state, uint32_t pieces,
                                   uint32_t* blocks) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  for (int32_t piece = tenon_work_first(loop, state, pieces); piece >= 0;
       piece = tenon_work_next(loop)) {
    CountPiece(counts, piece);
  }
  tenon_red_global_add_u32(blocks, 1);
}
