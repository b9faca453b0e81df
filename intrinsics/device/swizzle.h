// The hardware's shared-memory swizzles.
#ifndef TENON_DEVICE_SWIZZLE_H_
#define TENON_DEVICE_SWIZZLE_H_

#include "intrinsics/device/composite.h"

namespace tenon::detail {

// Where TMA and wgmma keep the byte at `address`. `swizzle` is 0, 32, 64 or 128.
TENON_INLINE tenon_shared_t Swizzled(tenon_shared_t address, uint32_t swizzle) {
  return swizzle == 0 ? address : address ^ ((address >> 3) & (swizzle - 16));
}

TENON_INLINE void RequireSwizzle(uint32_t swizzle) {
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    TENON_TRAP("swizzle is %u, and must be 0, 32, 64 or 128", swizzle);
}

}  // namespace tenon::detail

#endif  // TENON_DEVICE_SWIZZLE_H_
