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

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define ACCUMULATOR FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)

struct InlineOps {
  static TENON_INLINE void Fence(float* d) {
    asm volatile("" : ACCUMULATOR : : "memory");
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
  }
  static TENON_INLINE void Wgmma(float* d, const uint32_t* a, uint64_t b) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 {%0, %1, %2, %3, %4, %5, %6, %7, %8, "
        "%9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, "
        "%27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36, 1, 1, 1;"
        : ACCUMULATOR
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  }
  static TENON_INLINE void Finish(float* d) {
    asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
                 : ACCUMULATOR
                 :
                 : "memory");
  }
  static TENON_INLINE void Mma(float* d, const uint32_t* a, const uint32_t* b) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : FOUR(0)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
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
  uint32_t a[16];
  TENON_UNROLL
  for (uint32_t i = 0; i < 16; i += 4) {
    tenon_ld_shared_v4_u32(a + i, tile + 64 * (tenon_tid_x() % 128) + 4 * i);
  }
  float sums[32] = {};
  TENON_NO_UNROLL
  for (uint32_t trip = 0; trip < trips; ++trip) {
    float part[32] = {};
    Ops::Fence(part);
    TENON_UNROLL
    for (uint32_t bytes = 0; bytes < 128; bytes += 32) {
      Ops::Wgmma(part, a + bytes / 8, tenon_wgmma_descriptor_k_major(tile + bytes, 128));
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
