#include "tenon/tcgen05.h"

#include "tests/conformance/kernels/support.h"

TENON_KERNEL void tcgen05_descriptors(uint64_t* out, uint32_t builder, const uint32_t* v) {
  if (builder == 0) *out = tenon_tcgen05_descriptor(v[0], v[1], v[2], v[3]);
  if (builder == 1) {
    *out = tenon_tcgen05_descriptor_advance(tenon_tcgen05_descriptor_k_major(v[0], v[1]), v[2]);
  }
  if (builder == 2) *out = tenon_tcgen05_descriptor_mn_major(v[0], v[1], v[2]);
  if (builder == 3) *out = tenon_tcgen05_instruction_descriptor(v[0], v[1], v[2], v[3], v[4], v[5]);
  if (builder == 4) {
    *out = tenon_tcgen05_instruction_descriptor_mxf8f6f4(v[0], v[1], v[2], v[3], v[4], v[5], v[6]);
  }
  if (builder == 5) {
    *out = tenon_tcgen05_instruction_descriptor_mxf4(v[0], v[1], v[2], v[3], v[4], v[5]);
  }
  if (builder == 6) *out = tenon_tcgen05_zero_column_descriptor(v[0], v[1], v[2], v[3], v[4]);
}

TENON_KERNEL void tcgen05_gemm_tile(const uint32_t* image, uint32_t* out) {
  constexpr uint32_t kM = 128, kN = 32;
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t a = tenon_dynamic_shared(1024);
  const tenon_shared_t b = a + kM * 128;
  const tenon_shared_t done = b + kN * 128;
  const tenon_shared_t slot = done + 8;
  FillShared(a, image, (kM + kN) * 128);
  tenon_mbarrier_init_if(thread == 0, done, 1);
  tenon_fence_proxy_async_shared();
  if (thread < 32) {
    tenon_tcgen05_alloc_cta_group_1(slot, kN);
    tenon_tcgen05_relinquish_alloc_permit_cta_group_1();
  }
  tenon_tcgen05_fence_before_thread_sync();
  tenon_sync_threads();
  tenon_tcgen05_fence_after_thread_sync();
  const uint32_t d = tenon_ld_shared_u32(slot);

  if (thread == 0) {
    const uint32_t instruction = tenon_tcgen05_instruction_descriptor(
        kM, kN, TENON_TCGEN05_F32, TENON_TCGEN05_BF16, TENON_TCGEN05_BF16, 0);
    TENON_UNROLL
    for (uint32_t bytes = 0; bytes < 128; bytes += 32) {
      tenon_tcgen05_mma_cta_group_1_f16_ss(d, tenon_tcgen05_descriptor_k_major(a + bytes, 128),
                                           tenon_tcgen05_descriptor_k_major(b + bytes, 128),
                                           instruction, bytes != 0, 0);
    }
    tenon_tcgen05_commit_cta_group_1(done);
  }
  tenon_mbarrier_wait_parity(done, 0);
  tenon_bar_warp_sync(~0U);
  tenon_tcgen05_fence_after_thread_sync();

  uint32_t row[kN];
  tenon_tcgen05_ld_32x32b_x32(row, d + (thread / 32 * 32 << 16));
  tenon_tcgen05_wait_ld(row, kN);
  TENON_UNROLL
  for (uint32_t i = 0; i < kN; ++i) out[thread * kN + i] = row[i];
  tenon_tcgen05_fence_before_thread_sync();
  tenon_sync_threads();
  if (thread < 32) tenon_tcgen05_dealloc_cta_group_1(d, kN);
}
