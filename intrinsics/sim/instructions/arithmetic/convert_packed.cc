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
  if (from == Element::kF32) {
    decoder.Read(decoder[next++], kF32);
    decoder.Read(decoder[next++], kF32);
  } else {
    decoder.Read(decoder[next++], PairType(*from), Fit::kOrWider);
  }
  if (IsHalf(*to) && from == Element::kF32 && result_bits == 32 && !conversion.stochastic &&
      !conversion.finite && conversion.rounding == Rounding::kNearestEven) {
    return ForHalf(*to, [&]<class Half>(Half) {
      Vectorised(decoder, [clamps = conversion.clamps](float a, float b) {
        return Half::Narrow(clamps.Limit(a)) << 16 | Half::Narrow(clamps.Limit(b));
      });
    });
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
