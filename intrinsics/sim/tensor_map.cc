#include "intrinsics/sim/tensor_map.h"

#include <algorithm>

#include "intrinsics/host/backend.h"
#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kMark = 0x70616d74;
static_assert(sizeof(TensorMap) <= sizeof(tenon_tensor_map));

}  // namespace

tenon_tensor_map TensorMap::Encode(const tenon_tensor_map_desc& desc) {
  TensorMap map;
  std::memset(&map, 0, sizeof map);  // padding too, so that equal maps have equal bytes
  map.base = reinterpret_cast<uintptr_t>(desc.base);
  std::ranges::copy(desc.sizes, map.sizes);
  std::ranges::copy(desc.pitches, map.pitches);
  map.mark = kMark;
  std::ranges::copy(desc.box, map.box);
  map.channels = desc.im2col.channels;
  map.pixels = desc.im2col.pixels;
  std::ranges::copy(desc.im2col.lower_corner, map.lower_corner);
  std::ranges::copy(desc.im2col.upper_corner, map.upper_corner);
  std::ranges::copy(desc.element_strides, map.element_strides);
  map.element = desc.element;
  map.rank = desc.rank;
  map.swizzle_bytes = desc.swizzle_bytes;
  map.swizzle_atom_bytes = desc.swizzle_atom_bytes;
  map.interleave_bytes = desc.interleave_bytes;
  map.nan_fill = desc.nan_fill != 0;
  tenon_tensor_map encoded = {};
  std::memcpy(&encoded, &map, sizeof map);
  return encoded;
}

TensorMap TensorMap::Read(const void* map) {
  TensorMap fields;
  std::memcpy(&fields, Global(map, sizeof(tenon_tensor_map), alignof(tenon_tensor_map)),
              sizeof fields);
  if (fields.mark != kMark) {
    Fail(Fault::kUndefined, "%p holds no tensor map that was made for the simulator", map);
  }
  return fields;
}

uint32_t TensorMap::element_bytes() const {
  return host::ElementBits(static_cast<tenon_element>(element)) / 8;
}

}  // namespace tenon::sim
