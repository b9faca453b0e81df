// What the 128 bytes of a tensor map hold in the simulator.
#pragma once

#include <cstdint>

#include "intrinsics/sim/machine/warp.h"
#include "tenon/host.h"

namespace tenon::sim {

// `desc` has been validated, and has its defaults filled in.
tenon_tensor_map EncodeTensorMap(const tenon_tensor_map_desc& desc);

// Settings are numbered as tensormap.replace numbers them, and counts are stored less one. So, as
// on a GPU, zero bytes are a map that a kernel can fill in.
struct TensorMap {
  static constexpr uint32_t kBytes = sizeof(tenon_tensor_map);
  static constexpr uint32_t kMark = 0x70616d74;
  static constexpr uint32_t kMaxRank = 5;

  enum class Element : uint8_t {
    kU8,
    kU16,
    kU32,
    kS32,
    kU64,
    kS64,
    kF16,
    kF32,
    kF32Ftz,
    kF64,
    kBf16,
    kTf32,
    kTf32Ftz,
    kU4,
    kU4Padded,
    kU6Padded,
  };
  enum class Swizzle : uint8_t { kNone, k32, k64, k128, k96 };
  enum class Atom : uint8_t { k16, k32, k32Flipped, k64 };

  uint32_t rank() const { return last_axis + 1; }
  uint64_t size(uint32_t axis) const { return uint64_t{last_index[axis]} + 1; }
  uint64_t box(uint32_t axis) const { return uint64_t{last_in_box[axis]} + 1; }
  uint32_t stride(uint32_t axis) const { return skipped[axis] + 1U; }
  uint32_t swizzle_bytes() const {
    return swizzle == Swizzle::kNone ? 0 : 16U << static_cast<uint32_t>(swizzle);
  }
  uint32_t interleave_bytes() const { return interleave * 16U; }
  bool is_im2col() const { return pixels != 0; }
  bool is_padded() const { return element >= Element::kU4Padded; }
  uint32_t element_bits() const;
  // PTX's name, such as "bf16".
  const char* element_name() const;

  void UpdateFormat() {
    format = (static_cast<uint32_t>(element) & 15) << 7 | (interleave & 3U) << 11;
  }

  // Fails unless a copy can use it. A kernel may have put anything in any field.
  void Validate(Thread thread) const;

  uint64_t base;
  // A GPU keeps the element and the interleave here, and the checked build reads them. CUTLASS and
  // Triton clear another bit, for some drivers' sake.
  uint32_t format;
  uint32_t mark;
  uint64_t pitches[kMaxRank];  // the last belongs to no axis, but may be set
  uint32_t last_index[kMaxRank];
  uint32_t last_in_box[kMaxRank];
  uint16_t channels, pixels;  // 0 in a tiled map
  int16_t lower_corner[3], upper_corner[3];
  uint8_t skipped[kMaxRank];  // the element strides
  uint8_t last_axis;
  Element element;
  Swizzle swizzle;
  Atom atom;
  uint8_t interleave;
  uint8_t nan_fill;
  uint8_t padding[5];
};

static_assert(sizeof(TensorMap) == TensorMap::kBytes);

}  // namespace tenon::sim
