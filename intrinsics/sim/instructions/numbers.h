// The element types of conversions and matrix instructions.
#pragma once

#include <bit>
#include <cmath>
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

// The NaNs that a GPU makes.
constexpr uint32_t kSingleNan = 0x7fffffff, kHalfNan = 0x7fff;
constexpr uint64_t kDoubleNan = 0xfff8'0000'0000'0000, kQuietBit = uint64_t{1} << 51;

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
inline double SumToOdd(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  const double error = (a - (sum - part)) + (b - part);  // a NaN if the sum is not finite
  const uint64_t bits = std::bit_cast<uint64_t>(sum);
  const uint64_t toward_zero = bits - (std::signbit(error) != std::signbit(sum));
  return std::bit_cast<double>(error < 0 || error > 0 ? toward_zero | 1 : bits);
}

// As min and max: a number wins over a NaN, and -0 is less than +0.
template <class T>
T Smaller(T a, T b) {
  return a < b || std::isnan(b) || (a == b && std::signbit(a)) ? a : b;
}
template <class T>
T Larger(T a, T b) {
  return -Smaller(-a, -b);
}

}  // namespace tenon::sim
