#include "intrinsics/device/tile.h"

namespace tenon::detail {

constexpr uint32_t kMaxBoxSize = 256;

// Expects the whole tile here, and if `issues`, loads slice `slice` of `slices` box by box.
TENON_INLINE void LoadTileBoxes(tenon_shared_t tile, uint64_t layout, const tenon_tensor_map* map,
                                int32_t column, int32_t row, tenon_shared_t mbarrier,
                                uint32_t slices, uint32_t slice, bool issues, bool multicast,
                                uint32_t mask) {
  const auto shape = TileLayout::Unpack(layout);
  const uint32_t pitch = shape.PanelPitch(), box_columns = pitch / shape.element_bytes;
  const uint32_t slice_rows = shape.rows / slices;
  const uint32_t box_rows = slice_rows < kMaxBoxSize ? slice_rows : kMaxBoxSize;
  const bool one_box = box_rows == shape.rows && pitch == shape.row_bytes;
  if (box_rows == 0 || shape.rows % (slices * box_rows) != 0 || shape.row_bytes % pitch != 0 ||
      box_columns > kMaxBoxSize || tile % 128 != 0 || (!one_box && box_rows * pitch % 128 != 0) ||
      column * shape.element_bytes % 16 != 0) {
    TENON_TRAP(
        "the tile at %#x must be aligned to 128, column %d to 16 bytes, and %u rows of %u bytes "
        "must "
        "split into whole boxes for %u blocks",
        tile, column, shape.rows, shape.row_bytes, slices);
  }
  tenon_mbarrier_expect_tx(mbarrier, shape.Bytes());
  if (!issues) return;
  TENON_UNROLL
  for (uint32_t panel = 0; panel < shape.Panels(); ++panel) {
    TENON_UNROLL
    for (uint32_t below = 0; below < slice_rows; below += kMaxBoxSize) {
      const uint32_t top = slice * slice_rows + below;
      const tenon_shared_t box = tile + (panel * shape.rows + top) * pitch;
      const auto x = static_cast<int32_t>(column + panel * box_columns);
      const auto y = static_cast<int32_t>(row + top);
      if (multicast) {
        tenon_cp_async_bulk_tensor_2d_load_multicast(box, map, x, y, mbarrier, mask);
      } else {
        tenon_cp_async_bulk_tensor_2d_load(box, map, x, y, mbarrier);
      }
    }
  }
}

}  // namespace tenon::detail

TENON_COMPOSITE void tenon_load_tile(tenon_shared_t tile, uint64_t layout,
                                     const tenon_tensor_map* map, int32_t column, int32_t row,
                                     tenon_shared_t mbarrier) {
  tenon::detail::LoadTileBoxes(tile, layout, map, column, row, mbarrier, 1, 0, true, false, 0);
}

TENON_COMPOSITE void tenon_load_tile_multicast(tenon_shared_t tile, uint64_t layout,
                                               const tenon_tensor_map* map, int32_t column,
                                               int32_t row, tenon_shared_t mbarrier,
                                               uint32_t group_size, uint32_t rank, uint32_t mask) {
  const bool shared = group_size > 1;
  tenon::detail::LoadTileBoxes(tile, layout, map, column, row, mbarrier, 1, 0, !shared || rank == 0,
                               shared, mask);
}

TENON_COMPOSITE void tenon_load_tile_partitioned(tenon_shared_t tile, uint64_t layout,
                                                 const tenon_tensor_map* map, int32_t column,
                                                 int32_t row, tenon_shared_t mbarrier,
                                                 uint32_t group_size, uint32_t rank,
                                                 uint32_t mask) {
  const bool shared = group_size > 1;
  if (shared && rank >= group_size) TENON_TRAP("rank is %u, in a group of %u", rank, group_size);
  tenon::detail::LoadTileBoxes(tile, layout, map, column, row, mbarrier, shared ? group_size : 1,
                               shared ? rank : 0, true, shared, mask);
}

TENON_COMPOSITE uint32_t tenon_multicast_mask_x(uint32_t blocks_x, uint32_t y) {
  return ((1U << blocks_x) - 1) << y * blocks_x;
}

TENON_COMPOSITE uint32_t tenon_multicast_mask_y(uint32_t blocks_x, uint32_t blocks_y, uint32_t x) {
  // The quotient is the geometric series with a bit every `blocks_x` places.
  return ((1U << blocks_x * blocks_y) - 1) / ((1U << blocks_x) - 1) << x;
}
