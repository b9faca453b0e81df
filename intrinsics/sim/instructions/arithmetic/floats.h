// What floating-point instructions share: their types, and the GPU's rules for subnormals and NaNs.
// Everything inline here has no branch that stops vectorisation.
#pragma once

#include <bit>
#include <cmath>

#include "intrinsics/sim/instructions/arithmetic/lanewise.h"

namespace tenon::sim {

inline uint32_t BitsOf(float value) { return std::bit_cast<uint32_t>(value); }
inline uint64_t BitsOf(double value) { return std::bit_cast<uint64_t>(value); }
inline float AsFloat(uint32_t bits) { return std::bit_cast<float>(bits); }
inline double AsDouble(uint64_t bits) { return std::bit_cast<double>(bits); }

// Single and half precision have one NaN for every result.
inline uint32_t SingleResult(float value) { return std::isnan(value) ? kSingleNan : BitsOf(value); }

struct F16 {
  static float Widen(uint32_t bits) { return std::bit_cast<_Float16>(static_cast<uint16_t>(bits)); }
  static uint32_t Narrow(float value) {
    const uint32_t bits = std::bit_cast<uint16_t>(static_cast<_Float16>(value));
    return std::isnan(value) ? kHalfNan : bits;
  }
};

struct Bf16 {
  static float Widen(uint32_t bits) { return AsFloat(bits << 16); }
  static uint32_t Narrow(float value) {
    const uint32_t bits = BitsOf(value);
    return std::isnan(value) ? kHalfNan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

// Calls `define` with an F16 or a Bf16.
template <class Define>
void ForHalf(Element element, Define define) {
  element == Element::kF16 ? define(F16()) : define(Bf16());
}

// .ftz, .sat and .relu.
struct Clamps {
  bool any() const { return least_normal != 0 || saturate || relu; }
  template <class T>
  T Flush(T value) const {
    return std::fabs(value) < least_normal ? std::copysign(T{0}, value) : value;
  }
  template <class T>
  T Limit(T value) const {
    const bool zero = (saturate & !(value > 0)) | (relu & (value <= 0));
    const T limited = (saturate & (value > 1)) ? 1 : value;
    return zero ? 0 : limited;
  }

  float least_normal = 0;  // 0 keeps subnormals
  bool saturate = false, relu = false;
};

// An instruction's floating-point type, and the modifiers that go with it.
struct FloatForm {
  bool is_half() const { return element == Element::kF16 || element == Element::kBf16; }
  bool is_single() const { return element == Element::kF32 && !pair; }
  Type type() const;

  // Each takes its modifier if the type can have it.
  void TakeFlush(Decoder& decoder);
  void TakeSaturate(Decoder& decoder);
  void TakeRounding(Decoder& decoder, bool required);

  Element element;
  bool pair;
  Clamps clamps;
  Rounding rounding = Rounding::kNearestEven;
};

bool HasFloatType(const Decoder& decoder);
// The first of f16, bf16, f32, their pairs, and f64. Refuses the instruction if there is none.
FloatForm TakeFloatForm(Decoder& decoder);
// .rn, .rz, .rm or .rp
std::optional<Rounding> TakeRounding(Decoder& decoder);

// Adds a result and `count` inputs, all of the form's type.
void Operands(Decoder& decoder, const FloatForm& form, size_t count);

// Each of these runs `operation` on one kind of type. There is one of `Floats` for each input.

template <class T, class Each>
using Repeat = std::conditional_t<true, T, Each>;

// A result is flushed if it would be subnormal after rounding with an unlimited exponent. That is
// more than the subnormal results, so an operation that can tell them apart has `Doubled`.
template <class Operation, class... Floats>
float Flushed(const Clamps& clamps, const Operation& operation, Floats... x) {
  const float result = operation(clamps.Flush(x)...);
  if constexpr (requires { operation.Doubled(x...); }) {
    const bool tiny = std::fabs(operation.Doubled(clamps.Flush(x)...)) < 2 * clamps.least_normal;
    return tiny ? std::copysign(0.0F, result) : clamps.Flush(result);
  }
  return clamps.Flush(result);
}

template <class... Floats, class Operation>
void OnSingles(Decoder& decoder, const FloatForm& form, Operation operation) {
  if (!form.clamps.any()) {
    return Vectorised(
        decoder, [=](Floats... x) { return SingleResult(operation(x...)); }, form.rounding);
  }
  Vectorised(
      decoder,
      [=, clamps = form.clamps](Floats... x) {
        return SingleResult(clamps.Limit(Flushed(clamps, operation, x...)));
      },
      form.rounding);
}

template <class... Floats, class Operation>
void OnSinglePairs(Decoder& decoder, const FloatForm& form, Operation operation) {
  Pairwise(
      decoder,
      [=, clamps = form.clamps](Floats... x) {
        return SingleResult(Flushed(clamps, operation, x...));
      },
      form.rounding);
}

// The operation's f32 result is rounded again. One half alone runs as a pair, since a register's
// upper bits mean nothing.
template <class... Floats, class Operation>
void OnHalves(Decoder& decoder, const FloatForm& form, Operation operation) {
  // What is just below the least normal f16 rounds up to it, and so is not flushed.
  const Clamps rounded = {.least_normal = form.clamps.least_normal * (1 - 0x1p-12F)};
  ForHalf(form.element, [&]<class Half>(Half) {
    Pairwise(decoder, [=, clamps = form.clamps](Repeat<uint16_t, Floats>... x) -> uint16_t {
      const float result = operation(clamps.Flush(Half::Widen(x))...);
      return Half::Narrow(clamps.Limit(rounded.Flush(result)));
    });
  });
}

// A NaN result in double precision is one of the inputs, made quiet, if any is a NaN. Which of
// two wins is up to ptxas, which may swap them. This is its usual choice; `Nan` overrides it.
inline uint64_t DoubleNan(double a) { return std::isnan(a) ? BitsOf(a) | kQuietBit : kDoubleNan; }
inline uint64_t DoubleNan(double a, double b) { return DoubleNan(std::isnan(b) ? b : a); }
inline uint64_t DoubleNan(double a, double b, double c) {
  return DoubleNan(std::isnan(c) ? c : a, b);
}

template <class... Floats, class Operation>
void OnDoubles(Decoder& decoder, const FloatForm& form, Operation operation) {
  Vectorised(
      decoder,
      [=](Repeat<double, Floats>... x) {
        const double result = operation(x...);
        if constexpr (requires { operation.Nan(x...); }) {
          return std::isnan(result) ? operation.Nan(x...) : BitsOf(result);
        } else {
          return std::isnan(result) ? DoubleNan(x...) : BitsOf(result);
        }
      },
      form.rounding);
}

// The floating-point forms of opcodes that integers also have.
void DecodeFloatSum(Decoder& decoder);
void DecodeFloatProduct(Decoder& decoder);
void DecodeFusedProduct(Decoder& decoder);
void DecodeFloatDivision(Decoder& decoder);
void DecodeFloatSign(Decoder& decoder);
void DecodeFloatExtreme(Decoder& decoder);

}  // namespace tenon::sim
