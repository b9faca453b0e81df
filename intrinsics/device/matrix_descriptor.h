// What the shared-memory descriptors of wgmma and tcgen05 have in common.
#ifndef TENON_DEVICE_MATRIX_DESCRIPTOR_H_
#define TENON_DEVICE_MATRIX_DESCRIPTOR_H_

#include "intrinsics/device/swizzle.h"

namespace tenon::detail {

// A descriptor holds bits 4 to 17 of each address and offset.
TENON_INLINE uint64_t DescriptorField(uint32_t bytes) { return (bytes & 0x3FFFF) >> 4; }

TENON_INLINE uint64_t MatrixDescriptor(tenon_shared_t address, uint32_t leading_bytes,
                                       uint32_t stride_bytes, uint32_t swizzle) {
  RequireSwizzle(swizzle);
  const uint64_t mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
  return DescriptorField(address) | DescriptorField(leading_bytes) << 16 |
         DescriptorField(stride_bytes) << 32 | mode << 62;
}

// A K-major tile has no use for `box_bytes`.
TENON_INLINE uint64_t SwizzledTileDescriptor(tenon_shared_t tile, uint32_t swizzle,
                                             uint32_t box_bytes = 16) {
  if (swizzle == 0) TENON_TRAP("swizzle is 0, and must be 32, 64 or 128");
  return MatrixDescriptor(tile, box_bytes, 8 * swizzle, swizzle);
}

TENON_INLINE uint64_t AdvanceDescriptor(uint64_t descriptor, uint32_t bytes) {
  // Shared memory ends before the address field does, so 32-bit addition is enough.
  return (descriptor & ~uint64_t{0xFFFFFFFF}) | (static_cast<uint32_t>(descriptor) + (bytes >> 4));
}

}  // namespace tenon::detail

#endif  // TENON_DEVICE_MATRIX_DESCRIPTOR_H_
