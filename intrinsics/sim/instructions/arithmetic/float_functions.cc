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

// Softmax makes this one hot, and the library's does not vectorise.
float Exp2(float a) {
  const float limited = a > 200 ? 200 : a > -200 ? a : -200;
  const float whole = __builtin_roundevenf(limited);
  const double x = (limited - whole) * M_LN2;
  double series = 1.0 / 40320;
  for (const double term : {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0}) {
    series = std::fma(series, x, term);
  }
  const double scale = AsDouble(static_cast<uint64_t>(static_cast<int32_t>(whole) + 1023) << 52);
  return std::isnan(a) ? a : static_cast<float>(series * scale);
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
  const auto exp2 = [](float a) { return Exp2(a); };
  form.is_half() ? OnHalves<float>(decoder, form, exp2) : OnSingles<float>(decoder, form, exp2);
}

void DecodeCurve(Decoder& decoder, double (*curve)(double)) {
  const FloatForm form = TakeApproximateForm(decoder, decoder.opcode() == "tanh");
  PerLane(decoder, [form, curve](uint32_t a) {
    if (form.is_single()) return SingleResult(curve(form.clamps.Flush(AsFloat(a))));
    const auto half = [&](uint32_t x) {
      return Encode(form.element, curve(Decode(form.element, x)));
    };
    return half(a & 0xffff) | (form.pair ? half(a >> 16) << 16 : 0);
  });
}

const Opcodes opcodes = {
    {"rcp", DecodeReciprocal},
    {"sqrt", DecodeRoot},
    {"rsqrt", DecodeReciprocalRoot},
    {"ex2", DecodeExp2},
    {"lg2", [](Decoder& decoder) { DecodeCurve(decoder, log2); }},
    {"sin", [](Decoder& decoder) { DecodeCurve(decoder, sin); }},
    {"cos", [](Decoder& decoder) { DecodeCurve(decoder, cos); }},
    {"tanh", [](Decoder& decoder) { DecodeCurve(decoder, tanh); }},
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
