// What surrounds a wgmma: descriptors, fences, waits and the accumulator's store.
#include "tenon/wgmma.h"
#include "tests/conformance/kernels/support.h"

template <uint32_t kCount>
TENON_INLINE void WriteTile(float* out, const float (&sums)[kCount]) {
  TENON_UNROLL
  for (uint32_t i = 0; i < kCount; ++i)
    out[AccumulatorRow(i) * 2 * kCount + AccumulatorColumn(i)] = sums[i];
}

// Copies `bytes` of global memory to where wgmma may read them.
TENON_INLINE tenon_shared_t Stage(const void* image, uint32_t bytes) {
  const tenon_shared_t base = tenon_dynamic_shared(1024);
  FillShared(base, image, bytes);
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();
  return base;
}

// Tiles of 8 x 8 matrices with no swizzle, 16 elements long in K.
TENON_INLINE uint64_t PlainDescriptor(tenon_shared_t tile) {
  return tenon_wgmma_descriptor(tile, 128, 256, 0);
}

TENON_KERNEL void wgmma_major_descriptors(const uint16_t* image, float* out, uint32_t swizzle,
                                          uint32_t steps, uint32_t offset) {
  const tenon_shared_t a_tile = Stage(image, 17408) + offset;
  uint64_t a = tenon_wgmma_descriptor_k_major(a_tile, swizzle);
  uint64_t b = tenon_wgmma_descriptor_mn_major(a_tile + 8192, swizzle, 64 * swizzle);
  float sums[32] = {};
  for (uint32_t step = 0; step < steps; ++step) {
    tenon_wgmma_pin_f32(sums, 32);
    tenon_wgmma_fence();
    tenon_wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss(sums, a, b, 1, TENON_WGMMA_TRANSPOSE_B);
    tenon_wgmma_commit_group();
    a = tenon_wgmma_descriptor_advance(a, 32);
    b = tenon_wgmma_descriptor_advance(b, 16 * swizzle);
  }
  tenon_wgmma_wait_group_f32(sums, 32, 0);
  WriteTile(out, sums);
}

TENON_KERNEL void wgmma_registers_in_flight(const uint32_t* a, const uint16_t* b, float* out,
                                            uint32_t steps) {
  const uint64_t b_descriptor = PlainDescriptor(Stage(b, 24 * 32));
  float sums[12] = {};
  uint32_t halves[6] = {};
  for (uint32_t step = 0; step < steps; ++step) {
    uint32_t operand[4];
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      operand[i] = a[(64 * step + AccumulatorRow(2 * i)) * 8 + AccumulatorColumn(2 * i) / 2];
    }
    tenon_wgmma_pin_u32(operand, 4);
    tenon_wgmma_pin_f32(sums, 12);
    tenon_wgmma_fence_u32(halves, 6);
    tenon_wgmma_mma_async_m64n24k16_f32_f16_f16_rs(sums, operand, b_descriptor, 1, 0);
    tenon_wgmma_mma_async_m64n24k16_f16_f16_f16_rs(halves, operand, b_descriptor, 0, 0);
    tenon_wgmma_commit_group();
    tenon_wgmma_wait_group_u32(halves, 6, 0);
    tenon_wgmma_pin_f32(sums, 12);
    tenon_wgmma_pin_u32(operand, 4);
    TENON_UNROLL
    for (uint32_t i = 0; i < 12; ++i)
      sums[i] = 2 * sums[i] + tenon_cvt_f32_f16(halves[i / 2] >> i % 2 * 16);
  }
  WriteTile(out, sums);
}

// The product of a 64 x 16 tile and the 8 x 16 one after it.
TENON_INLINE void SmallProduct(float (&sums)[4], tenon_shared_t a, tenon_shared_t b) {
  tenon_wgmma_fence_f32(sums, 4);
  tenon_wgmma_mma_async_m64n8k16_f32_bf16_bf16_ss(sums, PlainDescriptor(a), PlainDescriptor(b), 0,
                                                  0);
  tenon_wgmma_commit_group();
  tenon_wgmma_wait_group_f32(sums, 4, 0);
}

TENON_KERNEL void fence_before_wgmma(const uint16_t* a, const uint32_t* b, float* out,
                                     uint32_t trips, uint32_t protect) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t a_tile = Stage(a, 2048);
  const uint32_t words[] = {b[thread % 64], b[64 + thread % 64]};
  float sums[4] = {};
  for (uint32_t trip = 0; trip <= trips; ++trip) {
    tenon_st_shared_u32_if(thread < 64, a_tile + 2048 + 4 * thread, trip % 2 ? words[1] : words[0]);
    if (protect) tenon_fence_proxy_async_shared();
    tenon_sync_threads();
    SmallProduct(sums, a_tile, a_tile + 2048);
    WriteTile(out + 512 * trip, sums);
    tenon_sync_threads();
  }
}

TENON_KERNEL void slow_warpgroup(const TENON_GRID_CONSTANT tenon_tensor_map b, const uint16_t* a,
                                 float* out, uint32_t slow, uint32_t protect) {
  const uint32_t group = tenon_tid_x() / 128;
  const tenon_shared_t a_tile = tenon_dynamic_shared(1024);
  const tenon_shared_t b_tile = a_tile + 2048;
  const tenon_shared_t barriers = b_tile + 256;
  // Each warp's wait covers that warp alone, so all eight must release.
  tenon_pipeline_init_if(tenon_tid_x() == 0, barriers, 1, 1, protect ? 8 : 4);
  Stage(a, 2048);
  float sums[4] = {};
  for (uint32_t trip = 0, cursor = 0; trip < 2; ++trip, cursor = tenon_pipeline_next(cursor, 1)) {
    if (group < 2) {
      tenon_pipeline_wait(barriers, cursor);
      tenon_bar_sync(1, 256);
      if (group == slow) Delay(100);
      SmallProduct(sums, a_tile, b_tile);
      tenon_pipeline_release_unfenced_if(tenon_laneid() == 0 && (protect || group != slow),
                                         barriers, cursor);
      WriteTile(out + 512 * (2 * group + trip), sums);
    } else if (tenon_laneid() == 0) {
      tenon_pipeline_acquire(barriers, cursor);
      tenon_pipeline_commit_tx(barriers, cursor, 256);
      tenon_cp_async_bulk_tensor_1d_load(b_tile, &b, 128 * trip,
                                         tenon_pipeline_full_barrier(barriers, cursor));
    }
  }
}

template <uint32_t kColumns>
TENON_INLINE void StoreAccumulator(tenon_shared_t tile, const float* in, uint32_t swizzle,
                                   bool bf16) {
  float fragment[kColumns / 2];
  TENON_UNROLL
  for (uint32_t i = 0; i < kColumns / 2; ++i)
    fragment[i] = in[AccumulatorRow(i) * kColumns + AccumulatorColumn(i)];
  if (bf16) {
    tenon_store_accumulator_bf16(tile, fragment, kColumns, swizzle);
  } else {
    tenon_store_accumulator_f16(tile, fragment, kColumns, swizzle);
  }
}

TENON_KERNEL void store_accumulator(const float* in, uint16_t* out, uint32_t columns,
                                    uint32_t swizzle, uint32_t bf16, uint32_t offset) {
  const tenon_shared_t base = tenon_dynamic_shared(1024), tile = base + offset;
  MarkShared(base, 17408);
  tenon_sync_threads();
  if (tenon_tid_x() >= 128) {
    if (columns == 8) StoreAccumulator<8>(tile, in, swizzle, bf16);
    if (columns == 40) StoreAccumulator<40>(tile, in, swizzle, bf16);
    if (columns == 128) StoreAccumulator<128>(tile, in, swizzle, bf16);
  }
  tenon_sync_threads();
  DumpShared(out, base, 17408);
}
