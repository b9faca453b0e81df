// The rules of a tensor map. The driver answers a breach of any of them with "invalid value".
#include <algorithm>
#include <cstring>

#include "intrinsics/host/backend.h"

namespace tenon::host {
namespace {

using Desc = tenon_tensor_map_desc;

constexpr uint32_t kMaxRank = 5;

bool IsOneOf(uint32_t value, std::initializer_list<uint32_t> legal) {
  return std::ranges::find(legal, value) != legal.end();
}

bool IsPacked(const Desc& desc) { return desc.element >= TENON_ELEMENT_U4; }
bool IsPadded(const Desc& desc) { return desc.element >= TENON_ELEMENT_U4_PADDED; }
bool IsFloat(const Desc& desc) { return desc.element >= TENON_ELEMENT_F16 && !IsPacked(desc); }

uint32_t SharedBits(const Desc& desc) { return IsPadded(desc) ? 8 : ElementBits(desc.element); }

void ValidateOptions(const Desc& desc, uint32_t sm) {
  Require(IsOneOf(desc.swizzle_bytes, {0, 32, 64, 128}), "desc.swizzle_bytes is ",
          desc.swizzle_bytes, "; it must be 0, 32, 64 or 128");
  Require(IsOneOf(desc.swizzle_atom_bytes, {16, 32, 64}) &&
              (desc.swizzle_atom_bytes == 16 || desc.swizzle_bytes == 128),
          "desc.swizzle_atom_bytes is ", desc.swizzle_atom_bytes,
          "; it must be 0 or 16, or with the 128-byte swizzle 32 or 64");
  Require(IsOneOf(desc.l2_promotion_bytes, {0, 64, 128, 256}), "desc.l2_promotion_bytes is ",
          desc.l2_promotion_bytes, "; it must be 0, 64, 128 or 256");
  Require(IsOneOf(desc.interleave_bytes, {0, 16, 32}), "desc.interleave_bytes is ",
          desc.interleave_bytes, "; it must be 0, 16 or 32");
  Require(desc.interleave_bytes == 0 || desc.rank >= 3, "desc.rank is ", desc.rank,
          "; an interleaved tensor has at least 3 dimensions");
  Require(desc.interleave_bytes != 32 || desc.swizzle_bytes == 32, "desc.swizzle_bytes is ",
          desc.swizzle_bytes, "; the 32-byte interleave needs the 32-byte swizzle");
  Require(!desc.nan_fill || IsFloat(desc), "desc.nan_fill needs a floating-point element");
  if (sm < 100 && (IsPacked(desc) || desc.swizzle_atom_bytes != 16)) {
    Fail(TENON_ERROR_UNSUPPORTED,
         IsPacked(desc) ? "a packed desc.element" : "desc.swizzle_atom_bytes",
         " needs sm_100 or later, and the device is sm_", sm);
  }
  if (IsPadded(desc)) {
    Require(IsOneOf(desc.swizzle_bytes, {0, 128}), "desc.swizzle_bytes is ", desc.swizzle_bytes,
            "; a padded element needs 0 or 128");
    Require(desc.element != TENON_ELEMENT_U4_PADDED || desc.swizzle_atom_bytes != 64,
            "desc.swizzle_atom_bytes is 64, which padded 4-bit elements do not have");
    Require(desc.element != TENON_ELEMENT_U6_PADDED || desc.interleave_bytes == 0,
            "desc.interleave_bytes must be 0 for 6-bit elements");
  }
}

void ValidateTensor(const Desc& desc) {
  const uint32_t alignment = desc.interleave_bytes == 32 || IsPadded(desc) ? 32 : 16;
  Require(desc.base != nullptr, "desc.base is null");
  Require(reinterpret_cast<uintptr_t>(desc.base) % alignment == 0, "desc.base is ", desc.base,
          "; it must be aligned to ", alignment, " bytes");
  for (uint32_t i = 0; i < desc.rank; ++i) {
    Require(desc.sizes[i] >= 1 && desc.sizes[i] <= uint64_t{1} << 32, "desc.sizes[", i, "] is ",
            desc.sizes[i], "; it must be 1 to 2^32");
    Require(desc.element_strides[i] <= 8, "desc.element_strides[", i, "] is ",
            desc.element_strides[i], "; it must be at most 8");
  }
  for (uint32_t i = 0; i + 1 < desc.rank; ++i) {
    Require(desc.pitches[i] % alignment == 0 && desc.pitches[i] < uint64_t{1} << 40,
            "desc.pitches[", i, "] is ", desc.pitches[i], " bytes; it must be a multiple of ",
            alignment, " below 2^40");
  }
  const uint32_t multiple = IsPadded(desc) ? 128 : IsPacked(desc) ? 2 : 1;
  Require(desc.sizes[0] % multiple == 0, "desc.sizes[0] is ", desc.sizes[0],
          "; for this packed element it must be a multiple of ", multiple);
  if (desc.interleave_bytes != 0) return;
  Require(desc.element_strides[0] == 1, "desc.element_strides[0] is ", desc.element_strides[0],
          "; only an interleaved tensor has a stride in dimension 0");
  const uint64_t row_bytes = desc.sizes[0] * ElementBits(desc.element) / 8;
  Require(desc.load_only || row_bytes % 16 == 0, "desc.sizes[0] makes rows of ", row_bytes,
          " bytes, and a store would overwrite what follows each up to a multiple of 16; set "
          "desc.load_only, or widen sizes[0] over padding that may be overwritten");
  // The driver takes these without a word.
  for (uint32_t i = 0; i + 1 < desc.rank; ++i) {
    Require(desc.load_only || desc.sizes[i + 1] == 1 || desc.pitches[i] >= row_bytes,
            "desc.pitches[", i, "] is ", desc.pitches[i], " bytes, so rows of ", row_bytes,
            " bytes overlap; count it in bytes, or set desc.load_only if that is meant");
  }
}

// `name` is the field that holds the elements in one row of shared memory.
void ValidateRow(const Desc& desc, const char* name, uint32_t elements) {
  Require(!IsPadded(desc) || elements == 128, name, " is ", elements,
          "; for a padded element it must be 128");
  const uint32_t bits = elements * SharedBits(desc);
  Require(bits % 128 == 0, name, " is ", elements, ", or ", bits / 8.0,
          " bytes; it must be a multiple of 16 bytes");
  Require(desc.swizzle_bytes == 0 || desc.interleave_bytes != 0 || bits / 8 <= desc.swizzle_bytes,
          name, " is ", elements, ", or ", bits / 8,
          " bytes; it must be at most desc.swizzle_bytes, ", desc.swizzle_bytes);
}

// Each returns the elements in one copy.
uint64_t ValidateBox(const Desc& desc) {
  uint64_t elements = 1;
  for (uint32_t i = 0; i < desc.rank; ++i) {
    Require(desc.box[i] >= 1 && desc.box[i] <= 256, "desc.box[", i, "] is ", desc.box[i],
            "; it must be 1 to 256");
    elements *= (desc.box[i] + desc.element_strides[i] - 1) / desc.element_strides[i];
  }
  ValidateRow(desc, "desc.box[0]", desc.box[0]);
  return elements;
}

uint64_t ValidateIm2col(const Desc& desc) {
  const uint32_t channels = desc.im2col.channels, pixels = desc.im2col.pixels;
  const int32_t *lower = desc.im2col.lower_corner, *upper = desc.im2col.upper_corner;
  Require(desc.rank >= 3, "desc.rank is ", desc.rank, "; an im2col map has at least 3 dimensions");
  Require(desc.box[0] == 0, "desc.box and desc.im2col are both set; a map has one of them");
  Require(channels >= 1 && channels <= 256, "desc.im2col.channels is ", channels,
          "; it must be 1 to 256");
  Require(pixels >= 1 && pixels <= 1024, "desc.im2col.pixels is ", pixels,
          "; it must be 1 to 1024");
  ValidateRow(desc, "desc.im2col.channels", channels);
  const int32_t limit = desc.rank == 3 ? 32768 : desc.rank == 4 ? 128 : 16;
  for (uint32_t i = 0; i + 2 < desc.rank; ++i) {
    for (const auto& [name, corner] :
         {std::pair{"lower", lower[i]}, std::pair{"upper", upper[i]}}) {
      Require(corner >= -limit && corner < limit, "desc.im2col.", name, "_corner[", i, "] is ",
              corner, "; at rank ", desc.rank, " it must be ", -limit, " to ", limit - 1);
    }
    // An interleaved tensor has no dimension of channels before the image.
    const uint32_t axis = desc.interleave_bytes != 0 ? i : i + 1;
    Require(desc.sizes[axis] <= INT32_MAX - 2 * uint64_t{32768}, "desc.sizes[", axis, "] is ",
            desc.sizes[axis], "; an im2col image's sides are below 2^31 - 2^16");
    Require(static_cast<int64_t>(desc.sizes[axis]) + upper[i] > lower[i], "desc.im2col's corners ",
            lower[i], " and ", upper[i], " leave nothing of desc.sizes[", axis, "], which is ",
            desc.sizes[axis]);
  }
  return channels * pixels;
}

}  // namespace

uint32_t ElementBits(tenon_element element) {
  static constexpr uint8_t kBits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};
  return kBits[element - TENON_ELEMENT_U8];
}

Desc ValidateTensorMap(const Desc& desc, const tenon_device_info& device) {
  const uint32_t sm = device.sm;
  if (sm < 90) {
    Fail(TENON_ERROR_UNSUPPORTED, "tensor maps need sm_90 or later, and the device is sm_", sm);
  }
  Require(desc.element >= TENON_ELEMENT_U8 && desc.element <= TENON_ELEMENT_U6_PADDED,
          "desc.element is ", +desc.element, ", which is no tenon_element");
  Require(desc.rank >= 1 && desc.rank <= kMaxRank, "desc.rank is ", desc.rank,
          "; it must be 1 to 5");
  Desc valid = desc;
  for (uint32_t& stride : valid.element_strides) stride = std::max(stride, 1u);
  for (uint32_t i = desc.rank; i < kMaxRank; ++i) {
    valid.sizes[i] = valid.box[i] = valid.element_strides[i] = 1;
    valid.pitches[i - 1] = 0;
  }
  if (valid.swizzle_atom_bytes == 0) valid.swizzle_atom_bytes = 16;
  ValidateOptions(valid, sm);
  ValidateTensor(valid);
  const bool is_im2col = valid.im2col.channels != 0 || valid.im2col.pixels != 0;
  const uint64_t bytes =
      (is_im2col ? ValidateIm2col(valid) : ValidateBox(valid)) * SharedBits(valid) / 8;
  Require(bytes <= device.shared_bytes, is_im2col ? "desc.im2col" : "desc.box", " has ", bytes,
          " bytes; it must fit in a block's shared memory, ", device.shared_bytes);
  return valid;
}

}  // namespace tenon::host

tenon_status tenon_tensor_map_encode(tenon_device* device, const tenon_tensor_map_desc* desc,
                                     void* map) {
  using tenon::host::NotNull;
  return tenon::host::Guard(__func__, [&] {
    tenon::host::Require(map != nullptr, "map is null");
    const tenon_device_info& info = NotNull(device, "device").info;
    const tenon_tensor_map encoded =
        device->EncodeTensorMap(tenon::host::ValidateTensorMap(NotNull(desc, "desc"), info));
    std::memcpy(map, &encoded, sizeof(encoded));
  });
}
