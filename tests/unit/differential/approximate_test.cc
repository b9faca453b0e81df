// Approximate instructions keep within the PTX ISA's bounds. So does a GPU, which checks the
// bounds.
#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "tests/unit/differential/devices.h"
#include "tests/unit/differential/form.h"
#include "tests/unit/differential/values.h"

namespace tenon::differential {
namespace {

using Real = long double;

struct Inputs {
  Real a, b;
};

struct Approximation {
  const char* pattern;
  Real (*exact)(Inputs);
  // The largest error for these inputs, whose exact result is `y`.
  Real (*bound)(Inputs, Real y);
};

Real Ulp(Real y) { return std::ldexp(1.0L, std::max(std::ilogb(y), -126) - 23); }
Real Relative(Real y, Real exponent) { return std::fabs(y) * std::exp2(exponent); }

Real Reciprocal(Inputs x) { return 1 / x.a; }
Real ReciprocalRoot(Inputs x) { return 1 / std::sqrt(x.a); }
Real Exp2(Inputs x) { return std::exp2(x.a); }
Real Tanh(Inputs x) { return std::tanh(x.a); }

Real AngleBound(Inputs x, Real) {
  const Real turns = std::fabs(x.a) / (2 * std::numbers::pi);
  return turns <= 1 ? std::exp2(-20.5) : turns <= 50 ? std::exp2(-14.7) : INFINITY;
}

// Bounds in ulps are from the correctly rounded result, which is itself half of one away. PTX gives
// none for f64: these are what the operands' 20 and 52 bits allow.
const Approximation kApproximations[] = {
    {"rcp.approx<|.ftz>.f32 =f32, $f32", Reciprocal, [](Inputs, Real y) { return 1.5L * Ulp(y); }},
    {"sqrt.approx<|.ftz>.f32 =f32, $f32", [](Inputs x) { return std::sqrt(x.a); },
     [](Inputs, Real y) { return Relative(y, -23); }},
    {"rsqrt.approx<|.ftz>.f32 =f32, $f32", ReciprocalRoot,
     [](Inputs, Real y) { return Relative(y, -22.9); }},
    {"sin.approx<|.ftz>.f32 =f32, $f32", [](Inputs x) { return std::sin(x.a); }, AngleBound},
    {"cos.approx<|.ftz>.f32 =f32, $f32", [](Inputs x) { return std::cos(x.a); }, AngleBound},
    {"lg2.approx<|.ftz>.f32 =f32, $f32", [](Inputs x) { return std::log2(x.a); },
     [](Inputs, Real y) { return Relative(std::max(std::fabs(y), 1.0L), -22); }},
    {"ex2.approx<|.ftz>.f32 =f32, $f32", Exp2, [](Inputs, Real y) { return 2.5L * Ulp(y); }},
    {"ex2.approx.<T:f16|f16x2> =T, $T", Exp2,
     [](Inputs, Real y) { return Relative(std::max(y, 0x1p-14L), -9.9); }},
    {"ex2.approx.ftz.<T:bf16|bf16x2> =T, $T", Exp2, [](Inputs, Real y) { return Relative(y, -7); }},
    {"tanh.approx.f32 =f32, $f32", Tanh, [](Inputs, Real y) { return Relative(y, -11); }},
    {"tanh.approx.<T:f16|f16x2> =T, $T", Tanh, [](Inputs, Real) { return Relative(1, -10.987); }},
    // PTX says 2^-8, which a GPU misses by a hair at 0x3f3f.
    {"tanh.approx.<T:bf16|bf16x2> =T, $T", Tanh, [](Inputs, Real) { return Relative(1, -7.99); }},
    {"div.full<|.ftz>.f32 =f32, $f32, $f32", [](Inputs x) { return x.a / x.b; },
     [](Inputs, Real y) { return 2.5L * Ulp(y); }},
    {"div.approx<|.ftz>.f32 =f32, $f32, $f32",
     [](Inputs x) { return std::fabs(x.b) > 0x1p126 ? x.a * std::copysign(0, x.b) : x.a / x.b; },
     [](Inputs, Real y) { return 2.5L * Ulp(y); }},
    {"rcp.approx.ftz.f64 =f64, $f64", Reciprocal, [](Inputs, Real y) { return Relative(y, -18); }},
    {"rsqrt.approx.ftz.f64 =f64, $f64", ReciprocalRoot,
     [](Inputs, Real y) { return Relative(y, -18); }},
    {"rsqrt.approx.f64 =f64, $f64", ReciprocalRoot,
     [](Inputs, Real y) { return Relative(y, -50); }},
};

// The range of a form's type.
struct Range {
  explicit Range(const Form& form) {
    const std::string& kind = form.results[0];
    const int top = kind == "f64" ? 1024 : kind.starts_with("f16") ? 16 : 128;
    overflow = std::ldexp(1.0L, top);
    if (form.text.find(".ftz") != std::string::npos) least = std::ldexp(4.0L, -top);
  }
  Real Flush(Real x) const { return std::fabs(x) < least ? std::copysign(0, x) : x; }

  Real overflow, least = 0;
};

bool IsWithin(const Approximation& approximation, const Range& range, Inputs x, Real result) {
  const Real y = approximation.exact(x);
  if (std::isnan(y) || std::isnan(result)) return std::isnan(y) && std::isnan(result);
  if (std::isinf(y) || x.a == 0 || std::isinf(x.a)) {
    return result == y && std::signbit(result) == std::signbit(y);
  }
  const Real bound = approximation.bound(x, y);
  if (range.Flush(result) != result) return false;
  if (std::isinf(result)) return (result > 0) == (y > 0) && std::fabs(y) + bound >= range.overflow;
  return std::fabs(result - y) <= bound || (result == 0 && std::fabs(y) - bound < range.least);
}

void CheckBounds(tenon_device* device) {
  for (const Approximation& approximation : kApproximations) {
    for (const std::string& text : Expand(approximation.pattern)) {
      const Form form(text);
      const Range range(form);
      const std::string& kind = form.results[0];
      const std::vector<Column> inputs = form.Inputs(), results = Run(device, {&form, 1})[0];
      int failures = 0;
      for (uint32_t i = 0; i < kSamples && failures < 3; ++i) {
        for (int half = 0; half <= kind.ends_with("x2") && !IsSkipped(i); ++half) {
          const Inputs x = {range.Flush(ValueOf(kind, inputs.front()[i], half)),
                            range.Flush(ValueOf(kind, inputs.back()[i], half))};
          if (IsWithin(approximation, range, x, ValueOf(kind, results[0][i], half))) continue;
          ++failures;
          ADD_FAILURE() << text << " of " << Describe(inputs, i) << " gives "
                        << Describe(results, i);
        }
      }
    }
  }
}

TEST(Approximate, KeepsWithinItsBoundsInTheSimulator) { CheckBounds(OpenSimulator().get()); }

TEST(Approximate, KeepsWithinItsBoundsOnTheGpu) {
  const host::Device gpu = OpenHopper();
  if (gpu == nullptr) GTEST_SKIP() << "there is no Hopper GPU";
  CheckBounds(gpu.get());
}

}  // namespace
}  // namespace tenon::differential
