// Oracles for floating-point arithmetic and conversions.
#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <utility>

#include "tests/conformance/sweep/formats.h"
#include "tests/conformance/sweep/sweep.h"

namespace tenon::conform {
namespace {

constexpr size_t kCalls = 1024;
constexpr size_t kEdges = 12;  // that Format::Sample starts with

long double Flush(const Function& f, long double value) {
  return f.Has("ftz") && std::fabs(value) < 0x1p-126 ? std::copysign(0.0L, value) : value;
}

long double Relu(const Function& f, long double value) {
  return f.Has("relu") && value <= 0 ? 0 : value;
}

float HostFma(std::string_view rounding, float a, float b, float c) {
  std::fesetround(rounding == "rn"   ? FE_TONEAREST
                  : rounding == "rz" ? FE_TOWARDZERO
                  : rounding == "rm" ? FE_DOWNWARD
                                     : FE_UPWARD);
  // Both are volatile so that the operation stays between the two changes of mode.
  const volatile float operand = a;
  const volatile float result = std::fma(operand, b, c);
  std::fesetround(FE_TONEAREST);
  return result;
}

long double Exact(const Function& f, const Format& format, long double a, long double b,
                  long double c) {
  const std::string_view operation =
      f.Pick({"add", "sub", "mul", "fma", "min", "max", "neg", "abs"});
  if (operation == "neg") return -a;
  if (operation == "abs") return std::fabs(a);
  if (operation == "min" || operation == "max") return Extreme(f.Has("max"), f.Has("nan"), a, b);
  if (operation == "mul") c = -0.0L;
  if (operation == "add" || operation == "sub") c = std::exchange(b, 1) * (f.Has("sub") ? -1 : 1);
  if (format.name == "f32") return Flush(f, HostFma(f.Pick({"rn", "rz", "rm", "rp"}), a, b, c));
  return format.Value(format.Round(Relu(f, Sum(a * b, c))));
}

// Within the error that the function's contract gives.
bool IsNear(const Function& f, const Format& format, long double a, long double actual) {
  const auto spacing = [&](long double at) {
    return std::max(format.Value(1),
                    std::ldexp(1.0L, std::max(std::ilogb(at), -200) - format.fraction_bits));
  };
  const std::string_view curve =
      f.Pick({"ex2", "lg2", "rcp", "rsqrt", "sqrt", "sin", "cos", "tanh"});
  const bool periodic = curve == "sin" || curve == "cos";
  if (periodic && std::isfinite(a) && std::fabs(a) > M_PI) return true;
  const long double exact = Flush(f, curve == "ex2"     ? std::exp2(a)
                                     : curve == "lg2"   ? std::log2(a)
                                     : curve == "rcp"   ? 1 / a
                                     : curve == "rsqrt" ? 1 / std::sqrt(a)
                                     : curve == "sqrt"  ? std::sqrt(a)
                                     : curve == "sin"   ? std::sin(a)
                                     : curve == "cos"   ? std::cos(a)
                                                        : std::tanh(a));
  if (Same(actual, format.Value(format.Round(exact)))) return true;
  const long double allowed = format.name != "f32" || curve == "ex2" ? 2 * spacing(exact)
                              : curve == "rcp"                       ? spacing(exact)
                              : periodic                             ? 0x1p-20
                              : curve == "tanh"                      ? 0x1p-11 * std::fabs(exact)
                              : curve == "lg2" && a >= 0.5 && a <= 2 ? 0x1p-22
                                                                     : 0x1p-22 * std::fabs(exact);
  return std::isfinite(exact) && std::fabs(actual - exact) <= allowed;
}

// Fails with the first few calls that `is_right` refuses.
void CheckCalls(Context& c, const Function& f, const std::vector<Operands>& calls,
                const std::function<bool(const Operands&, uint64_t)>& is_right) {
  const Operands results = RunLanes(c, f, calls);
  std::string examples;
  size_t wrong = 0;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (is_right(calls[i], results[i]) || ++wrong > 4) continue;
    examples += Text("; (", Hex(calls[i]), ") gave ", Hex({results[i]}));
  }
  c.Check(wrong == 0, wrong, " of ", calls.size(), " results are wrong", examples);
}

void CheckArithmetic(Context& c, const Function& f) {
  const Format& format = Format::Find(f.LastWord());
  const int halves = f.name.ends_with("x2") ? 2 : 1;
  std::vector<Operands> calls(kCalls, Operands(3));
  for (size_t i = 0; i < kCalls; ++i) {
    // Every pair of edge cases comes first.
    const bool edges = i < kEdges * kEdges;
    const size_t picks[] = {edges ? i % kEdges : i, edges ? i / kEdges : i,
                            i % 7 == 0 ? i % kEdges : i};
    for (int k = 0; k < 3; ++k) {
      calls[i][k] = format.Sample(c, picks[k]);
      if (halves == 2) calls[i][k] |= uint64_t{format.Sample(c, i + 1)} << format.slot_bits;
    }
  }
  CheckCalls(c, f, calls, [&](const Operands& call, uint64_t result) {
    for (int half = 0; half < halves; ++half) {
      const auto in = [&](int k) { return Flush(f, format.Value(format.Half(call[k], half))); };
      const long double actual = format.Value(format.Half(result, half));
      if (f.Has("approx") ? !IsNear(f, format, in(0), actual)
                          : !Same(actual, Exact(f, format, in(0), in(1), in(2)))) {
        return false;
      }
    }
    return true;
  });
}

void CheckDoubleFma(Context& c, const Function& f) {
  std::vector<Operands> calls;
  for (size_t i = 0; i < 64; ++i) {
    const double a = 1 + 0x1p-52 * c.Random(0, 1LL << 52);
    const double b = 1 + 0x1p-52 * c.Random(0, 1LL << 52);
    // Only a fused operation leaves the product's rounding error.
    calls.push_back({std::bit_cast<uint64_t>(a), std::bit_cast<uint64_t>(b),
                     std::bit_cast<uint64_t>(-(a * b))});
  }
  CheckCalls(c, f, calls, [](const Operands& call, uint64_t result) {
    const auto in = [&](int k) { return std::bit_cast<double>(call[k]); };
    return std::bit_cast<double>(result) == std::fma(in(0), in(1), in(2));
  });
}

// Besides its own samples, a source gets the target's values, the ties between them, and the
// neighbours of both.
uint32_t ConversionSample(Context& c, const Format& from, const Format& to, size_t i) {
  if (i < kEdges || i % 3 == 0 || from.fraction_bits < to.fraction_bits) return from.Sample(c, i);
  const uint32_t code = i % 50 == 1 ? to.largest - 1 : c.Random(1, to.largest - 1);
  const long double step = to.Value(code + 1) - to.Value(code);
  const long double value = to.Value(code) + step * c.Random(0, 3) / 2;
  return from.Round(c.Random(0, 1) ? value : -value) + c.Random(-1, 1);
}

void CheckConversion(Context& c, const Function& f) {
  const Format& from = Format::Find(f.LastWord());
  const Function stem = {.name = f.name.substr(0, f.name.rfind('_'))};
  const Format& to = Format::Find(stem.LastWord());
  const bool packed = from.name != "f32";
  const bool tf32 = to.name == "tf32";
  std::vector<Operands> calls;
  for (size_t i = 0; i < kCalls; ++i) {
    const uint64_t low = ConversionSample(c, from, to, i);
    const uint64_t high = ConversionSample(c, from, to, i + 1);
    calls.push_back(packed ? Operands{low | high << from.slot_bits} : Operands{low, high});
  }
  CheckCalls(c, f, calls, [&](const Operands& call, uint64_t result) {
    for (int half = 0; half < (tf32 ? 1 : 2); ++half) {
      const long double value = from.Value(packed ? from.Half(call[0], half) : call[half]);
      const uint32_t code =
          to.Round(Relu(f, value), f.Pick({"rn", "rna", "rz"}), f.Has("satfinite"));
      if (!Same(to.Value(code), to.Value(tf32 ? result >> 13 : to.Half(result, half))))
        return false;
    }
    return result >> to.slot_bits >> to.slot_bits == 0;
  });
}

void CheckScales(Context& c, const Function& f) {
  if (f.LastWord() == "ue8m0x2") {
    return c.Expect(RunLanes(c, f, {{0x807f}, {0xfe01}, {0xff00}}),
                    {0x40003f80, 0x7f000080, 0x7fff0040});
  }
  const auto bits = [](float value) { return uint64_t{std::bit_cast<uint32_t>(value)}; };
  const std::vector<Operands> calls = {
      {bits(1), bits(3)}, {bits(-0.3F), bits(0)}, {bits(3e38F), bits(NAN)}};
  c.Expect(RunLanes(c, f, calls),
           f.Has("rp") ? Operands{0x817f, 0x007e, 0xfffe} : Operands{0x807f, 0x007d, 0xfffe});
}

}  // namespace

TENON_CASES(floats) {
  RegisterSweep({"math", "numbers", [](Context& c, const Function& f) {
                   (f.Has("f64") ? CheckDoubleFma : CheckArithmetic)(c, f);
                 }});
  RegisterSweep({"packed_math", "numbers", CheckArithmetic});
  RegisterSweep({"narrow_convert", "numbers", [](Context& c, const Function& f) {
                   (f.Has("ue8m0x2") ? CheckScales : CheckConversion)(c, f);
                 }});
}

}  // namespace tenon::conform
