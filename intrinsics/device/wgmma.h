#include "intrinsics/device/matrix_descriptor.h"
#include "tenon/wgmma.h"

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor(tenon_shared_t address, uint32_t leading_bytes,
                                                uint32_t stride_bytes, uint32_t swizzle) {
  return tenon::detail::MatrixDescriptor(address, leading_bytes, stride_bytes, swizzle);
}

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor_k_major(tenon_shared_t tile, uint32_t swizzle) {
  return tenon::detail::SwizzledTileDescriptor(tile, swizzle);
}

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor_mn_major(tenon_shared_t tile, uint32_t swizzle,
                                                         uint32_t box_bytes) {
  return tenon::detail::SwizzledTileDescriptor(tile, swizzle, box_bytes);
}

TENON_COMPOSITE uint64_t tenon_wgmma_descriptor_advance(uint64_t descriptor, uint32_t bytes) {
  return tenon::detail::AdvanceDescriptor(descriptor, bytes);
}

#include "variants/wgmma.h"
