#include "intrinsics/sim/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "intrinsics/sim/accumulators.h"

namespace tenon::sim {
namespace {

enum class Specials { kNone, kNanOnly, kIeee };

struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  Specials specials;
  int unused_bits = 0;  // below the mantissa

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
  uint32_t infinity() const { return sign() - (1U << mantissa_bits); }
  uint32_t largest() const {
    return specials == Specials::kIeee ? infinity() - 1
                                       : sign() - (specials == Specials::kNone ? 1 : 2);
  }
};

// In the order of Element.
constexpr FloatFormat kFormats[] = {
    {8, 23, Specials::kIeee}, {8, 10, Specials::kIeee, 13}, {5, 10, Specials::kIeee},
    {8, 7, Specials::kIeee},  {4, 3, Specials::kNanOnly},   {5, 2, Specials::kIeee},
    {2, 3, Specials::kNone},  {3, 2, Specials::kNone},      {2, 1, Specials::kNone},
};
constexpr uint8_t kBits[] = {32, 32, 16, 16, 8, 8, 6, 6, 4, 32, 8, 8, 4, 4, 1};

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

float DecodeFloat(const FloatFormat& format, uint32_t bits) {
  bits >>= format.unused_bits;
  const uint32_t magnitude = bits & (format.sign() - 1);
  float value;
  if (magnitude > format.largest()) {
    value = format.specials == Specials::kIeee && magnitude == format.infinity() ? INFINITY : NAN;
  } else {
    const int exponent = std::max<int>(magnitude >> format.mantissa_bits, 1);
    const uint32_t significand = magnitude - ((exponent - 1) << format.mantissa_bits);
    value = significand * PowerOfTwo(exponent - format.bias() - format.mantissa_bits);
  }
  return (bits & format.sign()) != 0 ? -value : value;
}

uint32_t EncodeMagnitude(const FloatFormat& format, double value, Rounding rounding,
                         bool saturate) {
  const bool has_infinity = format.specials == Specials::kIeee && !saturate;
  if (std::isinf(value)) return has_infinity ? format.infinity() : format.largest();
  const bool outward = rounding == (std::signbit(value) ? Rounding::kDown : Rounding::kUp);
  const bool nearest = rounding == Rounding::kNearestEven || rounding == Rounding::kNearestAway;
  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  const double units = std::fabs(value) * PowerOfTwo(format.mantissa_bits - exponent);
  const double rounded = rounding == Rounding::kNearestEven ? std::nearbyint(units)
                         : nearest                          ? std::round(units)
                         : outward                          ? std::ceil(units)
                                                            : std::floor(units);
  // A significand that rounds up to the next power of two carries into the exponent.
  const uint64_t bits = (static_cast<uint64_t>(exponent + format.bias() - 1)  //
                         << format.mantissa_bits) +
                        static_cast<uint64_t>(rounded);
  if (bits <= format.largest()) return bits;
  return has_infinity && (nearest || outward) ? format.infinity() : format.largest();
}

}  // namespace

uint32_t Bits(Element element) { return kBits[static_cast<int>(element)]; }

float Decode(Element element, uint32_t bits) {
  if (element < Element::kS32) return DecodeFloat(kFormats[static_cast<int>(element)], bits);
  const uint32_t spare = 32 - Bits(element);
  if (element == Element::kS32 || element == Element::kS8 || element == Element::kS4) {
    return static_cast<int32_t>(bits << spare) >> spare;
  }
  return bits << spare >> spare;
}

uint32_t Encode(Element element, double value, Rounding rounding, bool saturate) {
  const FloatFormat& format = kFormats[static_cast<int>(element)];
  if (std::isnan(value)) return (format.sign() - 1) << format.unused_bits;
  const uint32_t sign = std::signbit(value) ? format.sign() : 0;
  return (sign | EncodeMagnitude(format, value, rounding, saturate)) << format.unused_bits;
}

void AddProduct(Element element, void* fragment, uint32_t index, double product, bool accumulate,
                bool saturate) {
  const uint32_t size = element == Element::kF16 ? 2 : 4;
  std::byte* place = static_cast<std::byte*>(fragment) + index * size;
  uint32_t bits = 0;
  if (accumulate) std::memcpy(&bits, place, size);
  if (element == Element::kF32) {
    const float sum = std::bit_cast<float>(bits) + product;
    bits = std::isnan(sum) ? 0x7fffffff : std::bit_cast<uint32_t>(sum);
  } else if (element == Element::kS32) {
    const int64_t sum = static_cast<int64_t>(product) + static_cast<int32_t>(bits);
    bits = saturate ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  } else {
    bits = Encode(element, Decode(element, bits) + product);
  }
  std::memcpy(place, &bits, size);
}

uint16_t ToF16(float value) {
  RequireRetired(value);
  return Encode(Element::kF16, value);
}

uint16_t ToBf16(float value) {
  RequireRetired(value);
  return Encode(Element::kBf16, value);
}

float FromF16(uint32_t bits) {
  const float value = Decode(Element::kF16, bits);
  return std::isnan(value) ? std::bit_cast<float>(0x7fffffff) : value;
}

float FromBf16(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

}  // namespace tenon::sim
