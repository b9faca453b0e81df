// The multiplies of one k-block.
#pragma once

#include "intrinsics/gemm/device/block.h"
#include "tenon/wgmma.h"
#include "tenon/wgmma_fp8.h"

// Promoting needs a second set of accumulators, and at the full width there is room for only half a
// set.
#if defined(TENON_GEMM_PROMOTE) && TENON_GEMM_WIDTH == 256
#define TENON_GEMM_N 128
#else
#define TENON_GEMM_N TENON_GEMM_WIDTH
#endif
#define TENON_GEMM_PASTE(n, rest) tenon_wgmma_mma_async_m64n##n##rest
#define TENON_GEMM_EXPAND(n, rest) TENON_GEMM_PASTE(n, rest)
#define TENON_GEMM_WGMMA(rest) TENON_GEMM_EXPAND(TENON_GEMM_N, rest)

namespace tenon::gemm {

constexpr uint32_t kMultiplyColumns = TENON_GEMM_N;

// The element type and the layouts are immediates of wgmma.
template <Element kElement, uint32_t kTransposes>
class Multiplier {
 public:
  TENON_INLINE Multiplier(const Block& block, uint32_t warpgroup)
      : a_(Descriptor(block.shared.A() + warpgroup * kBoxBytes, kTransposeA)),
        b_(Descriptor(block.shared.B(), kTransposeB)) {}

  // Starts and commits D = A B, plus D if `accumulate`, for B's columns from `column`.
  TENON_INLINE void Start(float* d, uint32_t stage_offset, bool accumulate,
                          uint32_t column = 0) const {
    const uint64_t a_tile = tenon_wgmma_descriptor_advance(a_, stage_offset);
    const uint64_t b_tile = tenon_wgmma_descriptor_advance(b_, stage_offset);
    tenon_wgmma_fence_f32(d, kMultiplyColumns / 2);
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      const uint64_t a = tenon_wgmma_descriptor_advance(a_tile, i * Stride(kTransposeA));
      const uint64_t b =
          tenon_wgmma_descriptor_advance(b_tile, i * Stride(kTransposeB) + column * kKBlockBytes);
      const bool add = accumulate || i > 0;
      if constexpr (kElement == Element::kBf16) {
        TENON_GEMM_WGMMA(k16_f32_bf16_bf16_ss)(d, a, b, add, kTransposes);
      } else if constexpr (kElement == Element::kF16) {
        TENON_GEMM_WGMMA(k16_f32_f16_f16_ss)(d, a, b, add, kTransposes);
      } else {
        TENON_GEMM_WGMMA(k32_f32_e4m3_e4m3_ss)(d, a, b, add, 0);
      }
    }
    tenon_wgmma_commit_group();
  }

 private:
  static constexpr bool kTransposeA = (kTransposes & TENON_WGMMA_TRANSPOSE_A) != 0;
  static constexpr bool kTransposeB = (kTransposes & TENON_WGMMA_TRANSPOSE_B) != 0;

  TENON_INLINE static uint64_t Descriptor(tenon_shared_t tile, bool transposed) {
    return transposed ? tenon_wgmma_descriptor_mn_major(tile, kKBlockBytes, kBoxBytes)
                      : tenon_wgmma_descriptor_k_major(tile, kKBlockBytes);
  }

  // From one of a stage's four multiplies to the next.
  TENON_INLINE static uint32_t Stride(bool transposed) {
    return (transposed ? kBoxBytes : kKBlockBytes) / 4;
  }

  const uint64_t a_, b_;
};

}  // namespace tenon::gemm
