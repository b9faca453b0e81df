// Loops of one matrix instruction on operands that are all ones. `Ops` supplies the instructions.
#pragma once

#include "tenon/kernel.h"
#include "tenon/mma.h"
#include "tenon/wgmma.h"
#include "tenon/wgmma_fp8.h"

struct TenonOps {
  static TENON_INLINE void Fence(float* d) { tenon_wgmma_fence_f32(d, 32); }
  static TENON_INLINE void Wgmma(float* d, const uint32_t* a, uint64_t b) {
    tenon_wgmma_mma_async_m64n64k32_f32_e4m3_e4m3_rs(d, a, b, 1, 0);
  }
  static TENON_INLINE void Finish(float* d) {
    tenon_wgmma_commit_group();
    tenon_wgmma_wait_group_f32(d, 32, 0);
  }
  static TENON_INLINE void Mma(float* d, const uint32_t* a, const uint32_t* b) {
    tenon_mma_m16n8k16_f32_bf16_bf16(d, a, b);
  }
};

TENON_INLINE void StoreTotal(float* out, const float (&sums)[32]) {
  float total = 0;
  TENON_UNROLL
  for (const float sum : sums) total += sum;
  out[tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x()] = total;
}

// As an fp8 GEMM does, each trip moves its sums into an accumulator of full precision.
template <typename Ops>
TENON_INLINE void WgmmaRate(float* out, uint32_t ones, uint32_t trips) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024);
  for (uint32_t i = 4 * tenon_tid_x(); i < 64 * 128; i += 4 * tenon_ntid_x()) {
    tenon_st_shared_u32(tile + i, ones);
  }
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();
  const uint32_t a[4] = {ones, ones, ones, ones};
  float sums[32] = {};
  TENON_NO_UNROLL
  for (uint32_t trip = 0; trip < trips; ++trip) {
    float part[32] = {};
    Ops::Fence(part);
    TENON_UNROLL
    for (uint32_t bytes = 0; bytes < 128; bytes += 32) {
      Ops::Wgmma(part, a, tenon_wgmma_descriptor_k_major(tile + bytes, 128));
    }
    Ops::Finish(part);
    TENON_UNROLL
    for (uint32_t i = 0; i < 32; ++i) sums[i] += part[i];
  }
  StoreTotal(out, sums);
}

template <typename Ops>
TENON_INLINE void MmaRate(float* out, uint32_t ones, uint32_t trips) {
  const uint32_t operand[4] = {ones, ones, ones, ones};
  // Distinct starts, which add up to zero, keep ptxas from merging the eight chains.
  float sums[32];
  TENON_UNROLL
  for (int i = 0; i < 32; ++i) sums[i] = 2 * i - 31;
  TENON_NO_UNROLL
  for (uint32_t trip = 0; trip < trips; ++trip) {
    TENON_UNROLL
    for (uint32_t i = 0; i < 64; i += 4) Ops::Mma(sums + i % 32, operand, operand);
  }
  StoreTotal(out, sums);
}

#define MATRIX_RATE_KERNELS(prefix, Ops)                                        \
  TENON_KERNEL void prefix##_wgmma(float* out, uint32_t ones, uint32_t trips) { \
    WgmmaRate<Ops>(out, ones, trips);                                           \
  }                                                                             \
  TENON_KERNEL void prefix##_mma(float* out, uint32_t ones, uint32_t trips) {   \
    MmaRate<Ops>(out, ones, trips);                                             \
  }
