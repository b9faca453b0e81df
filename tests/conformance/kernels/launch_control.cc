#include "tests/conformance/kernels/launch_control.h"

#include "tests/conformance/kernels/work.h"

namespace {

constexpr uint32_t kMaxSlots = 3;

TENON_INLINE void CountAnswer(uint32_t* counts, uint32_t x, uint32_t y, uint32_t z) {
  CountBlock(counts, x + tenon_cluster_ctaid_x(), y + tenon_cluster_ctaid_y(),
             z + tenon_cluster_ctaid_z());
}

TENON_INLINE void CountFirst(uint32_t* counts, int32_t piece) {
  CountAnswer(counts, tenon_clc_piece_ctaid_x(piece), tenon_clc_piece_ctaid_y(piece),
              tenon_clc_piece_ctaid_z(piece));
}

}  // namespace

TENON_KERNEL void launch_control_loop(uint32_t* counts, void* state) {
  const tenon_shared_t slot = tenon_dynamic_shared(16);
  const tenon_shared_t mbarrier = slot + TENON_CLC_SLOT_BYTES;
  const bool leads = tenon_tid_x() == 0;
  tenon_mbarrier_init_if(leads, mbarrier, 1);
  const int32_t first = tenon_clc_begin(slot, 1, state);
  uint32_t x = tenon_clc_piece_ctaid_x(first), y = tenon_clc_piece_ctaid_y(first);
  bool has_work = first >= 0;
  for (uint32_t parity = 0; has_work; parity ^= 1) {
    tenon_mbarrier_arrive_expect_tx_if(leads, mbarrier, TENON_CLC_RESPONSE_BYTES);
    tenon_clc_try_cancel_if(leads, slot, mbarrier);
    CountBlock(counts, x, y, 0);
    tenon_mbarrier_wait_parity(mbarrier, parity);
    has_work = tenon_clc_is_canceled(slot);
    x = tenon_clc_get_first_ctaid_x(slot);
    y = tenon_clc_get_first_ctaid_y(slot);
    tenon_sync_threads();
  }
  tenon_clc_end(slot);
}

// Keeps `slots` multicast requests in flight, and makes at most `budget`.
TENON_KERNEL void launch_control_slots(uint32_t* counts, void* state, uint32_t slots,
                                       uint32_t budget, uint32_t delay, Flaw flaw) {
  tenon_griddepcontrol_launch_dependents();
  const tenon_shared_t base = tenon_dynamic_shared(16);
  const auto slot = [&](uint32_t i) { return base + i % slots * TENON_CLC_SLOT_BYTES; };
  const auto mbarrier = [&](uint32_t i) {
    return base + kMaxSlots * TENON_CLC_SLOT_BYTES + i % slots * 8;
  };
  const bool leads = tenon_tid_x() == 0;
  for (uint32_t i = 0; i < slots; ++i) tenon_mbarrier_init_if(leads, mbarrier(i), 1);
  Jitter(delay, tenon_ctaid_x());
  const int32_t first = tenon_clc_begin(base, slots, state);
  if (first >= 0) CountFirst(counts, first);

  bool may_ask = first >= 0;
  for (uint32_t asked = 0, read = 0;; ++read) {
    for (; may_ask && asked < budget && asked < read + slots; ++asked) {
      tenon_mbarrier_arrive_expect_tx_if(leads, mbarrier(asked), TENON_CLC_RESPONSE_BYTES);
      if (tenon_cluster_group_thread_rank() == 0) {
        tenon_clc_try_cancel_multicast(slot(asked), mbarrier(asked));
      }
    }
    if (read == asked) break;
    // No block sees a failure while rank 0 is still asking.
    if (slots > 1) tenon_cluster_sync();
    tenon_mbarrier_wait_parity_cluster(mbarrier(read), read / slots % 2);
    Jitter(delay, read + tenon_ctaid_x());
    const uint32_t x = tenon_clc_get_first_ctaid_x(slot(read));
    const uint32_t y = tenon_clc_get_first_ctaid_y(slot(read));
    const uint32_t z = tenon_clc_get_first_ctaid_z(slot(read));
    if (!tenon_clc_is_canceled(slot(read))) {
      if ((x | y | z) != 0) tenon_trap();
      may_ask = flaw == Flaw::kAsksAfterFailure;
    } else if (may_ask || flaw != Flaw::kDropsAnswersAfterFailure) {
      CountAnswer(counts, x, y, z);
    }
    if (flaw != Flaw::kReusesSlotEarly) tenon_cluster_sync();
  }
  if (flaw != Flaw::kNeverEnds) tenon_clc_end(base);
}
