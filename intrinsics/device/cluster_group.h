#pragma once

#include "intrinsics/device/composite.h"

namespace tenon::detail {

TENON_INLINE uint32_t ThreadsInBlock() { return tenon_ntid_x() * tenon_ntid_y() * tenon_ntid_z(); }

TENON_INLINE uint32_t ThreadRankInBlock() {
  return tenon_tid_x() + tenon_ntid_x() * (tenon_tid_y() + tenon_ntid_y() * tenon_tid_z());
}

}  // namespace tenon::detail

TENON_COMPOSITE void tenon_cluster_group_sync() {
  tenon_cluster_group_barrier_arrive();
  tenon_cluster_group_barrier_wait();
}

TENON_COMPOSITE uint32_t tenon_cluster_group_block_rank() { return tenon_cluster_ctarank(); }

TENON_COMPOSITE uint32_t tenon_cluster_group_num_blocks() { return tenon_cluster_nctarank(); }

TENON_COMPOSITE uint32_t tenon_cluster_group_thread_rank() {
  return tenon_cluster_ctarank() * tenon::detail::ThreadsInBlock() +
         tenon::detail::ThreadRankInBlock();
}

TENON_COMPOSITE uint32_t tenon_cluster_group_num_threads() {
  return tenon_cluster_nctarank() * tenon::detail::ThreadsInBlock();
}
TENON_COMPOSITE uint32_t tenon_cluster_group_size() { return tenon_cluster_group_num_threads(); }

#include "variants/cluster_group.h"
