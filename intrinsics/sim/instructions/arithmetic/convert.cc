// cvt between single integers and floating-point numbers, and cvt.pack.
#include "intrinsics/sim/instructions/arithmetic/convert.h"

#include <vector>

#include "intrinsics/sim/instructions/arithmetic/floats.h"
#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

// One side of a conversion.
struct Side {
  Type type;
  std::optional<Element> element;  // none for an integer
  uint32_t row_bits = 0;
};

std::optional<Side> ScalarNamed(std::string_view name) {
  if (name == "f16" || name == "bf16") return Side{kB16, ElementNamed(name)};
  const std::optional<Type> type = TypeNamed(name);
  if (!type || type->kind <= Type::Kind::kBits) return std::nullopt;
  return Side{*type, type->kind == Type::Kind::kFloat ? ElementNamed(name) : std::nullopt};
}

std::optional<Rounding> TakeIntegerRounding(Decoder& decoder) {
  using enum Rounding;
  return decoder.TakeOne<Rounding>(
      {{"rni", kNearestEven}, {"rzi", kTowardZero}, {"rmi", kDown}, {"rpi", kUp}});
}

template <class T>
T Whole(T value, Rounding rounding) {
  return rounding == Rounding::kTowardZero ? std::trunc(value)
         : rounding == Rounding::kDown     ? std::floor(value)
         : rounding == Rounding::kUp       ? std::ceil(value)
                                           : std::nearbyint(value);
}

double ValueOf(Element element, uint64_t bits) {
  return element == Element::kF64   ? AsDouble(bits)
         : element == Element::kF32 ? AsFloat(bits)
                                    : Decode(element, bits);
}

uint64_t BitsFor(Element element, double value, Rounding rounding) {
  return element == Element::kF64 ? BitsOf(value) : Encode(element, value, rounding);
}

void DecodeIntegerToInteger(Decoder& decoder, const Side& to, const Side& from) {
  const Integer result(to.type), source(from.type);
  if (decoder.Take("sat")) {
    return PerLane(decoder, [=](uint64_t a) { return result.Clamp(source.Value(a)); });
  }
  ForRow({.bits = static_cast<uint8_t>(to.row_bits)}, [&]<class To>(To) {
    ForRow({.bits = static_cast<uint8_t>(from.row_bits)}, [&]<class From>(From) {
      const To source_mask = source.mask(), source_sign = source.sign();
      const To mask = result.mask(), sign = result.sign();
      Vectorised(decoder, [=](From a) -> To {
        const To value = ((static_cast<To>(a) & source_mask) ^ source_sign) - source_sign;
        return ((value & mask) ^ sign) - sign;
      });
    });
  });
}

void DecodeIntegerToFloat(Decoder& decoder, const Side& to, const Side& from, Clamps clamps) {
  const std::optional<Rounding> taken = TakeRounding(decoder);
  if (!taken) decoder.Malformed("it needs a rounding modifier, such as .rn");
  const Rounding rounding = *taken;
  const Integer source(from.type);
  const Element element = *to.element;
  if (element == Element::kF32 && to.row_bits == 32 && from.row_bits <= 32 && !clamps.saturate &&
      rounding == Rounding::kNearestEven) {
    const uint32_t mask = source.mask(), sign = source.sign();
    return source.is_signed ? Vectorised(decoder,
                                         [=](uint32_t a) -> float {
                                           return int32_t(((a & mask) ^ sign) - sign);
                                         })
                            : Vectorised(decoder, [=](uint32_t a) -> float { return a & mask; });
  }
  // Each word is exact in a double, so their sum is the only rounding.
  PerLane(
      decoder,
      [=](uint64_t a) {
        const Int128 value = source.Value(a);
        const double high = static_cast<int64_t>(value >> 32) * 0x1p32;
        const double low = static_cast<int64_t>(value & 0xffffffff);
        const double sum = element == Element::kF64 ? high + low : SumToOdd(high, low);
        return BitsFor(element, clamps.Limit(sum), rounding);
      },
      element == Element::kF64 ? rounding : Rounding::kNearestEven);
}

void DecodeFloatToInteger(Decoder& decoder, const Side& to, const Side& from, Clamps clamps) {
  const std::optional<Rounding> taken = TakeIntegerRounding(decoder);
  if (!taken) decoder.Malformed("it needs an integer rounding modifier, such as .rzi");
  const Rounding rounding = *taken;
  const Integer result(to.type);
  const Element element = *from.element;
  if (element == Element::kF32 && from.row_bits == 32 && to.row_bits == 32 && result.bits == 32 &&
      result.is_signed) {
    return Vectorised(decoder, [=](float a) -> int32_t {
      const double whole = Whole(clamps.Flush(a), rounding);
      return std::isnan(a)       ? 0
             : whole > INT32_MAX ? INT32_MAX
             : whole > INT32_MIN ? whole
                                 : INT32_MIN;
    });
  }
  const uint64_t for_nan = element == Element::kF64 || result.bits == 64
                               ? result.Value(uint64_t{1} << (result.bits - 1))
                               : 0;
  PerLane(decoder, [=](uint64_t a) -> uint64_t {
    const double whole = Whole(clamps.Flush(ValueOf(element, a)), rounding);
    if (std::isnan(whole)) return for_nan;
    if (whole >= 0x1p64) return result.most();
    if (whole >= 0) return result.Clamp(static_cast<uint64_t>(whole));
    return result.Clamp(static_cast<int64_t>(std::max(whole, -0x1p63)));
  });
}

// The forms that kernels use most. False for any other.
bool DecodePlainFloats(Decoder& decoder, Element to, Element from) {
  if (to == Element::kF32 && from == Element::kF16) {
    Vectorised(decoder, [](uint32_t a) { return SingleResult(F16::Widen(a)); });
  } else if (to == Element::kF32 && from == Element::kBf16) {
    Vectorised(decoder, [](uint32_t a) { return a << 16; });
  } else if (from == Element::kF32 && (to == Element::kF16 || to == Element::kBf16)) {
    ForHalf(to, [&]<class Half>(Half) {
      Vectorised(decoder, [](float a) { return Half::Narrow(a); });
    });
  } else if (to == Element::kF64 && from == Element::kF32) {
    Vectorised(decoder, [](float a) -> double { return a; });
  } else if (to == Element::kF32 && from == Element::kF64) {
    Vectorised(decoder, [](double a) -> float { return a; });
  } else {
    return false;
  }
  return true;
}

uint32_t MantissaBits(Element element) {
  return element == Element::kF64   ? 52
         : element == Element::kF32 ? 23
         : element == Element::kF16 ? 10
                                    : 7;
}

// A conversion from or to f64 keeps a NaN's sign and as much of its payload as fits.
uint64_t ConvertNan(Element to, Element from, uint64_t bits) {
  const uint32_t width = Bits(to), mantissa = MantissaBits(to);
  const uint64_t magnitude = ~uint64_t{0} >> (65 - width);
  if (to != Element::kF64 && from != Element::kF64) return magnitude;
  const uint64_t payload = bits << (64 - MantissaBits(from)) >> (64 - mantissa);
  const uint64_t sign = (bits >> (Bits(from) - 1) & 1) << (width - 1);
  return sign | magnitude >> (mantissa - 1) << (mantissa - 1) | payload;
}

void DecodeFloatToFloat(Decoder& decoder, const Side& to, const Side& from, Clamps clamps) {
  const Element result = *to.element, source = *from.element;
  const std::optional<Rounding> whole =
      result == source ? TakeIntegerRounding(decoder) : std::nullopt;
  const std::optional<Rounding> taken = result == source ? std::nullopt : TakeRounding(decoder);
  if (!taken && Bits(result) < Bits(source)) {
    decoder.Malformed("it needs a rounding modifier, such as .rn");
  }
  const Rounding rounding = taken.value_or(Rounding::kNearestEven);
  const bool to_half = source == Element::kF32 && Bits(result) == 16;
  clamps.relu = to_half && decoder.Take("relu");
  const bool finite = to_half && decoder.Take("satfinite");

  if (result == source && Bits(result) >= 32 && !whole && !clamps.any()) {
    return PerLane(decoder, [mask = Integer(to.type).mask()](uint64_t a) { return a & mask; });
  }
  // A GPU ignores .ftz on the way to f16.
  if (result == Element::kF16) clamps.least_normal = 0;
  if (to.row_bits == to.type.bits && from.row_bits == from.type.bits) {
    if (result == Element::kF32 && source == Element::kF32) {
      return Vectorised(decoder,
                        [=, rounds = whole.has_value(), mode = whole.value_or(rounding)](float a) {
                          const float value = clamps.Flush(a);
                          return SingleResult(clamps.Limit(rounds ? Whole(value, mode) : value));
                        });
    }
    if (!clamps.any() && !finite && rounding == Rounding::kNearestEven &&
        DecodePlainFloats(decoder, result, source)) {
      return;
    }
  }
  PerLane(decoder, [=](uint64_t a) -> uint64_t {
    double value = ValueOf(source, a);
    if (source == Element::kF32) value = clamps.Flush(value);
    value = clamps.Limit(whole ? Whole(value, *whole) : value);
    if (std::isnan(value)) {
      // Flushing an f32 is arithmetic, which loses the payload.
      const bool flushed = source == Element::kF32 && clamps.least_normal != 0;
      return ConvertNan(result, source, flushed ? kSingleNan : a);
    }
    if (result == Element::kF64) return BitsOf(value);
    if (result == Element::kF32 && clamps.least_normal != 0) {
      // As in `Flushed`, what counts is the rounding with an unlimited exponent.
      const float doubled = AsFloat(Encode(result, 2 * value, rounding));
      if (std::fabs(doubled) < 2 * clamps.least_normal) value = std::copysign(0.0, value);
    }
    return Encode(result, value, rounding, finite);
  });
}

// Takes the two types, which are the only modifiers that end in a digit.
std::pair<std::string_view, std::string_view> TakeTypeNames(Decoder& decoder) {
  std::vector<std::string_view> names;
  for (const std::string_view name : decoder.modifiers()) {
    if (name.find("::") == name.npos && name.find_first_of("0123456789") != name.npos) {
      names.push_back(name);
    }
  }
  if (names.size() != 2) decoder.Malformed("it needs a destination type and a source type");
  for (const std::string_view name : names) decoder.Take(name);
  return {names[0], names[1]};
}

void DecodeConversion(Decoder& decoder) {
  const auto [to_name, from_name] = TakeTypeNames(decoder);
  std::optional<Side> to = ScalarNamed(to_name), from = ScalarNamed(from_name);
  if (!to || !from) return DecodePackedConversion(decoder, to_name, from_name);
  to->row_bits = decoder.Write(decoder[0], to->type, Fit::kOrWider).bits;
  from->row_bits = decoder.Read(decoder[1], from->type, Fit::kOrWider).bits;

  if (!to->element && !from->element) return DecodeIntegerToInteger(decoder, *to, *from);

  const bool has_single = to->element == Element::kF32 || from->element == Element::kF32;
  if ((to->element == Element::kBf16 || from->element == Element::kBf16) && !has_single)
    decoder.NeedsSm(90);
  const Clamps clamps = {.least_normal = has_single && decoder.Take("ftz") ? 0x1p-126F : 0,
                         .saturate = decoder.Take("sat")};
  if (!from->element) return DecodeIntegerToFloat(decoder, *to, *from, clamps);
  if (!to->element) return DecodeFloatToInteger(decoder, *to, *from, clamps);
  DecodeFloatToFloat(decoder, *to, *from, clamps);
}

void DecodePack(Decoder& decoder) {
  TakeChoice(decoder, {"sat"});
  const size_t choice = TakeChoice(decoder, {"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  const Integer part(2 << choice / 2, choice % 2 == 1);
  TakeChoice(decoder, {"s32"});
  if (part.bits == 16) {
    Operands(decoder, kB32, {kB32, kB32});
    decoder.Constant(0, kB32);
  } else {
    TakeChoice(decoder, {"b32"});
    Operands(decoder, kB32, {kB32, kB32, kB32});
  }
  PerLane(decoder, [part](int32_t a, int32_t b, uint64_t c) {
    const auto clamp = [&](int32_t x) {
      return static_cast<uint64_t>(part.Clamp(x)) & part.mask();
    };
    return (c << part.bits | clamp(a)) << part.bits | clamp(b);
  });
}

const Opcodes opcodes = {{"cvt", DecodeConversion}, {"cvt.pack", DecodePack}};

}  // namespace
}  // namespace tenon::sim
