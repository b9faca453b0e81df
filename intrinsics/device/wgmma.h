#include "intrinsics/device/swizzle.h"
#include "tenon/wgmma.h"

namespace tenon::detail {

// A descriptor holds bits 4 to 17 of each address and offset.
TENON_INLINE uint64_t DescriptorField(uint32_t bytes) { return (bytes & 0x3FFFF) >> 4; }

}  // namespace tenon::detail

TENON_COMPOSITE void tenon_wgmma_fence_f32(float* fragment, uint32_t count) {
  tenon_wgmma_pin_f32(fragment, count);
  tenon_wgmma_fence();
}

TENON_COMPOSITE void tenon_wgmma_fence_u32(uint32_t* fragment, uint32_t count) {
  tenon_wgmma_pin_u32(fragment, count);
  tenon_wgmma_fence();
}

TENON_COMPOSITE void tenon_wgmma_fence_i32(int32_t* fragment, uint32_t count) {
  tenon_wgmma_pin_i32(fragment, count);
  tenon_wgmma_fence();
}

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor(tenon_shared_t address, uint32_t leading_bytes,
                                                uint32_t stride_bytes, uint32_t swizzle) {
  using tenon::detail::DescriptorField;
  tenon::detail::RequireSwizzle(swizzle);
  const uint64_t mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
  return DescriptorField(address) | DescriptorField(leading_bytes) << 16 |
         DescriptorField(stride_bytes) << 32 | mode << 62;
}

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor_k_major(tenon_shared_t tile, uint32_t swizzle) {
  if (swizzle == 0) tenon_trap();
  // A swizzled K-major tile has no use for the leading offset.
  return tenon_wgmma_descriptor(tile, 16, 8 * swizzle, swizzle);
}

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor_mn_major(tenon_shared_t tile, uint32_t swizzle,
                                                         uint32_t box_bytes) {
  if (swizzle == 0) tenon_trap();
  return tenon_wgmma_descriptor(tile, box_bytes, 8 * swizzle, swizzle);
}

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor_advance(uint64_t descriptor, uint32_t bytes) {
  // Shared memory ends before the address field does, so 32-bit addition is enough.
  return (descriptor & ~uint64_t{0xFFFFFFFF}) | (static_cast<uint32_t>(descriptor) + (bytes >> 4));
}
