// The same pieces of work under several schedules.
#include "tenon/atomics.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

struct alignas(16) Quad {
  float values[4];
};

// A block of 256 threads adds 1 to `rows` x 256 quads, each in a chain of `steps[piece]` sums.
TENON_INLINE void RunPiece(Quad* data, const uint32_t* steps, uint32_t rows, uint32_t piece) {
  const uint32_t count = steps[piece];
  const float part = 1.0F / static_cast<float>(count);
  Quad* quad = data + uint64_t{piece} * rows * 256 + tenon_tid_x();
  for (uint32_t row = 0; row < rows; ++row, quad += 256) {
    Quad sum = *quad;
    for (uint32_t step = 0; step < count; ++step) {
      for (float& value : sum.values) value += part;
    }
    *quad = sum;
  }
}

TENON_KERNEL void work_loop(Quad* data, const uint32_t* steps, uint32_t rows, uint32_t pieces,
                            void* state) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  for (int32_t piece = tenon_work_first(loop, state, pieces); piece >= 0;
       piece = tenon_work_next(loop)) {
    RunPiece(data, steps, rows, piece);
  }
}

// One more warp schedules.
TENON_KERNEL void scheduler_warp(Quad* data, const uint32_t* steps, uint32_t rows, uint32_t pieces,
                                 void* state) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  tenon_work_init_if(tenon_tid_x() == 256, loop, state, pieces, 256, 1);
  tenon_sync_threads();
  if (tenon_tid_x() >= 256) return tenon_work_schedule_if(tenon_tid_x() == 256, loop);
  int32_t piece;
  for (uint32_t round = 0; (piece = tenon_work_take(loop, round)) >= 0; ++round) {
    RunPiece(data, steps, rows, piece);
  }
}

// The grid has a block for each piece.
TENON_KERNEL void requests(Quad* data, const uint32_t* steps, uint32_t rows, uint32_t /*pieces*/,
                           void* state) {
  const tenon_shared_t slot = tenon_dynamic_shared(16), mbarrier = slot + TENON_CLC_SLOT_BYTES;
  const bool leads = tenon_tid_x() == 0;
  tenon_mbarrier_init_if(leads, mbarrier, 1);
  int32_t piece = tenon_clc_begin(slot, 1, state);
  for (uint32_t parity = 0; piece >= 0; parity ^= 1) {
    tenon_mbarrier_arrive_expect_tx_if(leads, mbarrier, TENON_CLC_RESPONSE_BYTES);
    tenon_clc_try_cancel_if(leads, slot, mbarrier);
    RunPiece(data, steps, rows, piece);
    tenon_mbarrier_wait_parity(mbarrier, parity);
    piece =
        tenon_clc_is_canceled(slot) ? static_cast<int32_t>(tenon_clc_get_first_ctaid_x(slot)) : -1;
    tenon_sync_threads();
  }
  tenon_clc_end(slot);
}

TENON_KERNEL void in_turn(Quad* data, const uint32_t* steps, uint32_t rows, uint32_t pieces,
                          void* /*state*/) {
  for (uint32_t piece = tenon_ctaid_x(); piece < pieces; piece += tenon_nctaid_x()) {
    RunPiece(data, steps, rows, piece);
  }
}

// The usual hand-written queue. The host clears the counter before each launch.
TENON_KERNEL void plain_counter(Quad* data, const uint32_t* steps, uint32_t rows, uint32_t pieces,
                                void* counter) {
  auto* shared = static_cast<uint32_t*>(tenon_shared_pointer(tenon_dynamic_shared(16)));
  for (;;) {
    if (tenon_tid_x() == 0) {
      *shared = tenon_atom_global_add_u32(counter, 1);
    }
    tenon_sync_threads();
    const uint32_t piece = *shared;
    if (piece >= pieces) return;
    RunPiece(data, steps, rows, piece);
    tenon_sync_threads();
  }
}
