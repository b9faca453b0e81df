// Division, roots and transcendental functions. The approximate ones are nearly exact here, which
// is within PTX's bounds but is not the GPU's last bit.
#include <algorithm>

#include "intrinsics/sim/instructions/arithmetic/floats.h"

namespace tenon::sim {
namespace {

FloatForm TakeSingleOrDouble(Decoder& decoder) {
  FloatForm form = TakeFloatForm(decoder);
  if (form.pair || form.is_half()) decoder.Malformed("it takes .f32 or .f64");
  form.TakeFlush(decoder);
  return form;
}

template <class... Floats, class Operation>
void OnSingleOrDouble(Decoder& decoder, const FloatForm& form, Operation operation) {
  Operands(decoder, form, sizeof...(Floats));
  form.is_single() ? OnSingles<Floats...>(decoder, form, operation)
                   : OnDoubles<Floats...>(decoder, form, operation);
}

struct Quotient {
  auto operator()(auto a, auto b) const { return a / b; }
  static float Doubled(float a, float b) { return (a + a) / b; }
  static uint64_t Nan(double a, double b) { return DoubleNan(b, a); }
};

struct Reciprocal {
  auto operator()(auto a) const { return 1 / a; }
  static float Doubled(float a) { return 2 / a; }
};

// .approx.ftz.f64 works on the upper word alone.
void DecodeUpperWord(Decoder& decoder, bool root) {
  Operands(decoder, kF64, {kF64});
  PerLane(decoder, [root](uint64_t a) -> uint64_t {
    constexpr uint64_t kUpper = ~uint64_t{0} << 32;
    const auto flush = [](double x) { return std::isnormal(x) || std::isinf(x) ? x : x * 0; };
    const double value = flush(AsDouble(a & kUpper));
    const double result = flush(1 / (root ? std::sqrt(value) : value));
    return std::isnan(result) ? uint64_t{kSingleNan} << 32 : BitsOf(result) & kUpper;
  });
}

void DecodeReciprocal(Decoder& decoder) {
  FloatForm form = TakeSingleOrDouble(decoder);
  const bool approximate = decoder.Take("approx");
  if (approximate && !form.is_single()) {
    TakeChoice(decoder, {"ftz"});
    return DecodeUpperWord(decoder, false);
  }
  if (!approximate) form.TakeRounding(decoder, true);
  OnSingleOrDouble<float>(decoder, form, Reciprocal());
}

void DecodeRoot(Decoder& decoder) {
  FloatForm form = TakeSingleOrDouble(decoder);
  if (!form.is_single() || !decoder.Take("approx")) form.TakeRounding(decoder, true);
  OnSingleOrDouble<float>(decoder, form, [](auto a) { return std::sqrt(a); });
}

void DecodeReciprocalRoot(Decoder& decoder) {
  const FloatForm form = TakeSingleOrDouble(decoder);
  TakeChoice(decoder, {"approx"});
  if (!form.is_single() && decoder.Take("ftz")) return DecodeUpperWord(decoder, true);
  OnSingleOrDouble<float>(decoder, form,
                          []<class T>(T a) -> T { return 1 / std::sqrt(double{a}); });
}

// Softmax and GELU make these two hot, and the library's do not vectorise.
double Exp2(float a) {
  const float limited = a > 200 ? 200 : a > -200 ? a : -200;
  const float whole = __builtin_roundevenf(limited);
  const double x = (limited - whole) * M_LN2;
  double series = 1.0 / 40320;
  for (const double term : {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0}) {
    series = std::fma(series, x, term);
  }
  const double scale = AsDouble(static_cast<uint64_t>(static_cast<int32_t>(whole) + 1023) << 52);
  return std::isnan(a) ? a : series * scale;
}

float Tanh(float a) {
  const double power = Exp2(a * static_cast<float>(2 * M_LOG2E));
  return std::fabs(a) < 0x1p-12F ? a : static_cast<float>((power - 1) / (power + 1));
}

FloatForm TakeApproximateForm(Decoder& decoder, bool takes_halves) {
  TakeChoice(decoder, {"approx"});
  FloatForm form = TakeFloatForm(decoder);
  if (!form.is_single() && !(takes_halves && form.is_half())) {
    decoder.Malformed("it does not take that type");
  }
  if (form.element == Element::kBf16) decoder.NeedsSm(90);
  if (form.is_single() && decoder.opcode() != "tanh") form.TakeFlush(decoder);
  Operands(decoder, form, 1);
  return form;
}

void DecodeExp2(Decoder& decoder) {
  FloatForm form = TakeApproximateForm(decoder, true);
  if (form.element == Element::kBf16) {
    TakeChoice(decoder, {"ftz"});
    form.clamps.least_normal = 0x1p-126F;
  }
  const auto exp2 = [](float a) -> float { return Exp2(a); };
  form.is_half() ? OnHalves<float>(decoder, form, exp2) : OnSingles<float>(decoder, form, exp2);
}

void DecodeTanh(Decoder& decoder) {
  const FloatForm form = TakeApproximateForm(decoder, true);
  const auto tanh = [](float a) { return Tanh(a); };
  form.is_half() ? OnHalves<float>(decoder, form, tanh) : OnSingles<float>(decoder, form, tanh);
}

void DecodeCurve(Decoder& decoder, float (*curve)(float)) {
  PerLane(decoder, [clamps = TakeApproximateForm(decoder, false).clamps, curve](uint32_t a) {
    return SingleResult(curve(clamps.Flush(AsFloat(a))));
  });
}

const Opcodes opcodes = {
    {"rcp", DecodeReciprocal},
    {"sqrt", DecodeRoot},
    {"rsqrt", DecodeReciprocalRoot},
    {"ex2", DecodeExp2},
    {"lg2", [](Decoder& decoder) { DecodeCurve(decoder, log2f); }},
    {"sin", [](Decoder& decoder) { DecodeCurve(decoder, sinf); }},
    {"cos", [](Decoder& decoder) { DecodeCurve(decoder, cosf); }},
    {"tanh", DecodeTanh},
};

}  // namespace

void DecodeFloatDivision(Decoder& decoder) {
  FloatForm form = TakeSingleOrDouble(decoder);
  if (form.is_single() && decoder.Take("approx")) {
    Operands(decoder, form, 2);
    // It multiplies by a reciprocal, and one that would be subnormal is zero.
    return OnSingles<float, float>(decoder, form, [](float a, float b) {
      return std::fabs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
    });
  }
  if (!form.is_single() || !decoder.Take("full")) form.TakeRounding(decoder, true);
  OnSingleOrDouble<float, float>(decoder, form, Quotient());
}

}  // namespace tenon::sim
