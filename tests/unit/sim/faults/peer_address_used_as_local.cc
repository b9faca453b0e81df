// sm_90a: grid=2 block=32 cluster=2 shared=64
// A mapped peer mbarrier is given to the local arrive instruction.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t id = tenon_get_thread_global_1d_id();
  const tenon_shared_t ready = tenon_dynamic_shared(16);
  tenon_mbarrier_init_if(tenon_tid_x() == 0, ready, 32);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
  const tenon_peer_t remote = tenon_map_shared_rank(ready, tenon_cluster_ctarank() ^ 1);
#ifdef FIXED
  tenon_mbarrier_arrive_cluster_peer(remote);
#else
  tenon_mbarrier_arrive(static_cast<tenon_shared_t>(remote));  // Reported
#endif
  tenon_mbarrier_wait_parity_cluster(ready, 0);
  out[id] = in[id];
  tenon_cluster_sync();
}
