#include "intrinsics/sim/im2col.h"

#include <algorithm>

#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kFirstOffset = 5;  // in TensorRows::operands

int64_t WindowStart(const TensorMap& map, uint32_t axis) { return map.lower_corner[axis - 1]; }

int64_t WindowEnd(const TensorMap& map, uint32_t axis) {
  return static_cast<int64_t>(map.sizes[axis]) + map.upper_corner[axis - 1];
}

TensorRows::Coordinates PixelOrigin(const TensorRows& rows, uint32_t row) {
  const TensorMap& map = rows.map;
  const uint32_t image_axis = map.rank - 1;
  TensorRows::Coordinates origin = {rows.operands[0]};
  int64_t steps = row;
  for (uint32_t axis = 1; axis < image_axis; ++axis) {
    const int64_t stride = map.element_strides[axis];
    const auto steps_from = [&](int64_t at) {
      return (WindowEnd(map, axis) - at - 1) / stride + 1;
    };
    const int64_t beyond = steps - steps_from(rows.operands[axis]);
    const int64_t lap = steps_from(WindowStart(map, axis));
    origin[axis] = beyond < 0 ? rows.operands[axis] + steps * stride
                              : WindowStart(map, axis) + beyond % lap * stride;
    origin[axis] += rows.operands[kFirstOffset + axis - 1];
    steps = beyond < 0 ? 0 : 1 + beyond / lap;
  }
  origin[image_axis] = rows.operands[image_axis] + steps * map.element_strides[image_axis];
  return origin;
}

}  // namespace

TensorRows Im2colRows(const void* map, std::initializer_list<int32_t> coordinates,
                      std::initializer_list<uint32_t> offsets) {
  TensorRows rows = {.map = TensorMap::ReadFenced(map), .origin = PixelOrigin};
  if (rows.map.rank != coordinates.size() || rows.map.pixels == 0) {
    Fail(Fault::kUndefined, "it needs an im2col map of rank %zu, and this is %s map of rank %d",
         coordinates.size(), rows.map.pixels != 0 ? "an im2col" : "a tiled", rows.map.rank);
  }
  rows.rows = rows.map.pixels;
  rows.columns = rows.map.channels;
  std::ranges::copy(coordinates, rows.operands.begin());
  std::ranges::copy(offsets, rows.operands.begin() + kFirstOffset);
  // The spatial axes share 16 bits of offset.
  const uint32_t spatial_axes = rows.map.rank - 2;
  for (const uint32_t offset : offsets) {
    if (offset >> 16 / spatial_axes != 0) {
      Fail(Fault::kOutOfRange, "the offset %u does not fit in %u bits", offset, 16 / spatial_axes);
    }
  }
  for (uint32_t axis = 1; axis <= spatial_axes; ++axis) {
    const int32_t at = rows.operands[axis];
    if (at < WindowStart(rows.map, axis) || at >= WindowEnd(rows.map, axis)) {
      Fail(Fault::kOutOfRange, "coordinate %u is %d, which is outside the map's window", axis, at);
    }
  }
  return rows;
}

}  // namespace tenon::sim
