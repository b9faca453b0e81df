// Every value of a cluster group, Tenon's or CUDA's, in the order that the cases expect.
#pragma once

#include "tenon/cluster_group.h"

constexpr uint32_t kClusterValues = 19;

// Each thread of the grid has a row, block by block.
TENON_INLINE uint32_t* ClusterValuesRow(uint32_t* out) {
  const uint32_t block =
      tenon_ctaid_x() + tenon_nctaid_x() * (tenon_ctaid_y() + tenon_nctaid_y() * tenon_ctaid_z());
  const uint32_t row = tenon_tid_z() + tenon_ntid_z() * block;
  return out +
         (tenon_tid_x() + tenon_ntid_x() * (tenon_tid_y() + tenon_ntid_y() * row)) * kClusterValues;
}

// Each block's `word` is its own until the last barrier.
template <class Group>
TENON_INLINE void WriteClusterValues(uint32_t* out, const Group& cluster, uint32_t* word) {
  const auto put = [&](auto size) {
    *out++ = size.x;
    *out++ = size.y;
    *out++ = size.z;
  };
  put(cluster.block_index());
  put(cluster.dim_blocks());
  put(cluster.thread_index());
  put(cluster.dim_threads());
  *out++ = cluster.block_rank();
  *out++ = cluster.num_blocks();
  *out++ = cluster.thread_rank();
  *out++ = cluster.num_threads();
  *out++ = cluster.size();

  if (tenon_tid_x() + tenon_tid_y() + tenon_tid_z() == 0) *word = 100 + cluster.block_rank();
  cluster.sync();
  const uint32_t* theirs =
      cluster.map_shared_rank(word, cluster.thread_rank() % cluster.num_blocks());
  *out++ = *theirs;
  auto token = cluster.barrier_arrive();
  *out++ = cluster.query_shared_rank(theirs);
  cluster.barrier_wait(static_cast<decltype(token)&&>(token));
}
