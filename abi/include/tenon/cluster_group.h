// HIP's and CUDA's cluster_group for C++ kernels, under Clang, nvcc and NVRTC.
#ifndef TENON_CLUSTER_GROUP_H_
#define TENON_CLUSTER_GROUP_H_

#include "tenon/kernel.h"
#include "tenon/tenon.h"

namespace tenon {

// The names are upstream's.
// NOLINTBEGIN(readability-identifier-naming)
class cluster_group {
 public:
  struct dim3 {
    uint32_t x, y, z;
#if defined(__NVCC__) || defined(__CUDACC_RTC__)
    TENON_INLINE operator ::dim3() const { return ::dim3(x, y, z); }
#endif
  };

  // Comes only from an arrival, so a thread cannot wait before it has arrived.
  class arrival_token {
   public:
    arrival_token(arrival_token&&) = default;
    arrival_token& operator=(arrival_token&&) = default;

   private:
    friend class cluster_group;
    TENON_INLINE explicit arrival_token() {}
  };

  static TENON_INLINE void sync() { tenon_cluster_group_sync(); }
  static TENON_INLINE arrival_token barrier_arrive() {
    tenon_cluster_group_barrier_arrive();
    return arrival_token();
  }
  static TENON_INLINE void barrier_wait(arrival_token&& /*token*/) { barrier_wait(); }
  static TENON_INLINE void barrier_wait() { tenon_cluster_group_barrier_wait(); }

  static TENON_INLINE dim3 block_index() {
    return {tenon_cluster_group_block_index_x(), tenon_cluster_group_block_index_y(),
            tenon_cluster_group_block_index_z()};
  }
  static TENON_INLINE dim3 dim_blocks() {
    return {tenon_cluster_group_dim_blocks_x(), tenon_cluster_group_dim_blocks_y(),
            tenon_cluster_group_dim_blocks_z()};
  }
  static TENON_INLINE dim3 thread_index() {
    return {tenon_cluster_group_thread_index_x(), tenon_cluster_group_thread_index_y(),
            tenon_cluster_group_thread_index_z()};
  }
  static TENON_INLINE dim3 dim_threads() {
    return {tenon_cluster_group_dim_threads_x(), tenon_cluster_group_dim_threads_y(),
            tenon_cluster_group_dim_threads_z()};
  }

  static TENON_INLINE uint32_t block_rank() { return tenon_cluster_group_block_rank(); }
  static TENON_INLINE uint32_t num_blocks() { return tenon_cluster_group_num_blocks(); }
  static TENON_INLINE uint32_t thread_rank() { return tenon_cluster_group_thread_rank(); }
  static TENON_INLINE uint32_t num_threads() { return tenon_cluster_group_num_threads(); }
  static TENON_INLINE uint32_t size() { return tenon_cluster_group_size(); }

  template <class T>
  static TENON_INLINE T* map_shared_rank(T* pointer, uint32_t rank) {
    return static_cast<T*>(tenon_map_shared_rank_generic((const void*)pointer, rank));
  }
  static TENON_INLINE tenon_peer_t map_shared_rank(tenon_shared_t address, uint32_t rank) {
    return tenon_map_shared_rank(address, rank);
  }
  static TENON_INLINE uint32_t query_shared_rank(const void* pointer) {
    return tenon_query_shared_rank_generic(pointer);
  }
  static TENON_INLINE uint32_t query_shared_rank(tenon_peer_t address) {
    return tenon_query_shared_rank(address);
  }
};

TENON_INLINE cluster_group this_cluster() { return {}; }
// NOLINTEND(readability-identifier-naming)

}  // namespace tenon

#endif  // TENON_CLUSTER_GROUP_H_
