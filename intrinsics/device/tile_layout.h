#include "intrinsics/device/tile.h"

TENON_COMPOSITE uint64_t tenon_tile_layout(uint32_t rows, uint32_t columns, uint32_t element_bytes,
                                           uint32_t swizzle_bytes) {
  tenon::detail::RequireSwizzle(swizzle_bytes);
  const uint32_t row_bytes = columns * element_bytes;
  if (rows == 0 || rows > 0xffff || columns == 0 || columns > 0xffff || element_bytes == 0 ||
      element_bytes > 8 || row_bytes > 0xffff || row_bytes % 16 != 0) {
    TENON_TRAP(
        "%u rows of %u elements of %u bytes: rows and a row's bytes must be 1 to 65535, the bytes "
        "a multiple of 16, and an element at most 8",
        rows, columns, element_bytes);
  }
  return tenon::detail::TileLayout{rows, row_bytes, element_bytes, swizzle_bytes, false}.Pack();
}

TENON_COMPOSITE uint64_t tenon_tile_layout_aligned(uint64_t layout) {
  return layout | tenon::detail::TileLayout::kAligned;
}

TENON_COMPOSITE uint32_t tenon_tile_bytes(uint64_t layout) {
  return tenon::detail::TileLayout::Unpack(layout).Bytes();
}

TENON_COMPOSITE tenon_shared_t tenon_tile_address(tenon_shared_t tile, uint64_t layout,
                                                  uint32_t row, uint32_t column) {
  const auto shape = tenon::detail::TileLayout::Unpack(layout);
  return shape.Address(tile, row, 0, column * shape.element_bytes);
}

TENON_COMPOSITE uint32_t tenon_thread_layout(uint32_t rows, uint32_t columns) {
  if (rows == 0 || columns == 0 || uint64_t{rows} * columns > 1024)
    TENON_TRAP("%u rows and %u columns of threads must make 1 to 1024", rows, columns);
  return rows * columns | columns << 16;
}
