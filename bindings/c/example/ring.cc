// Each block of a cluster writes its index into the shared memory of the next.
#include <tenon/kernel.h>
#include <tenon/tenon.h>

TENON_KERNEL void ring(uint32_t* received) {
  const tenon_shared_t inbox = tenon_dynamic_shared(16);
  const uint32_t next = (tenon_block_rank_in_cluster() + 1) % tenon_cluster_nctarank();
  const bool leader = tenon_tid_x() == 0;

  tenon_cluster_sync();  // the next block has started
  if (leader) tenon_st_peer_u32(tenon_map_shared_rank(inbox, next), tenon_ctaid_x());
  tenon_cluster_sync();  // the message is here, and no block still writes to another
  if (leader) received[tenon_ctaid_x()] = tenon_ld_shared_u32(inbox);
}
