// The same softmax on NVIDIA's libraries: CUB within a block, and cooperative groups otherwise.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cub/block/block_reduce.cuh>

#include "tests/bench/kernels/softmax.h"

namespace cg = cooperative_groups;

struct Larger {
  static constexpr float kNothing = -INFINITY;
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

struct Plus {
  static constexpr float kNothing = 0;
  __device__ float operator()(float a, float b) const { return a + b; }
};

template <class Op>
__device__ float ReduceWarp(float value) {
  return cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), value, Op());
}

// Each operation has shared memory of its own, which saves a barrier. The caller synchronises.
template <class Op>
__device__ float* BlockTotal(float value) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float total;
  value = Reduce(storage).Reduce(value, Op());
  if (threadIdx.x == 0) total = value;
  return &total;
}

template <class Op>
__device__ float ReduceBlock(float value) {
  const float* total = BlockTotal<Op>(value);
  __syncthreads();
  return *total;
}

template <class Op>
__device__ float ReduceCluster(float value) {
  const cg::cluster_group cluster = cg::this_cluster();
  const uint32_t lane = threadIdx.x % 32;
  float* total = BlockTotal<Op>(value);
  cluster.sync();
  return ReduceWarp<Op>(lane < cluster.num_blocks() ? *cluster.map_shared_rank(total, lane)
                                                    : Op::kNothing);
}

struct OverWarp {
  __device__ static float Max(float value) { return ReduceWarp<Larger>(value); }
  __device__ static float Sum(float value) { return ReduceWarp<Plus>(value); }
};

struct OverBlock {
  __device__ static float Max(float value) { return ReduceBlock<Larger>(value); }
  __device__ static float Sum(float value) { return ReduceBlock<Plus>(value); }
};

struct OverCluster {
  __device__ static float Max(float value) { return ReduceCluster<Larger>(value); }
  __device__ static float Sum(float value) {
    value = ReduceCluster<Plus>(value);
    cg::this_cluster().sync();  // no block exits while a peer reads it
    return value;
  }
};

SOFTMAX_KERNELS
