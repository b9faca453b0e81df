// The element types of conversions and matrix instructions.
#pragma once

#include <cstdint>

namespace tenon::sim {

enum class Element {
  kF32,
  kTf32,
  kF16,
  kBf16,
  kE4m3,
  kE5m2,
  kE2m3,
  kE3m2,
  kE2m1,
  kS32,
  kS8,
  kU8,
  kS4,
  kU4,
  kB1
};

enum class Rounding { kNearestEven, kNearestAway, kTowardZero, kDown, kUp };

// Of one packed element; tf32 takes 32.
uint32_t Bits(Element element);

// The value of the element in the low bits. A tf32's low 13 bits are ignored.
float Decode(Element element, uint32_t bits);

// Rounds to a floating-point element. With `saturate`, or in a format with no infinity, a value
// that is too large becomes the largest finite one. A NaN becomes all ones below the sign.
uint32_t Encode(Element element, double value, Rounding rounding = Rounding::kNearestEven,
                bool saturate = false);

// Sets element `index` of a matrix instruction's f32, f16 or s32 fragment to `product`, plus its
// old value if `accumulate`.
void AddProduct(Element element, void* fragment, uint32_t index, double product, bool accumulate,
                bool saturate);

// cvt.rn from f32 and cvt to it. The first two report an accumulator that is still in flight.
uint16_t ToF16(float value);
uint16_t ToBf16(float value);
float FromF16(uint32_t bits);
float FromBf16(uint32_t bits);

}  // namespace tenon::sim
