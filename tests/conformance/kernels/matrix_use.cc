// Matrix instructions used together, and the functions that place their elements.
#include "tenon/fragment.h"
#include "tenon/wgmma.h"
#include "tenon/wgmma_fp8.h"
#include "tenon/wgmma_tf32.h"
#include "tests/conformance/kernels/support.h"

// The loop of an attention kernel: the scores stay in registers between the two multiplies.
template <uint32_t kBits, auto kToOperand, typename Multiply>
TENON_INLINE void ChainWgmmas(const uint32_t* image, float* out, uint32_t tiles, float scale,
                              const Multiply& multiply) {
  constexpr uint32_t kSteps = kBits / 8;
  const tenon_shared_t q = tenon_dynamic_shared(1024);
  FillShared(q, image, 2048 + 4096 * tiles);
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();

  float scores[16] = {};
  float sums[12] = {};
  for (uint32_t tile = 0; tile < tiles; ++tile) {
    const tenon_shared_t k = q + 2048 + 4096 * tile;
    tenon_wgmma_fence_f32(scores, 16);
    tenon_wgmma_mma_async_m64n32k16_f32_bf16_bf16_ss(scores, tenon_wgmma_descriptor_k_major(q, 32),
                                                     tenon_wgmma_descriptor_k_major(k, 32), 0, 0);
    tenon_wgmma_commit_group();
    tenon_wgmma_wait_group_f32(scores, 16, 0);

    uint32_t a[4 * kSteps];
    TENON_UNROLL
    for (float& score : scores) score *= scale;
    TENON_UNROLL
    for (uint32_t step = 0; step < kSteps; ++step) {
      kToOperand(a + 4 * step, scores + 16 / kSteps * step);
    }
    tenon_wgmma_pin_u32(a, 4 * kSteps);
    tenon_wgmma_fence_f32(sums, 12);
    TENON_UNROLL
    for (uint32_t step = 0; step < kSteps; ++step) {
      multiply(sums, a + 4 * step, tenon_wgmma_descriptor_k_major(k + 1024 + 32 * step, 4 * kBits));
    }
    tenon_wgmma_commit_group();
    tenon_wgmma_wait_group_f32(sums, 12, 0);
    tenon_wgmma_pin_u32(a, 4 * kSteps);
  }
  TENON_UNROLL
  for (uint32_t i = 0; i < 12; ++i) {
    out[tenon_fragment_accumulator_row(tenon_tid_x(), i) * 24 +
        tenon_fragment_accumulator_column(tenon_tid_x(), i)] = sums[i];
  }
}

#define CHAINED_WGMMAS(type, bits, k)                                                        \
  TENON_KERNEL void chained_wgmmas_##type(const uint32_t* image, float* out, uint32_t tiles, \
                                          float scale) {                                     \
    ChainWgmmas<bits, tenon_accumulator_to_a_##type>(                                        \
        image, out, tiles, scale, [](float* d, const uint32_t* a, uint64_t b) {              \
          tenon_wgmma_mma_async_m64n24k##k##_f32_##type##_##type##_rs(d, a, b, 1, 0);        \
        });                                                                                  \
  }
CHAINED_WGMMAS(bf16, 16, 16)
CHAINED_WGMMAS(f16, 16, 16)
CHAINED_WGMMAS(tf32, 32, 8)
CHAINED_WGMMAS(e4m3, 8, 32)
CHAINED_WGMMAS(e5m2, 8, 32)

TENON_KERNEL void fragment_coordinates(uint32_t* out, uint32_t matrix, uint32_t bits,
                                       uint32_t count) {
  const uint32_t thread = tenon_tid_x();
  for (uint32_t i = 0; i < count; ++i) {
    uint32_t* place = out + 2 * (thread * count + i);
    place[0] = matrix == 0   ? tenon_fragment_accumulator_row(thread, i)
               : matrix == 1 ? tenon_fragment_a_row(thread, i, bits)
                             : tenon_fragment_b_row(thread, i, bits);
    place[1] = matrix == 0   ? tenon_fragment_accumulator_column(thread, i)
               : matrix == 1 ? tenon_fragment_a_column(thread, i, bits)
                             : tenon_fragment_b_column(thread, i, bits);
  }
}

TENON_KERNEL void movmatrix(uint32_t* pairs) {
  pairs[tenon_tid_x()] = tenon_movmatrix_m8n8_trans_b16(pairs[tenon_tid_x()]);
}
