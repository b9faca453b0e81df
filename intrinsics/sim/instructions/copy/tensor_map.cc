#include "intrinsics/sim/instructions/copy/tensor_map.h"

#include <algorithm>
#include <bit>
#include <cinttypes>

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {
namespace {

// In the order of TensorMap::Element.
constexpr struct {
  const char* name;
  uint32_t bits;
  tenon_element host;
} kElements[] = {
    {"u8", 8, TENON_ELEMENT_U8},
    {"u16", 16, TENON_ELEMENT_U16},
    {"u32", 32, TENON_ELEMENT_U32},
    {"s32", 32, TENON_ELEMENT_I32},
    {"u64", 64, TENON_ELEMENT_U64},
    {"s64", 64, TENON_ELEMENT_I64},
    {"f16", 16, TENON_ELEMENT_F16},
    {"f32", 32, TENON_ELEMENT_F32},
    {"f32.ftz", 32, TENON_ELEMENT_F32_FTZ},
    {"f64", 64, TENON_ELEMENT_F64},
    {"bf16", 16, TENON_ELEMENT_BF16},
    {"tf32", 32, TENON_ELEMENT_TF32},
    {"tf32.ftz", 32, TENON_ELEMENT_TF32_FTZ},
    {"b4x16", 4, TENON_ELEMENT_U4},
    {"b4x16_p64", 4, TENON_ELEMENT_U4_PADDED},
    {"b6x16_p32", 6, TENON_ELEMENT_U6_PADDED},
};

void ValidateSettings(const TensorMap& map, Thread thread) {
  using enum TensorMap::Element;
  if (map.swizzle == TensorMap::Swizzle::k96 || map.atom == TensorMap::Atom::k32Flipped) {
    Fail(thread, Fault::kUnavailable, "the 96-byte swizzle and the 8-byte flip have no model");
  }
  if (map.rank() > TensorMap::kMaxRank) {
    Fail(thread, Fault::kUndefined, "the tensor map's rank must be 1 to 5");
  }
  if (map.atom != TensorMap::Atom::k16 && map.swizzle_bytes() % 128 != 0) {
    Fail(thread, Fault::kUndefined, "only the 128-byte swizzle has atoms wider than 16 bytes");
  }
  if (map.nan_fill != 0 && (map.element < kF16 || map.element > kTf32Ftz)) {
    Fail(thread, Fault::kUndefined, "the tensor map fills with NaN, which %s does not have",
         map.element_name());
  }
  if (map.interleave != 0 && (map.rank() < 3 || map.element >= kU4)) {
    Fail(thread, Fault::kUndefined,
         "an interleaved tensor has at least 3 dimensions, and elements of whole bytes");
  }
  if (map.is_im2col() &&
      (map.rank() < 3 || map.pixels > 1024 || map.channels == 0 || map.channels > 256)) {
    Fail(thread, Fault::kUndefined,
         "an im2col map has at least 3 dimensions, up to 256 channels and up to 1024 pixels");
  }
}

void ValidateAxes(const TensorMap& map, Thread thread) {
  const uint32_t alignment = std::max(map.interleave_bytes(), 16U);
  if (map.base % alignment != 0) {
    Fail(thread, Fault::kMisaligned, "the tensor's address, 0x%" PRIx64 ", is no multiple of %u",
         map.base, alignment);
  }
  for (uint32_t axis = 0; axis < map.rank(); ++axis) {
    if (!map.is_im2col() && map.box(axis) > 256) {
      Fail(thread, Fault::kUndefined, "the box's size %u is %u, and must be 1 to 256", axis,
           static_cast<uint32_t>(map.box(axis)));
    }
    if (map.stride(axis) > 8) {
      Fail(thread, Fault::kUndefined, "the element stride %u must be 1 to 8", axis);
    }
    if (axis == 0) continue;
    if (const uint64_t pitch = map.pitches[axis - 1]; pitch % alignment != 0 || pitch >> 40 != 0) {
      Fail(thread, Fault::kMisaligned,
           "the tensor's stride %u is %" PRIu64 " bytes, and must be a multiple of %u below 2^40",
           axis - 1, pitch, alignment);
    }
  }
}

}  // namespace

uint32_t TensorMap::element_bits() const { return kElements[static_cast<size_t>(element)].bits; }

const char* TensorMap::element_name() const { return kElements[static_cast<size_t>(element)].name; }

void TensorMap::Validate(Thread thread) const {
  if (mark != kMark || element > Element::kU6Padded || swizzle > Swizzle::k96 || atom > Atom::k64 ||
      interleave > 2) {
    Report(thread, Fault::kUndefined, "its map is no tensor map that was made for the simulator")
        .Remedy("encode the map on the device that runs the kernel")
        .Fail();
  }
  ValidateSettings(*this, thread);
  ValidateAxes(*this, thread);
}

tenon_tensor_map EncodeTensorMap(const tenon_tensor_map_desc& desc) {
  TensorMap map = {};
  map.base = reinterpret_cast<uintptr_t>(desc.base);
  map.mark = TensorMap::kMark;
  std::ranges::copy(desc.pitches, map.pitches);
  for (uint32_t axis = 0; axis < desc.rank; ++axis) {
    map.last_index[axis] = desc.sizes[axis] - 1;
    map.last_in_box[axis] = desc.box[axis] - 1;
    map.skipped[axis] = std::max(desc.element_strides[axis], 1U) - 1;
  }
  map.channels = desc.im2col.channels;
  map.pixels = desc.im2col.pixels;
  std::ranges::copy(desc.im2col.lower_corner, map.lower_corner);
  std::ranges::copy(desc.im2col.upper_corner, map.upper_corner);
  map.last_axis = desc.rank - 1;
  for (size_t i = 0; i < std::size(kElements); ++i) {
    if (kElements[i].host == desc.element) map.element = static_cast<TensorMap::Element>(i);
  }
  map.swizzle = static_cast<TensorMap::Swizzle>(std::bit_width(desc.swizzle_bytes / 32));
  if (desc.swizzle_atom_bytes == 32) map.atom = TensorMap::Atom::k32;
  if (desc.swizzle_atom_bytes == 64) map.atom = TensorMap::Atom::k64;
  map.interleave = desc.interleave_bytes / 16;
  map.nan_fill = desc.nan_fill != 0 ? 1 : 0;
  map.UpdateFormat();
  return std::bit_cast<tenon_tensor_map>(map);
}

}  // namespace tenon::sim
