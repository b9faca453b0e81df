#include "intrinsics/device/swizzle.h"

namespace tenon::detail {

// The thread's index in its block, for blocks of any shape.
TENON_INLINE uint32_t ThreadRank() {
  return tenon_tid_x() + tenon_ntid_x() * (tenon_tid_y() + tenon_ntid_y() * tenon_tid_z());
}

template <bool kBf16>
TENON_INLINE uint32_t PackPair(const float* pair) {
  return kBf16 ? tenon_cvt_rn_bf16x2_f32(pair[0], pair[1])
               : tenon_cvt_rn_f16x2_f32(pair[0], pair[1]);
}

// The address of the 16 bytes that start `offset` bytes into `row`.
TENON_INLINE tenon_shared_t AccumulatorAddress(tenon_shared_t tile, uint32_t row, uint32_t offset,
                                               uint32_t columns, uint32_t swizzle) {
  if (swizzle == 0) return tile + row * columns * 2 + offset;
  // Boxes are a whole number of swizzle periods apart, so the box's offset can be added last.
  return Swizzled(tile + row * swizzle + offset % swizzle, swizzle) +
         offset / swizzle * swizzle * 64;
}

template <bool kBf16>
TENON_INLINE void StoreAccumulator(tenon_shared_t tile, const float* fragment, uint32_t columns,
                                   uint32_t swizzle) {
  RequireSwizzle(swizzle);
  if (columns % 8 != 0) TENON_TRAP("columns is %u, and must be a multiple of 8", columns);
  const uint32_t thread = ThreadRank() % 128;
  const uint32_t row = thread / 32 * 16 + thread % 16;
  const uint32_t half = thread & 16;  // lanes 16 to 31 address the second eight columns
  TENON_UNROLL
  for (uint32_t step = 0; step < columns / 16; ++step) {
    const float* values = fragment + 8 * step;
    const uint32_t packed[4] = {PackPair<kBf16>(values), PackPair<kBf16>(values + 2),
                                PackPair<kBf16>(values + 4), PackPair<kBf16>(values + 6)};
    tenon_stmatrix_m8n8_x4_b16(AccumulatorAddress(tile, row, 32 * step | half, columns, swizzle),
                               packed);
  }
  if (columns % 16 != 0) {
    const float* values = fragment + columns / 2 - 4;
    const uint32_t packed[2] = {PackPair<kBf16>(values), PackPair<kBf16>(values + 2)};
    tenon_stmatrix_m8n8_x2_b16(AccumulatorAddress(tile, row, 2 * columns - 16, columns, swizzle),
                               packed);
  }
  tenon_fence_proxy_async_shared();
}

}  // namespace tenon::detail

#include "variants/accumulator.h"
