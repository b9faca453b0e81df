#include "intrinsics/device/matrix_descriptor.h"
#include "tenon/tcgen05.h"

namespace tenon::detail {

// What sets Blackwell's shared-memory descriptor apart from Hopper's.
constexpr uint64_t kTcgen05Version = uint64_t{1} << 46;

constexpr uint32_t kTcgen05Transposes = TENON_TCGEN05_TRANSPOSE_A | TENON_TCGEN05_TRANSPOSE_B;

TENON_INLINE bool IsTcgen05Narrow(uint32_t type) {
  return type == TENON_TCGEN05_E4M3 || type == TENON_TCGEN05_E5M2 || type == TENON_TCGEN05_E2M3 ||
         type == TENON_TCGEN05_E3M2 || type == TENON_TCGEN05_E2M1;
}

TENON_INLINE bool IsTcgen05Integer(uint32_t type) {
  return type == TENON_TCGEN05_U8 || type == TENON_TCGEN05_S8;
}

TENON_INLINE bool AreTcgen05Types(uint32_t d, uint32_t a, uint32_t b) {
  if (d == TENON_TCGEN05_S32) return IsTcgen05Integer(a) && IsTcgen05Integer(b);
  if (d != TENON_TCGEN05_F32 && d != TENON_TCGEN05_F16) return false;
  if (IsTcgen05Narrow(a)) return IsTcgen05Narrow(b);
  const bool needs_f32 = a == TENON_TCGEN05_BF16 || a == TENON_TCGEN05_TF32;
  return a == b && (a == TENON_TCGEN05_F16 || (needs_f32 && d == TENON_TCGEN05_F32));
}

TENON_INLINE bool IsTcgen05Byte(uint32_t type) {
  return type == TENON_TCGEN05_E4M3 || type == TENON_TCGEN05_E5M2 || IsTcgen05Integer(type);
}

TENON_INLINE bool CanTranspose(uint32_t type) {
  return !IsTcgen05Narrow(type) || IsTcgen05Byte(type);
}

// Only M = 256 implies two blocks, and only M = 32 or a shift implies weight-stationary. Any other
// shape is legal if one block can multiply it.
TENON_INLINE bool IsTcgen05Shape(uint32_t m, uint32_t n, uint32_t b_type, uint32_t options) {
  if (m < 32 || m > 256 || (m & (m - 1)) != 0 || n == 0 || n > 256) return false;
  if (m == 32 || (options & TENON_TCGEN05_MAX_SHIFT_32) != 0) {
    return m != 256 && n >= 64 && (n & (n - 1)) == 0;
  }
  const bool coarse = (IsTcgen05Byte(b_type) && (options & TENON_TCGEN05_TRANSPOSE_B) != 0) ||
                      (IsTcgen05Integer(b_type) && (n > 32 || m == 256));
  const uint32_t step = (coarse ? 16 : 8) * (m == 256 ? 2 : 1);
  return (n & (step - 1)) == 0;
}

TENON_INLINE void RequireMultiply(uint32_t m, uint32_t n, uint32_t a_type, uint32_t b_type,
                                  uint32_t options, uint32_t allowed) {
  if (!CanTranspose(a_type)) allowed &= ~TENON_TCGEN05_TRANSPOSE_A;
  if (!CanTranspose(b_type)) allowed &= ~TENON_TCGEN05_TRANSPOSE_B;
  if ((options & ~allowed) != 0 || !IsTcgen05Shape(m, n, b_type, options))
    TENON_TRAP(
        "no multiply of these types has m %u, n %u and options %#x; its options are within %#x", m,
        n, options, allowed);
}

// The fields that every kind has in the same place.
TENON_INLINE uint32_t InstructionFields(uint32_t m, uint32_t n, uint32_t a_code, uint32_t b_code,
                                        uint32_t options) {
  const uint32_t negate = (options & TENON_TCGEN05_NEGATE) != 0;
  return a_code << 7 | b_code << 10 | negate << 13 | (options & kTcgen05Transposes) << 15 |
         n / 8 << 17 | m / 16 << 24;
}

TENON_INLINE uint32_t ScaleFields(uint32_t type, uint32_t a_byte, uint32_t b_byte) {
  return b_byte << 4 | type % 8 << 23 | a_byte << 29;
}

}  // namespace tenon::detail

TENON_COMPOSITE uint64_t tenon_tcgen05_descriptor(tenon_shared_t address, uint32_t leading_bytes,
                                                  uint32_t stride_bytes, uint32_t swizzle) {
  const bool wide_atoms = swizzle == TENON_TCGEN05_SWIZZLE_128_ATOM_32;
  return tenon::detail::MatrixDescriptor(address, leading_bytes, stride_bytes,
                                         wide_atoms ? 0 : swizzle) |
         tenon::detail::kTcgen05Version | uint64_t{wide_atoms} << 61;
}

TENON_COMPOSITE uint64_t tenon_tcgen05_descriptor_k_major(tenon_shared_t tile, uint32_t swizzle) {
  return tenon::detail::SwizzledTileDescriptor(tile, swizzle) | tenon::detail::kTcgen05Version;
}

TENON_COMPOSITE uint64_t tenon_tcgen05_descriptor_k_major_split(tenon_shared_t tile,
                                                                tenon_shared_t rest) {
  constexpr uint64_t kLeadingIsAddress = uint64_t{1} << 52;
  return tenon_tcgen05_descriptor(tile, rest, 8 * 128, 128) | kLeadingIsAddress;
}

TENON_COMPOSITE uint64_t tenon_tcgen05_descriptor_mn_major(tenon_shared_t tile, uint32_t swizzle,
                                                           uint32_t box_bytes) {
  if (swizzle == TENON_TCGEN05_SWIZZLE_128_ATOM_32) {
    // This pattern repeats after four rows, not eight.
    return tenon_tcgen05_descriptor(tile, box_bytes, 4 * 128, swizzle);
  }
  return tenon::detail::SwizzledTileDescriptor(tile, swizzle, box_bytes) |
         tenon::detail::kTcgen05Version;
}

TENON_COMPOSITE uint64_t tenon_tcgen05_descriptor_advance(uint64_t descriptor, uint32_t bytes) {
  return tenon::detail::AdvanceDescriptor(descriptor, bytes);
}

TENON_COMPOSITE uint32_t tenon_tcgen05_instruction_descriptor(uint32_t m, uint32_t n,
                                                              uint32_t d_type, uint32_t a_type,
                                                              uint32_t b_type, uint32_t options) {
  if (!tenon::detail::AreTcgen05Types(d_type, a_type, b_type))
    TENON_TRAP("no multiply has the types %u, %u and %u for D, A and B", d_type, a_type, b_type);
  const uint32_t allowed =
      tenon::detail::kTcgen05Transposes | TENON_TCGEN05_MAX_SHIFT_32 |
      (d_type == TENON_TCGEN05_S32 ? TENON_TCGEN05_SATURATE : TENON_TCGEN05_NEGATE);
  tenon::detail::RequireMultiply(m, n, a_type, b_type, options, allowed);
  return tenon::detail::InstructionFields(m, n, a_type % 8, b_type % 8, options) |
         (options & TENON_TCGEN05_SATURATE) | d_type % 8 << 4 |
         options / TENON_TCGEN05_MAX_SHIFT_8 << 30;
}

TENON_COMPOSITE uint32_t tenon_tcgen05_instruction_descriptor_mxf8f6f4(
    uint32_t m, uint32_t n, uint32_t a_type, uint32_t b_type, uint32_t scale_a_byte,
    uint32_t scale_b_byte, uint32_t options) {
  using tenon::detail::IsTcgen05Narrow;
  if (!IsTcgen05Narrow(a_type) || !IsTcgen05Narrow(b_type))
    TENON_TRAP("the types of A and B are %u and %u, and must have at most 8 bits", a_type, b_type);
  if (m < 128 || (scale_a_byte | scale_b_byte) > 3)
    TENON_TRAP(
        "m is %u and the scale bytes are %u and %u; m must be at least 128, and they at most 3", m,
        scale_a_byte, scale_b_byte);
  const uint32_t allowed = tenon::detail::kTcgen05Transposes | TENON_TCGEN05_NEGATE;
  tenon::detail::RequireMultiply(m, n, a_type, b_type, options, allowed);
  return tenon::detail::InstructionFields(m, n, a_type % 8, b_type % 8, options) |
         tenon::detail::ScaleFields(TENON_TCGEN05_UE8M0, scale_a_byte, scale_b_byte);
}

TENON_COMPOSITE uint32_t tenon_tcgen05_instruction_descriptor_mxf4(uint32_t m, uint32_t n,
                                                                   uint32_t scale_type,
                                                                   uint32_t scale_a_byte,
                                                                   uint32_t scale_b_byte,
                                                                   uint32_t options) {
  constexpr uint32_t kE2m1 = 1;  // not its code in the other kinds
  if (scale_type != TENON_TCGEN05_UE8M0 && scale_type != TENON_TCGEN05_UE4M3)
    TENON_TRAP("scale_type is %u, and must be UE8M0 or UE4M3", scale_type);
  const bool k96 = (options & TENON_TCGEN05_K96) != 0;
  // A row has 2 or 3 factors, or twice as many with ue4m3, and each multiply starts after the last.
  const uint32_t offsets = scale_type == TENON_TCGEN05_UE4M3 ? (k96 ? 2 : 0) : (k96 ? 3 : 2);
  if (m < (k96 ? 256U : 128U) || ((scale_a_byte | scale_b_byte) & ~offsets) != 0)
    TENON_TRAP(
        "m is %u and the scale bytes are %u and %u; m must be at least %u, and they within %#x", m,
        scale_a_byte, scale_b_byte, k96 ? 256 : 128, offsets);
  tenon::detail::RequireMultiply(m, n, TENON_TCGEN05_E2M1, TENON_TCGEN05_E2M1, options,
                                 TENON_TCGEN05_NEGATE | TENON_TCGEN05_K96);
  return tenon::detail::InstructionFields(m, n, kE2m1, kE2m1, options) |
         tenon::detail::ScaleFields(scale_type, scale_a_byte, scale_b_byte) |
         options / TENON_TCGEN05_K96 << 31;
}

TENON_COMPOSITE uint64_t tenon_tcgen05_zero_column_descriptor(uint32_t zeroed, uint32_t used,
                                                              uint32_t starts,
                                                              uint32_t first_zeroed,
                                                              uint32_t shift) {
  if (shift > 32) TENON_TRAP("shift is %u, and must be at most 32", shift);
  if (zeroed == 0) return uint64_t{shift} << 56;
  if (zeroed > 256 || used == 0 || used > 256 || first_zeroed > 15)
    TENON_TRAP(
        "zeroed is %u, used %u and first_zeroed %u; they must be at most 256, 1 to 256 and at most "
        "15",
        zeroed, used, first_zeroed);
  constexpr uint32_t kHasMask = 1 << 7;
  const uint64_t high =
      first_zeroed | kHasMask | (zeroed - 1) << 8 | (used - 1) << 16 | shift << 24;
  return high << 32 | starts;
}
