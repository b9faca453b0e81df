// A row softmax that keeps its part of the row in registers. The contestants differ only in how
// they find the maximum and the sum.
#pragma once

#include "tenon/kernel.h"
#include "tenon/tenon.h"

constexpr uint32_t kSoftmaxValues = 8;  // in each thread

// `threads` neighbouring threads share a row, and `reduce` has Max and Sum over them.
template <class Reduce>
TENON_INLINE void Softmax(const float* in, float* out, uint32_t threads, Reduce reduce) {
  constexpr float kLog2E = 1.44269504F;
  const uint32_t thread = tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x();
  const uint64_t first = uint64_t{thread / threads} * threads * kSoftmaxValues + thread % threads;
  float values[kSoftmaxValues];
  TENON_UNROLL
  for (uint32_t i = 0; i < kSoftmaxValues; ++i) values[i] = in[first + i * threads];
  float largest = values[0];
  TENON_UNROLL
  for (const float value : values) largest = tenon_max_f32(largest, value);
  largest = reduce.Max(largest);
  float sum = 0;
  TENON_UNROLL
  for (float& value : values) {
    value = tenon_ex2_approx_ftz_f32((value - largest) * kLog2E);
    sum += value;
  }
  const float scale = tenon_rcp_approx_ftz_f32(reduce.Sum(sum));
  TENON_UNROLL
  for (uint32_t i = 0; i < kSoftmaxValues; ++i) out[first + i * threads] = values[i] * scale;
}

// Blocks have 256 threads, and clusters four blocks.
#define SOFTMAX_KERNELS                                            \
  TENON_KERNEL void softmax_warp(const float* in, float* out) {    \
    Softmax(in, out, 32, OverWarp());                              \
  }                                                                \
  TENON_KERNEL void softmax_block(const float* in, float* out) {   \
    Softmax(in, out, 256, OverBlock());                            \
  }                                                                \
  TENON_KERNEL void softmax_cluster(const float* in, float* out) { \
    Softmax(in, out, 1024, OverCluster());                         \
  }
