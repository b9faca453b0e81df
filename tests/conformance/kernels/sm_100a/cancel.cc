// The hardware's instruction with nothing of Tenon's around it.
#include "tests/conformance/kernels/work.h"

namespace {

struct Request {
  TENON_INLINE Request() {
    tenon_mbarrier_init(mbarrier, 1);
    tenon_fence_mbarrier_init();
    tenon_cluster_sync();
  }
  TENON_INLINE void Expect() const { tenon_mbarrier_arrive_expect_tx(mbarrier, 16); }
  TENON_INLINE void Receive(uint32_t parity) {
    tenon_mbarrier_wait_parity_cluster(mbarrier, parity);
    Read();
  }
  TENON_INLINE void Read() {
    tenon_ld_shared_v2_u64(half, response);
    tenon_fence_proxy_async_shared();
  }

  tenon_shared_t response = tenon_dynamic_shared(16);
  tenon_shared_t mbarrier = response + 16;
  uint64_t half[2];
};

}  // namespace

// All of these have one thread in a block.

TENON_KERNEL void cancel_instruction(uint32_t* counts, uint32_t* failures) {
  Request request;
  uint32_t id[3] = {tenon_ctaid_x(), tenon_ctaid_y(), tenon_ctaid_z()};
  for (uint32_t parity = 0;; parity ^= 1) {
    CountBlock(counts, id[0], id[1], id[2]);
    request.Expect();
    tenon_clusterlaunchcontrol_try_cancel_if(1, request.response, request.mbarrier);
    request.Receive(parity);
    const auto [low, high] = request.half;
    if (!tenon_clusterlaunchcontrol_query_cancel_is_canceled(low, high)) break;
    tenon_clusterlaunchcontrol_query_cancel_get_first_ctaid_v4(id, low, high);
  }
  tenon_red_global_add_u32(failures, 1);
}

TENON_KERNEL void cancel_reads_failure(uint32_t* out) {
  Request request;
  request.Expect();
  tenon_clusterlaunchcontrol_try_cancel(request.response, request.mbarrier);
  request.Receive(0);
  *out =
      tenon_clusterlaunchcontrol_query_cancel_get_first_ctaid_x(request.half[0], request.half[1]);
}

TENON_KERNEL void cancel_reads_early(uint32_t* out) {
  Request request;
  request.Expect();
  tenon_clc_try_cancel(request.response, request.mbarrier);
  *out = tenon_clc_is_canceled(request.response);
  request.Receive(0);
}

TENON_KERNEL void cancel_multicast_after_exit(uint32_t* /*out*/) {
  Request request;
  if (tenon_cluster_ctarank() != 0) return;
  Delay(1000);
  request.Expect();
  tenon_clusterlaunchcontrol_try_cancel_multicast_if(1, request.response, request.mbarrier);
  request.Receive(0);
}

TENON_KERNEL void cancel_into_peer(uint32_t* /*out*/) {
  const Request request;
  const tenon_peer_t peer = tenon_map_shared_rank(request.response, 1);
  if (tenon_cluster_ctarank() == 0) {
    tenon_clc_try_cancel(static_cast<tenon_shared_t>(peer), request.mbarrier);
  }
  tenon_cluster_sync();
}
