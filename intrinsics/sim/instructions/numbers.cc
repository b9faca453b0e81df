#include "intrinsics/sim/instructions/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

namespace tenon::sim {
namespace {

enum class Specials { kNone, kNanOnly, kIeee };

struct Layout {
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
  uint32_t infinity() const { return sign() - (1U << mantissa_bits); }
  uint32_t largest() const {
    return specials == Specials::kIeee ? infinity() - 1
                                       : sign() - (specials == Specials::kNone ? 1 : 2);
  }

  std::string_view name;
  uint32_t bits;
  int exponent_bits = 0;
  int mantissa_bits = 0;
  Specials specials = Specials::kIeee;
  int unused_bits = 0;  // below the mantissa
};

// In the order of Element.
constexpr Layout kLayouts[] = {
    {"f32", 32, 8, 23},
    {"tf32", 32, 8, 10, Specials::kIeee, 13},
    {"f16", 16, 5, 10},
    {"bf16", 16, 8, 7},
    {"e4m3", 8, 4, 3, Specials::kNanOnly},
    {"e5m2", 8, 5, 2},
    {"e2m3", 6, 2, 3, Specials::kNone},
    {"e3m2", 6, 3, 2, Specials::kNone},
    {"e2m1", 4, 2, 1, Specials::kNone},
    {"ue4m3", 8, 4, 3, Specials::kNanOnly},
    {"ue8m0", 8},
    {"f64", 64},
    {"s32", 32},
    {"s8", 8},
    {"u8", 8},
    {"s4", 4},
    {"u4", 4},
    {"b1", 1},
};

const Layout& LayoutOf(Element element) { return kLayouts[static_cast<int>(element)]; }

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// Of a finite number that is not negative. It is -1023 for zero and the subnormals.
int Exponent(double magnitude) {
  return static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
}

float DecodeFloat(const Layout& layout, uint32_t bits) {
  bits >>= layout.unused_bits;
  const uint32_t magnitude = bits & (layout.sign() - 1);
  float value;
  if (magnitude > layout.largest()) {
    value = layout.specials == Specials::kIeee && magnitude == layout.infinity() ? INFINITY : NAN;
  } else {
    const int exponent = std::max<int>(magnitude >> layout.mantissa_bits, 1);
    const uint32_t significand = magnitude - ((exponent - 1) << layout.mantissa_bits);
    value = significand * PowerOfTwo(exponent - layout.bias() - layout.mantissa_bits);
  }
  return (bits & layout.sign()) != 0 ? -value : value;
}

uint32_t EncodeMagnitude(const Layout& layout, double value, Rounding rounding, bool saturate) {
  const bool has_infinity = layout.specials == Specials::kIeee && !saturate;
  if (std::isinf(value)) return has_infinity ? layout.infinity() : layout.largest();
  const bool outward = rounding == (std::signbit(value) ? Rounding::kDown : Rounding::kUp);
  const bool nearest = rounding == Rounding::kNearestEven || rounding == Rounding::kNearestAway;
  const int exponent = std::max(Exponent(std::fabs(value)), 1 - layout.bias());
  const double units =
      std::fabs(value) * PowerOfTwo(layout.mantissa_bits - std::min(exponent, 1000));
  const double rounded = rounding == Rounding::kNearestEven ? __builtin_roundeven(units)
                         : nearest                          ? std::round(units)
                         : outward                          ? std::ceil(units)
                                                            : std::floor(units);
  // A significand that rounds up to the next power of two carries into the exponent.
  const uint64_t bits = (static_cast<uint64_t>(exponent + layout.bias() - 1)  //
                         << layout.mantissa_bits) +
                        static_cast<uint64_t>(rounded);
  if (bits <= layout.largest()) return bits;
  return has_infinity && (nearest || outward) ? layout.infinity() : layout.largest();
}

// A ue8m0 is an exponent alone.
uint32_t EncodeScale(double value, Rounding rounding, bool saturate) {
  if (std::isnan(value)) return 0xff;
  const double magnitude = std::clamp(std::fabs(value), 0x1p-127, 0x1p128);
  const int exponent = Exponent(magnitude);
  const bool up = rounding == Rounding::kUp && magnitude != PowerOfTwo(exponent);
  return std::min(127 + exponent + up, saturate ? 0xfe : 0xff);
}

}  // namespace

std::optional<Element> ElementNamed(std::string_view name) {
  for (size_t i = 0; i < std::size(kLayouts); ++i) {
    if (kLayouts[i].name == name) return static_cast<Element>(i);
  }
  return std::nullopt;
}

uint32_t Bits(Element element) { return LayoutOf(element).bits; }

float Decode(Element element, uint32_t bits) {
  if (element == Element::kUe4m3) bits &= 0x7f;
  if (element < Element::kUe8m0) return DecodeFloat(LayoutOf(element), bits);
  if (element == Element::kUe8m0) {
    return (bits & 0xff) == 0xff ? NAN : PowerOfTwo(static_cast<int>(bits & 0xff) - 127);
  }
  const uint32_t spare = 32 - Bits(element);
  if (element == Element::kS32 || element == Element::kS8 || element == Element::kS4) {
    return static_cast<int32_t>(bits << spare) >> spare;
  }
  return bits << spare >> spare;
}

uint32_t Encode(Element element, double value, Rounding rounding, bool saturate) {
  if (element == Element::kUe8m0) return EncodeScale(value, rounding, saturate);
  if (element == Element::kUe4m3) value = std::fabs(value);
  const Layout& layout = LayoutOf(element);
  if (std::isnan(value)) return (layout.sign() - 1) << layout.unused_bits;
  const uint32_t sign = std::signbit(value) ? layout.sign() : 0;
  return (sign | EncodeMagnitude(layout, value, rounding, saturate)) << layout.unused_bits;
}

}  // namespace tenon::sim
