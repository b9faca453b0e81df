#include "intrinsics/sim/tensor_map.h"

#include <algorithm>
#include <map>

#include "intrinsics/host/backend.h"
#include "intrinsics/sim/core/collective.h"
#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kMark = 0x70616d74;
static_assert(sizeof(TensorMap) <= sizeof(tenon_tensor_map));
constexpr uint32_t kEditAlignment = 128;

struct MapFences : State {
  std::vector<TensorMap*> unreleased;
  std::map<const void*, uint32_t> acquired_versions;
};

MapFences& BlockFences() { return ThisBlock().states.Get<MapFences>(); }

TensorMap* Editable(std::byte* memory) {
  auto* map = reinterpret_cast<TensorMap*>(memory);
  if (map->mark != kMark || map->pixels != 0) {
    Fail(Fault::kUndefined, "the memory holds no tiled map that was made for the simulator");
  }
  return map;
}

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

TensorMap TensorMap::ReadFenced(const void* map) {
  const TensorMap fields = Read(map);
  if (fields.version != 0 && BlockFences().acquired_versions[map] != fields.version) {
    Fail(Fault::kProxyFence, "a kernel wrote the tensor map at %p, and %s", map,
         fields.unreleased ? "did not release it" : "this block has not acquired it since");
  }
  return fields;
}

uint32_t TensorMap::element_bytes() const {
  return host::ElementBits(static_cast<tenon_element>(element)) / 8;
}

TensorMap* EditTensorMap(void* map) {
  TensorMap* fields = Editable(Global(map, sizeof(tenon_tensor_map), kEditAlignment));
  ++fields->version;
  fields->unreleased = true;
  BlockFences().unreleased.push_back(fields);
  return fields;
}

TensorMap* EditTensorMap(tenon_shared_t map) {
  return Editable(Access(map, sizeof(tenon_tensor_map), kEditAlignment, Use::kWrite));
}

void PublishTensorMap(void* destination, tenon_shared_t source) {
  bool unused = false;
  WarpCollective(kAllLanes, unused, [&](bool* const* /*lanes*/) {
    constexpr uint32_t kBytes = sizeof(tenon_tensor_map);
    auto* slot = reinterpret_cast<TensorMap*>(Global(destination, kBytes, kEditAlignment));
    const uint32_t version = slot->mark == kMark ? slot->version : 0;
    std::memcpy(slot, Access(source, kBytes, kEditAlignment, Use::kRead), kBytes);
    slot->version = version + 1;
    slot->unreleased = false;
  });
}

void ReleaseTensorMaps() {
  for (TensorMap* map : BlockFences().unreleased) map->unreleased = false;
  BlockFences().unreleased.clear();
}

void AcquireTensorMap(const void* map) {
  const TensorMap fields = TensorMap::Read(map);
  if (!fields.unreleased) BlockFences().acquired_versions[map] = fields.version;
}

}  // namespace tenon::sim
