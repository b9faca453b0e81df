// Integer types, known at decoding.
#pragma once

#include <algorithm>

#include "intrinsics/sim/instructions/arithmetic/lanewise.h"

namespace tenon::sim {

using Int128 = __int128;

// Of 1 to 64 bits.
struct Integer {
  Integer(uint32_t bits, bool is_signed) : bits(bits), is_signed(is_signed) {}
  explicit Integer(Type type) : Integer(type.bits, type.kind == Type::Kind::kSigned) {}

  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }
  uint64_t sign() const { return uint64_t{is_signed} << (bits - 1); }
  Int128 least() const { return -Int128{sign()}; }
  Int128 most() const { return mask() >> is_signed; }

  // Of the low bits of `word`.
  Int128 Value(uint64_t word) const { return Int128{(word & mask()) ^ sign()} - sign(); }
  Int128 Clamp(Int128 value) const { return std::clamp(value, least(), most()); }

  uint8_t bits;
  bool is_signed;
};

inline Type TakeTypeOf(Decoder& decoder, std::initializer_list<std::string_view> names) {
  return *TypeNamed(names.begin()[TakeChoice(decoder, names)]);
}

inline Type TakeIntegerType(Decoder& decoder) {
  return TakeTypeOf(decoder, {"u16", "u32", "u64", "s16", "s32", "s64"});
}

// Calls `define` with a zero of the row's type. That serves where a result's low bits depend only
// on the operands' low bits.
template <class Define>
void ForRow(Type type, Define define) {
  type.bits == 64 ? define(uint64_t{}) : define(uint32_t{});
}

// Calls `define` with a zero of the type itself.
template <class Define>
void ForInteger(Type type, Define define) {
  const bool is_signed = type.kind == Type::Kind::kSigned;
  if (type.bits == 16) return is_signed ? define(int16_t{}) : define(uint16_t{});
  if (type.bits == 32) return is_signed ? define(int32_t{}) : define(uint32_t{});
  is_signed ? define(int64_t{}) : define(uint64_t{});
}

// add, sub and mad with .cc, and addc, subc and madc.
void DecodeWithCarry(Decoder& decoder);

}  // namespace tenon::sim
