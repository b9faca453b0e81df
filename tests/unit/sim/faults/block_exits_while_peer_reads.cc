// sm_90a: grid=2 block=64 cluster=2 shared=256
// A block may exit while its peer still reads its shared memory.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t id = tenon_get_thread_global_1d_id();
  const tenon_shared_t word = tenon_dynamic_shared(16) + 4 * tenon_tid_x();
  tenon_st_shared_u32(word, in[id]);
  tenon_cluster_sync();
  out[id] =
      tenon_ld_peer_u32(tenon_map_shared_rank(word, tenon_cluster_ctarank() ^ 1));  // Reported
#ifdef FIXED
  tenon_cluster_sync();
#endif
}
