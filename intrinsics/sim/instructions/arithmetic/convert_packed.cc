// cvt to tf32, and from and to pairs of narrow numbers.
#include <algorithm>
#include <string>

#include "intrinsics/sim/instructions/arithmetic/convert.h"
#include "intrinsics/sim/instructions/arithmetic/floats.h"

namespace tenon::sim {
namespace {

// Stands for s2f6, a signed byte that counts 64ths.
constexpr Element kFixed = Element::kS8;

bool IsHalf(Element element) { return element == Element::kF16 || element == Element::kBf16; }
bool IsNarrow(Element element) { return element >= Element::kE4m3 && element <= Element::kE2m1; }

// An fp6 value takes a byte.
uint32_t SlotBits(Element element) { return std::bit_ceil(Bits(element)); }

Type PairType(Element element) {
  return {Type::Kind::kBits, static_cast<uint8_t>(2 * SlotBits(element))};
}

std::optional<Element> PairNamed(std::string_view name) {
  if (name == "s2f6x2") return kFixed;
  if (!name.ends_with("x2")) return std::nullopt;
  const std::optional<Element> element = ElementNamed(name.substr(0, name.size() - 2));
  if (element && (IsHalf(*element) || IsNarrow(*element) || element == Element::kUe8m0))
    return element;
  return std::nullopt;
}

bool Converts(Element to, Element from) {
  if (from == Element::kF32) return true;
  if (from == Element::kF16) return IsNarrow(to);
  if (from == Element::kBf16) return !IsHalf(to);
  return to == (IsNarrow(from) ? Element::kF16 : Element::kBf16);
}

void CheckTarget(Decoder& decoder, Element to, Element from) {
  const Element narrow = IsHalf(to) ? from : to;
  if (narrow == Element::kF32) return;
  if ((narrow == Element::kE4m3 || narrow == Element::kE5m2) && from != Element::kBf16)
    return decoder.NeedsSm(89);
  decoder.NeedsSm(100);
}

void DecodeTf32(Decoder& decoder) {
  constexpr Rounding kRoundings[] = {Rounding::kNearestAway, Rounding::kNearestEven,
                                     Rounding::kTowardZero};
  const Rounding rounding = kRoundings[TakeChoice(decoder, {"rna", "rn", "rz"})];
  const bool finite = decoder.Take("satfinite");
  Operands(decoder, kB32, {kF32});
  if (rounding == Rounding::kNearestAway) {
    return Vectorised(decoder, [finite](uint32_t a) {
      constexpr uint32_t kUnit = 1 << 13;
      const uint32_t bits = (std::isfinite(AsFloat(a)) ? a + kUnit / 2 : a) & -kUnit;
      return finite && !std::isfinite(AsFloat(bits)) ? bits - kUnit : bits;
    });
  }
  decoder.NeedsSm(finite ? 100 : 90);
  PerLane(decoder, [=, clamps = Clamps{.relu = decoder.Take("relu")}](uint32_t a) {
    return Encode(Element::kTf32, clamps.Limit(AsFloat(a)), rounding, finite);
  });
}

// Decode, and Encode to the nearest finite value, for fp8, fp6 and fp4, in a form that vectorises.
struct NarrowFormat {
  explicit NarrowFormat(Element element)
      : slot_bits(SlotBits(element)),
        mantissa_bits(std::countr_zero(Encode(element, 2) - Encode(element, 1))),
        sign(Encode(element, -0.0)),
        largest(Encode(element, INFINITY, Rounding::kNearestEven, true)),
        infinity(element == Element::kE5m2 ? Encode(element, INFINITY) : 0),
        least_normal(BitsOf(Decode(element, 1U << mantissa_bits))),
        unit(Decode(element, 1)) {}

  float Widen(uint32_t bits) const {
    const uint32_t code = bits & (sign - 1);
    const uint32_t normal = (code << (23 - mantissa_bits)) + least_normal - (1 << 23);
    const uint32_t subnormal = BitsOf(static_cast<int32_t>(code) * unit);
    const uint32_t finite = code >> mantissa_bits == 0 ? subnormal : normal;
    const uint32_t special = code == infinity ? BitsOf(INFINITY) : kSingleNan;
    return AsFloat((code > largest ? special : finite) | ((bits & sign) != 0 ? 1U << 31 : 0));
  }

  uint32_t Narrow(float value) const {
    const float magnitude = std::fabs(value) < 0x1p20F ? std::fabs(value) : 0x1p20F;
    const uint32_t binade = std::max(BitsOf(magnitude) & 0x7f800000, uint32_t{least_normal});
    // Adding a number whose last bit is worth one unit rounds to units.
    const uint32_t shifter = binade + ((23 - mantissa_bits) << 23);
    const uint32_t units = BitsOf(magnitude + AsFloat(shifter)) - shifter;
    const uint32_t code = ((binade - least_normal) >> (23 - mantissa_bits)) + units;
    const uint32_t finite = (code < largest ? code : largest) | (std::signbit(value) ? sign : 0);
    return std::isnan(value) ? sign - 1 : finite;
  }

  uint32_t slot_bits, mantissa_bits;
  uint32_t sign, largest, infinity;  // codes
  uint32_t least_normal;             // as the bits of an f32
  float unit;
};

// The forms that kernels use most. False for any other.
bool DecodeVectorised(Decoder& decoder, Element to, Element from, Clamps clamps, bool finite) {
  if (from == Element::kF32 && IsHalf(to) && !finite) {
    ForHalf(to, [&]<class Half>(Half) {
      Vectorised(decoder, [clamps](float a, float b) {
        return Half::Narrow(clamps.Limit(a)) << 16 | Half::Narrow(clamps.Limit(b));
      });
    });
  } else if (IsNarrow(to) && from == Element::kF32) {
    Vectorised(decoder, [clamps, format = NarrowFormat(to)](float a, float b) {
      return format.Narrow(clamps.Limit(a)) << format.slot_bits | format.Narrow(clamps.Limit(b));
    });
  } else if (IsNarrow(from)) {
    Vectorised(decoder, [clamps, format = NarrowFormat(from)](uint32_t a) {
      const auto half = [&](uint32_t x) { return F16::Narrow(clamps.Limit(format.Widen(x))); };
      return half(a >> format.slot_bits) << 16 | half(a);
    });
  } else {
    return false;
  }
  return true;
}

struct Conversion {
  // `extra` is the element's scale, or its random bits.
  uint32_t One(uint32_t bits, uint32_t extra) const {
    double value = from == Element::kF32 ? AsFloat(bits) : Decode(from, bits);
    if (from == kFixed) value = value / 64 * Decode(Element::kUe8m0, extra);
    if (to == kFixed) value = value * 64 / Decode(Element::kUe8m0, extra);
    value = clamps.Limit(value);
    if (to == kFixed) {
      if (std::isnan(value)) return INT8_MAX;
      return static_cast<int>(std::nearbyint(std::clamp<double>(value, INT8_MIN, INT8_MAX))) & 0xff;
    }
    return stochastic ? Stochastic(value, extra) : Encode(to, value, rounding, finite);
  }

  // Away from zero if adding the random bits to the discarded ones carries.
  uint32_t Stochastic(double value, uint32_t random) const {
    const uint32_t toward_zero = Encode(to, value, Rounding::kTowardZero, finite);
    if (!std::isfinite(value)) return toward_zero;
    const int precision = to == Element::kF16 ? 10 : 7, random_bits = 23 - precision;
    const int exponent = std::max(std::ilogb(value), to == Element::kF16 ? -14 : -126);
    const double fraction = std::ldexp(random & ((1U << random_bits) - 1), -random_bits);
    const double units = std::trunc(std::ldexp(std::fabs(value), precision - exponent) + fraction);
    return Encode(to, std::copysign(std::ldexp(units, exponent - precision), value),
                  Rounding::kNearestEven, finite);
  }

  uint32_t Pair(uint32_t high, uint32_t low, uint32_t extras) const {
    const uint32_t shift = stochastic ? 16 : 8;
    return One(high, extras >> shift) << SlotBits(to) | One(low, extras);
  }

  Element to, from;
  Rounding rounding = Rounding::kNearestEven;
  bool stochastic = false, finite = false;
  Clamps clamps;
};

Conversion TakeConversion(Decoder& decoder, Element to, Element from) {
  Conversion conversion = {to, from};
  if (to == Element::kUe8m0) {
    const bool up = TakeChoice(decoder, {"rz", "rp"}) == 1;
    conversion.rounding = up ? Rounding::kUp : Rounding::kTowardZero;
  } else if (IsHalf(to) && from == Element::kF32) {
    const size_t choice = TakeChoice(decoder, {"rn", "rz", "rs"});
    if (choice == 1) conversion.rounding = Rounding::kTowardZero;
    conversion.stochastic = choice == 2;
    if (conversion.stochastic) decoder.NeedsSm(100);
  } else {
    TakeChoice(decoder, {"rn"});
  }
  conversion.finite = decoder.Take("satfinite");
  if (!conversion.finite && (IsNarrow(to) || to == kFixed))
    decoder.Malformed("it needs .satfinite");
  conversion.clamps.relu = to != Element::kUe8m0 && from != Element::kUe8m0 && decoder.Take("relu");
  return conversion;
}

}  // namespace

void DecodePackedConversion(Decoder& decoder, std::string_view to_name,
                            std::string_view from_name) {
  if (to_name == "tf32" && from_name == "f32") return DecodeTf32(decoder);
  if (to_name.ends_with("x4") && decoder.Has("rs")) {
    decoder.NoModel(
        "stochastic rounding of four values, whose shares of the random bits PTX omits");
  }
  const std::optional<Element> to = PairNamed(to_name);
  const std::optional<Element> from = from_name == "f32" ? Element::kF32 : PairNamed(from_name);
  if (!to || !from || !Converts(*to, *from)) {
    decoder.Malformed("there is no conversion from ." + std::string(from_name) + " to ." +
                      std::string(to_name));
  }
  CheckTarget(decoder, *to, *from);
  const Conversion conversion = TakeConversion(decoder, *to, *from);

  size_t next = 0;

  const uint32_t result_bits = decoder.Write(decoder[next++], PairType(*to), Fit::kOrWider).bits;
  const Type source = from == Element::kF32 ? kF32 : PairType(*from);
  const Fit fit = from == Element::kF32 ? Fit::kExact : Fit::kOrWider;
  const uint32_t source_bits = decoder.Read(decoder[next++], source, fit).bits;
  if (from == Element::kF32) decoder.Read(decoder[next++], kF32);
  if (result_bits <= 32 && source_bits <= 32 && !conversion.stochastic &&
      conversion.rounding == Rounding::kNearestEven &&
      DecodeVectorised(decoder, *to, *from, conversion.clamps, conversion.finite)) {
    return;
  }

  if (conversion.stochastic) {
    decoder.Read(decoder[next], kB32);
  } else if ((to == kFixed || from == kFixed) && decoder.Take("scaled::n2::ue8m0")) {
    decoder.Read(decoder[next], kB16);
  } else {
    decoder.Constant(0x7f7f, kB16);
  }
  if (from == Element::kF32) {
    return PerLane(decoder, [conversion](uint32_t a, uint32_t b, uint32_t extras) {
      return conversion.Pair(a, b, extras);
    });
  }
  PerLane(decoder, [conversion](uint32_t a, uint32_t extras) {
    return conversion.Pair(a >> SlotBits(conversion.from), a, extras);
  });
}

}  // namespace tenon::sim
