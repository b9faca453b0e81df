// tensormap.replace and tensormap.cp_fenceproxy, with which a kernel makes its own maps.
#include <algorithm>
#include <cinttypes>

#include "intrinsics/sim/instructions/copy/tensor_map_proxy.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kEditAlignment = 128;

struct Field {
  std::string_view name;
  uint32_t offset, bytes;  // of the first axis's
  bool has_axis = false;
  bool less_one = false;
  uint32_t settings = 0;  // if it takes a constant below this
};

constexpr Field kFields[] = {
    {"global_address", offsetof(TensorMap, base), 8},
    {"rank", offsetof(TensorMap, last_axis), 1},
    {"box_dim", offsetof(TensorMap, last_in_box), 4, true, true},
    {"global_dim", offsetof(TensorMap, last_index), 4, true, true},
    {"global_stride", offsetof(TensorMap, pitches), 8, true},
    {"element_stride", offsetof(TensorMap, skipped), 1, true, true},
    {"elemtype", offsetof(TensorMap, element), 1, false, false, 16},
    {"interleave_layout", offsetof(TensorMap, interleave), 1, false, false, 3},
    {"swizzle_mode", offsetof(TensorMap, swizzle), 1, false, false, 5},
    {"swizzle_atomicity", offsetof(TensorMap, atom), 1, false, false, 4},
    {"fill_mode", offsetof(TensorMap, nan_fill), 1, false, false, 2},
};

struct Replacement {
  Space space;
  Field field;
};

void Replace(const Issuers& issuers, const Instruction& instruction) {
  const auto& [space, field] = instruction.Detail<Replacement>();
  const Thread thread = issuers.thread();
  const uint64_t address = issuers.Address(instruction[0]);
  const Span place = Locate(thread, space, address, TensorMap::kBytes, kEditAlignment, Use::kWrite);
  const bool global = place.region != nullptr && place.region->kind == Region::Kind::kGlobal;
  if (!global && place.region != &issuers.warp.block->shared) {
    Fail(thread, Fault::kUndefined,
         "0x%" PRIx64 " is in neither global memory nor this block's shared memory", address);
  }
  if (global) CheckTensorMapIsFree(thread, place);
  Access(issuers.warp, issuers.lanes).Update(place);
  auto& map = *reinterpret_cast<TensorMap*>(place.data);
  if (std::ranges::count(place.data, place.data + place.bytes, std::byte{0}) == TensorMap::kBytes) {
    map.mark = TensorMap::kMark;
  }
  if (map.mark != TensorMap::kMark || map.is_im2col()) {
    Fail(thread, Fault::kUndefined,
         "the memory holds neither zeros nor a tiled map that was made for the simulator");
  }
  uint64_t value = issuers.Get(instruction[1]) - (field.less_one ? 1 : 0);
  // What is too large for its byte stays too large, for the copy to report.
  if (field.bytes == 1) value = std::min<uint64_t>(value, UINT8_MAX);
  std::memcpy(place.data + field.offset, &value, field.bytes);
  map.UpdateFormat();
}

void DecodeReplace(Decoder& decoder) {
  decoder.NeedsSm(90);
  const auto* named =
      std::ranges::find_if(kFields, [&](const Field& field) { return decoder.Take(field.name); });
  if (named == std::end(kFields)) decoder.Malformed("it names no field of a tensor map");
  Field field = *named;
  const Space space = decoder.TakeSpace();
  if (space != Space::kGeneric && space != Space::kGlobal && space != Space::kShared) {
    decoder.Malformed("its map is in .global or .shared::cta");
  }
  const bool wide = field.bytes == 8;
  if (!decoder.Take("tile") || !decoder.Take("b1024") || !decoder.Take(wide ? "b64" : "b32")) {
    decoder.Malformed(wide ? "it needs .tile, .b1024 and .b64" : "it needs .tile, .b1024 and .b32");
  }
  decoder.Address(decoder[0], space);
  if (field.has_axis) {
    const uint64_t axis = decoder.Integer(decoder[1]);
    if (axis >= TensorMap::kMaxRank) decoder.Malformed("its dimension must be 0 to 4");
    field.offset += axis * field.bytes;
  }
  const ptx::Operand& value = decoder[field.has_axis ? 2 : 1];
  if (field.settings != 0 && static_cast<uint64_t>(decoder.Integer(value)) >= field.settings) {
    decoder.Malformed(Format("its value must be 0 to %u", field.settings - 1));
  }
  decoder.Read(value, wide ? kB64 : kB32);
  decoder.Run(ForEachCopy<Replace>, Replacement{space, field});
}

void Publish(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Issuers issuers = {warp, lanes};
  const Thread thread = issuers.thread();
  if (AlikeLanes(warp, instruction, lanes) != lanes) {
    Fail(thread, Fault::kUndefined, "the warp's lanes name different addresses");
  }
  const Span to = Locate(thread, Space::kGlobal, issuers.Address(instruction[0]), TensorMap::kBytes,
                         kEditAlignment, Use::kWrite);
  const Span from = Locate(thread, Space::kShared, issuers.Address(instruction[1]),
                           TensorMap::kBytes, kEditAlignment, Use::kRead);
  // Triton edits a map in one lane and publishes it with no other barrier between.
  warp.order.SyncLanes(lanes);
  CheckTensorMapIsFree(thread, to);
  Access access(warp, lanes);
  access.Read(from);
  access.Tag(ReleasedTag(instruction.Detail<Scope>())).Write(to, from.data);
  std::memcpy(to.data, from.data, TensorMap::kBytes);
  warp.order.SyncLanes(lanes);
}

void DecodePublish(Decoder& decoder) {
  decoder.NeedsSm(90);
  if (decoder.TakeSpace() != Space::kGlobal || decoder.TakeSpace() != Space::kShared) {
    decoder.Malformed("it copies to .global from .shared::cta");
  }
  for (const char* modifier : {"tensormap::generic", "release", "sync", "aligned"}) {
    if (!decoder.Take(modifier)) decoder.Malformed(Format("it needs .%s", modifier));
  }
  decoder.Address(decoder[0], Space::kGlobal);
  decoder.Address(decoder[1], Space::kShared);
  if (decoder.Integer(decoder[2]) != TensorMap::kBytes) decoder.Malformed("its size must be 128");
  decoder.Aligned();
  decoder.Run(Publish, TakeTensorMapScope(decoder));
}

const Opcodes opcodes = {{"tensormap.replace", DecodeReplace},
                         {"tensormap.cp_fenceproxy", DecodePublish}};

}  // namespace
}  // namespace tenon::sim
