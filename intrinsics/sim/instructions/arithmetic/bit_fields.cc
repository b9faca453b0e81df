// Counting, finding, extracting and permuting bits.
#include <bit>

#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kNotFound = ~0U;

template <class T>
T LowBits(uint32_t count) {
  return count >= sizeof(T) * 8 ? ~T{0} : (T{1} << count) - 1;
}

// PTX allows a field's start and length up to 255. Beyond that, a GPU takes the low byte for 32
// bits but the whole number for 64.
template <class T>
uint32_t FieldNumber(uint32_t number) {
  return sizeof(T) == 4 ? number & 0xff : std::min(number, 0xffU);
}

void DecodeCount(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"b32", "b64"});
  Operands(decoder, kB32, {type});
  ForRow(type, [&]<class T>(T) {
    decoder.opcode() == "popc" ? Vectorised(decoder, [](T a) { return std::popcount(a); })
                               : Vectorised(decoder, [](T a) { return std::countl_zero(a); });
  });
}

void DecodeBfind(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"u32", "s32", "u64", "s64"});
  Operands(decoder, kB32, {type});
  PerLane(decoder, [integer = Integer(type), shift = decoder.Take("shiftamt")](uint64_t a) {
    const uint32_t width = std::bit_width((a & integer.sign()) != 0 ? ~a & integer.mask() : a);
    return width == 0 ? kNotFound : shift ? integer.bits - width : width - 1;
  });
}

void DecodeFns(Decoder& decoder) {
  TakeChoice(decoder, {"b32"});
  Operands(decoder, kB32, {kB32, kB32, kB32});
  PerLane(decoder, [](uint32_t mask, uint32_t base, int32_t offset) {
    if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : kNotFound;
    if (offset == INT32_MIN) return 0U;  // as on a GPU
    const int32_t step = offset > 0 ? 1 : -1;
    for (uint32_t at = base; at < 32; at += step) {
      if ((mask >> at & 1) == 0) continue;
      offset -= step;
      if (offset == 0) return at;
    }
    return kNotFound;
  });
}

void DecodeBrev(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"b32", "b64"});
  Operands(decoder, type, {type});
  PerLane(decoder,
          [spare = 64 - type.bits](uint64_t a) { return __builtin_bitreverse64(a) >> spare; });
}

void DecodeBfe(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"u32", "s32", "u64", "s64"});
  Operands(decoder, type, {type, kB32, kB32});
  ForRow(type, [&]<class T>(T) {
    const T is_signed = type.kind == Type::Kind::kSigned;
    Vectorised(decoder, [is_signed](T a, uint32_t start, uint32_t length) -> T {
      constexpr uint32_t kTop = sizeof(T) * 8 - 1;
      start = FieldNumber<T>(start);
      length = FieldNumber<T>(length);
      const T fill = length == 0 ? 0 : -(a >> std::min(start + length - 1, kTop) & is_signed);
      const T field = start > kTop ? 0 : LowBits<T>(std::min(length, kTop + 1 - start));
      return (a >> (start & kTop) & field) | (fill & ~field);
    });
  });
}

void DecodeBfi(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"b32", "b64"});
  Operands(decoder, type, {type, type, kB32, kB32});
  ForRow(type, [&]<class T>(T) {
    Vectorised(decoder, [](T a, T b, uint32_t start, uint32_t length) -> T {
      start = FieldNumber<T>(start);
      length = FieldNumber<T>(length);
      if (start >= sizeof(T) * 8) return b;
      const T field = LowBits<T>(length) << start;
      return (a << start & field) | (b & ~field);
    });
  });
}

// What .wrap and .clamp make of a count of bits.
struct Limit {
  explicit Limit(Decoder& decoder) : mask(TakeChoice(decoder, {"wrap", "clamp"}) == 0 ? 31 : ~0U) {}
  uint32_t operator()(uint32_t count) const { return std::min(count & mask, 32U); }

  uint32_t mask;
};

void DecodeSzext(Decoder& decoder) {
  const bool is_signed = TakeChoice(decoder, {"u32", "s32"}) == 1;
  Operands(decoder, kB32, {kB32, kB32});
  PerLane(decoder, [is_signed, limit = Limit(decoder)](uint32_t a, uint32_t bits) {
    return limit(bits) == 0 ? 0 : Integer(limit(bits), is_signed).Value(a);
  });
}

void DecodeBmsk(Decoder& decoder) {
  TakeChoice(decoder, {"b32"});
  Operands(decoder, kB32, {kB32, kB32});
  PerLane(decoder, [limit = Limit(decoder)](uint32_t start, uint32_t length) {
    return LowBits<uint64_t>(limit(length)) << limit(start);
  });
}

void DecodeFunnelShift(Decoder& decoder) {
  const bool left = TakeChoice(decoder, {"l", "r"}) == 0;
  TakeChoice(decoder, {"b32"});
  Operands(decoder, kB32, {kB32, kB32, kB32});
  Vectorised(decoder, [left, limit = Limit(decoder)](uint32_t low, uint32_t high, uint32_t count) {
    const uint32_t right = left ? 32 - limit(count) : limit(count);
    return (right < 32 ? low >> right : 0) | (right > 0 ? high << (32 - right) : 0);
  });
}

uint32_t Permute(uint32_t a, uint32_t b, uint32_t selectors) {
  uint32_t result = 0;
  for (uint32_t i = 0; i < 4; ++i) {
    const uint32_t selector = selectors >> i * 4;
    const uint32_t byte = ((selector & 4) != 0 ? b : a) >> (selector & 3) * 8 & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << i * 8;
  }
  return result;
}

void DecodePrmt(Decoder& decoder) {
  TakeChoice(decoder, {"b32"});
  Operands(decoder, kB32, {kB32, kB32, kB32});
  // The selectors that a mode has for each value of c's two low bits.
  const std::optional<uint64_t> table = decoder.TakeOne<uint64_t>({
      {"f4e", 0x6543'5432'4321'3210},
      {"b4e", 0x0123'7012'6701'5670},
      {"rc8", 0x3333'2222'1111'0000},
      {"ecl", 0x3333'3222'3211'3210},
      {"ecr", 0x3210'2210'1110'0000},
      {"rc16", 0x3232'1010'3232'1010},
  });
  if (!table) {
    return Vectorised(decoder, [](uint32_t a, uint32_t b, uint32_t c) { return Permute(a, b, c); });
  }
  PerLane(decoder, [table = *table](uint32_t a, uint32_t b, uint32_t c) {
    return Permute(a, b, table >> (c & 3) * 16);
  });
}

const Opcodes opcodes = {
    {"popc", DecodeCount}, {"clz", DecodeCount}, {"bfind", DecodeBfind},     {"fns", DecodeFns},
    {"brev", DecodeBrev},  {"bfe", DecodeBfe},   {"bfi", DecodeBfi},         {"szext", DecodeSzext},
    {"bmsk", DecodeBmsk},  {"prmt", DecodePrmt}, {"shf", DecodeFunnelShift},
};

}  // namespace
}  // namespace tenon::sim
