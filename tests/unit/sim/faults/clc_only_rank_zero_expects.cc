// sm_100a: grid=320 block=32 cluster=2 shared=120000
// The answer is multicast, but only rank 0 tells its mbarrier to expect it.
#include "tenon/atomics.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const tenon_shared_t slot = tenon_dynamic_shared(16), arrived = slot + TENON_CLC_SLOT_BYTES;
  const bool leads = tenon_tid_x() == 0;
  const uint32_t rank = tenon_cluster_ctarank();
  tenon_mbarrier_init_if(leads, arrived, 1);
  const int32_t first = tenon_clc_begin(slot, 1, nullptr);
  uint32_t x = tenon_clc_piece_ctaid_x(first);
  bool more = first >= 0;
  for (uint32_t parity = 0; more; parity ^= 1) {
#ifdef FIXED
    tenon_mbarrier_arrive_expect_tx_if(leads, arrived, TENON_CLC_RESPONSE_BYTES);
#else
    tenon_mbarrier_arrive_expect_tx_if(leads && rank == 0, arrived,
                                       TENON_CLC_RESPONSE_BYTES);  // The mistake
#endif
    tenon_clc_try_cancel_multicast_if(leads && rank == 0, slot, arrived);
    tenon_red_global_add_u32(out + x + rank, in[1]);
    tenon_mbarrier_wait_parity_cluster(arrived, parity);  // Reported
    more = tenon_clc_is_canceled(slot);
    x = tenon_clc_get_first_ctaid_x(slot);
    tenon_cluster_sync();
  }
  tenon_clc_end(slot);
}
