// The element types of conversions and matrix instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tenon::sim {

enum class Element : uint8_t {
  kF32,
  kTf32,
  kF16,
  kBf16,
  kE4m3,
  kE5m2,
  kE2m3,
  kE3m2,
  kE2m1,
  kUe4m3,
  kUe8m0,
  kF64,  // it fits neither Decode nor Encode
  kS32,
  kS8,
  kU8,
  kS4,
  kU4,
  kB1
};

enum class Rounding : uint8_t { kNearestEven, kNearestAway, kTowardZero, kDown, kUp };

// By its PTX name, such as "e4m3".
std::optional<Element> ElementNamed(std::string_view name);

// Of one packed element; tf32 takes 32, and ue4m3 8.
uint32_t Bits(Element element);

// The value of the element in the low bits. A tf32's low 13 bits are ignored.
float Decode(Element element, uint32_t bits);

// Rounds to a floating-point element. With `saturate`, or in a format with no infinity, a value
// that is too large becomes the largest finite one; in ue8m0 without `saturate` it becomes a NaN.
// A NaN becomes all ones below the sign. The unsigned formats drop the sign.
uint32_t Encode(Element element, double value, Rounding rounding = Rounding::kNearestEven,
                bool saturate = false);

// The sum rounded to odd, so that rounding it again to a narrower type rounds the exact sum.
double SumToOdd(double a, double b);

// As min and max: a number wins over a NaN, and -0 is less than +0.
double Smaller(double a, double b);
inline double Larger(double a, double b) { return -Smaller(-a, -b); }

}  // namespace tenon::sim
