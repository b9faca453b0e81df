// Scalar and packed floating-point instructions, and conversions with modifiers.
#pragma once

#include "intrinsics/sim/numbers.h"

namespace tenon::sim {

enum class Arithmetic {
  kAdd,
  kSubtract,
  kMultiply,
  kFma,
  kFmaRelu,
  kMin,
  kMax,
  kMinKeepNan,
  kMaxKeepNan,
  kNegate,
  kAbsolute
};

float Calculate(Arithmetic operation, float a, float b);
float Fma(float a, float b, float c, Rounding rounding, bool flush);
// On both elements of each operand.
uint64_t Pairwise(Arithmetic operation, Element element, uint64_t a, uint64_t b = 0,
                  uint64_t c = 0);

enum class Curve { kExp2, kLog2, kReciprocal, kReciprocalRoot, kRoot, kSine, kCosine, kTanh };

float Approximate(Curve curve, float a, bool flush);
uint32_t ApproximatePair(Curve curve, Element element, uint32_t pair, bool flush);

// cvt to `element`.
struct Conversion {
  uint32_t One(float value) const;
  uint32_t Pair(float low, float high) const;
  uint32_t From(Element source, uint32_t pair) const;

  Element element;
  Rounding rounding;
  bool relu;
  bool saturate;
};

// A ue8m0 is an exponent alone. ScaleToBf16 reads the low byte.
uint32_t ToScale(float value, bool up);
uint32_t ScaleToBf16(uint32_t scale);

}  // namespace tenon::sim
