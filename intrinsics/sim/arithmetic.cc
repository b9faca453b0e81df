#include "intrinsics/sim/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "intrinsics/sim/accumulators.h"

namespace tenon::sim {
namespace {

// The sum rounded to odd, so that rounding it again to a narrower type rounds the exact sum.
double SumToOdd(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  const double error = (a - (sum - part)) + (b - part);
  if (!std::isfinite(sum) || error == 0 || (std::bit_cast<uint64_t>(sum) & 1) != 0) return sum;
  return std::nextafter(sum, error * INFINITY);
}

double Relu(double value) { return value <= 0 ? 0 : value; }

double Smaller(double a, double b) {
  return a == b && std::signbit(a) ? a : a == b ? b : std::fmin(a, b);
}

// A product of two floats is exact in a double.
double Evaluate(Arithmetic operation, double a, double b, double c) {
  switch (operation) {
    case Arithmetic::kAdd:
      return SumToOdd(a, b);
    case Arithmetic::kSubtract:
      return SumToOdd(a, -b);
    case Arithmetic::kMultiply:
      return a * b;
    case Arithmetic::kFma:
      return SumToOdd(a * b, c);
    case Arithmetic::kFmaRelu:
      return Relu(SumToOdd(a * b, c));
    case Arithmetic::kMin:
      return Smaller(a, b);
    case Arithmetic::kMax:
      return -Smaller(-a, -b);
    case Arithmetic::kMinKeepNan:
      return std::isunordered(a, b) ? NAN : Smaller(a, b);
    case Arithmetic::kMaxKeepNan:
      return std::isunordered(a, b) ? NAN : -Smaller(-a, -b);
    case Arithmetic::kNegate:
      return -a;
    case Arithmetic::kAbsolute:
      break;
  }
  return std::fabs(a);
}

double Evaluate(Curve curve, double a) {
  switch (curve) {
    case Curve::kExp2:
      return std::exp2(a);
    case Curve::kLog2:
      return std::log2(a);
    case Curve::kReciprocal:
      return 1 / a;
    case Curve::kReciprocalRoot:
      return 1 / std::sqrt(a);
    case Curve::kRoot:
      return std::sqrt(a);
    case Curve::kSine:
      return std::sin(a);
    case Curve::kCosine:
      return std::cos(a);
    case Curve::kTanh:
      break;
  }
  return std::tanh(a);
}

// bf16 has the range of f32, and nothing flushes an f16.
double Flushed(double value, bool flush) {
  return flush && std::fabs(value) < 0x1p-126 ? std::copysign(0.0, value) : value;
}

double Operand(float value, bool flush = false) {
  RequireRetired(value);
  return Flushed(value, flush);
}

float ToF32(double value, Rounding rounding = Rounding::kNearestEven) {
  return std::bit_cast<float>(Encode(Element::kF32, value, rounding));
}

// An fp6 value takes a byte.
uint32_t SlotBits(Element element) { return std::bit_ceil(Bits(element)); }

float Half(Element element, uint64_t pair, int index) {
  return Decode(element, pair >> index * SlotBits(element));
}

template <class Make>
uint64_t MakePair(Element element, const Make& make) {
  return make(0) | uint64_t{make(1)} << SlotBits(element);
}

}  // namespace

float Calculate(Arithmetic operation, float a, float b) {
  return ToF32(Evaluate(operation, Operand(a), Operand(b), 0));
}

float Fma(float a, float b, float c, Rounding rounding, bool flush) {
  const double product = Operand(a, flush) * Operand(b, flush);
  const double addend = Operand(c, flush);
  // Terms that cancel give -0 when rounding down.
  const double sum =
      rounding == Rounding::kDown ? -SumToOdd(-product, -addend) : SumToOdd(product, addend);
  return ToF32(Flushed(ToF32(sum, rounding), flush));
}

uint64_t Pairwise(Arithmetic operation, Element element, uint64_t a, uint64_t b, uint64_t c) {
  return MakePair(element, [&](int i) {
    return Encode(element, Evaluate(operation, Half(element, a, i), Half(element, b, i),
                                    Half(element, c, i)));
  });
}

float Approximate(Curve curve, float a, bool flush) {
  return ToF32(Flushed(Evaluate(curve, Operand(a, flush)), flush));
}

uint32_t ApproximatePair(Curve curve, Element element, uint32_t pair, bool flush) {
  return MakePair(element, [&](int i) {
    return Encode(element, Approximate(curve, Half(element, pair, i), flush));
  });
}

uint32_t Conversion::One(float value) const {
  const double operand = Operand(value);
  return Encode(element, relu ? Relu(operand) : operand, rounding, saturate);
}

uint32_t Conversion::Pair(float low, float high) const {
  return MakePair(element, [&](int i) { return One(i == 0 ? low : high); });
}

uint32_t Conversion::From(Element source, uint32_t pair) const {
  return Pair(Half(source, pair, 0), Half(source, pair, 1));
}

uint32_t ToScale(float value, bool up) {
  if (std::isnan(value)) return 0xff;
  const double magnitude = std::clamp<double>(std::fabs(value), 0x1p-127, 0x1p127);
  const int exponent = std::ilogb(magnitude);
  return 127 + exponent + (up && magnitude != std::ldexp(1.0, exponent));
}

uint32_t ScaleToBf16(uint32_t scale) {
  const int exponent = static_cast<uint8_t>(scale);
  return Encode(Element::kBf16, exponent == 0xff ? NAN : std::ldexp(1.0, exponent - 127));
}

}  // namespace tenon::sim
