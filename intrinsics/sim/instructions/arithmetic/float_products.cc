// Floating-point add, sub, mul, mad and fma.
#include "intrinsics/sim/instructions/arithmetic/floats.h"

namespace tenon::sim {
namespace {

// What a tensor copy's NaN fill writes in every 16 bits.
constexpr uint32_t kOutOfBoundsNan = 0x7ff7;

// To odd, so that a half can be rounded from it.
float NarrowToOdd(double value) {
  const float nearest = value;
  const double back = nearest;
  const uint32_t toward_zero = BitsOf(nearest) - (std::fabs(back) > std::fabs(value));
  return AsFloat(toward_zero | (back < value || back > value));
}

float FusedToOdd(float a, float b, float c) { return NarrowToOdd(SumToOdd(double{a} * b, c)); }

struct Product {
  auto operator()(auto a, auto b) const { return a * b; }
  static float Doubled(float a, float b) { return (a + a) * b; }
};

struct FusedProduct {
  auto operator()(auto a, auto b, auto c) const { return std::fma(a, b, c); }
  static float Doubled(float a, float b, float c) { return std::fma(a + a, b, c + c); }
};

// For a sum or product of two halves, rounding twice is the same as rounding once.
template <class... Floats, class Operation, class HalfOperation>
void OnAnyType(Decoder& decoder, const FloatForm& form, Operation operation,
               HalfOperation half_operation) {
  Operands(decoder, form, sizeof...(Floats));
  if (form.is_half()) return OnHalves<Floats...>(decoder, form, half_operation);
  if (form.pair) return OnSinglePairs<Floats...>(decoder, form, operation);
  if (form.is_single()) return OnSingles<Floats...>(decoder, form, operation);
  OnDoubles<Floats...>(decoder, form, operation);
}

// A second type makes it mixed precision: halves in, and an f32 addend and result.
bool DecodeMixed(Decoder& decoder, FloatForm& form) {
  const std::string_view name = form.is_single() ? decoder.TakeAny({"f16", "bf16"}) : "";
  if (name.empty()) return false;
  decoder.NeedsSm(100);
  const Element element = *ElementNamed(name);
  decoder.Write(decoder[0], kF32);
  decoder.Read(decoder[1], kB16);
  const bool fused = decoder.opcode() == "fma";
  fused ? decoder.Read(decoder[2], kB16) : decoder.Constant(Encode(element, 1), kB16);
  decoder.Read(decoder[fused ? 3 : 2], kF32);
  const uint32_t negation = decoder.opcode() == "sub" ? 0x80000000 : 0;
  ForHalf(element, [&]<class Half>(Half) {
    Vectorised(
        decoder,
        [negation, clamps = form.clamps](uint32_t a, uint32_t b, uint32_t c) {
          const float sum = std::fma(Half::Widen(a), Half::Widen(b), AsFloat(c ^ negation));
          return SingleResult(clamps.Limit(sum));
        },
        form.rounding);
  });
  return true;
}

FloatForm TakeRoundedForm(Decoder& decoder, bool needs_rounding) {
  FloatForm form = TakeFloatForm(decoder);
  form.TakeRounding(decoder, needs_rounding);
  form.TakeSaturate(decoder);
  if (form.element == Element::kBf16 && decoder.opcode() != "fma") decoder.NeedsSm(90);
  return form;
}

void DecodeOutOfBounds(Decoder& decoder, const FloatForm& form) {
  decoder.NeedsSm(90);
  Operands(decoder, form, 3);
  Pairwise(decoder, [form](uint16_t a, uint16_t b, uint16_t c) -> uint16_t {
    if ((a & 0x7fff) == kOutOfBoundsNan || (b & 0x7fff) == kOutOfBoundsNan) return 0;
    const auto value = [&](uint32_t x) { return Decode(form.element, x); };
    return Encode(form.element, form.clamps.Limit(FusedToOdd(value(a), value(b), value(c))));
  });
}

const Opcodes opcodes = {{"fma", DecodeFusedProduct}};

}  // namespace

void DecodeFloatSum(Decoder& decoder) {
  FloatForm form = TakeRoundedForm(decoder, false);
  if (DecodeMixed(decoder, form)) return;
  form.TakeFlush(decoder);
  const auto add = [](auto a, auto b) { return a + b; };
  const auto subtract = [](auto a, auto b) { return a - b; };
  decoder.opcode() == "add" ? OnAnyType<float, float>(decoder, form, add, add)
                            : OnAnyType<float, float>(decoder, form, subtract, subtract);
}

void DecodeFloatProduct(Decoder& decoder) {
  FloatForm form = TakeRoundedForm(decoder, false);
  form.TakeFlush(decoder);

  OnAnyType<float, float>(decoder, form, Product(), Product());
}

void DecodeFusedProduct(Decoder& decoder) {
  FloatForm form = TakeRoundedForm(decoder, true);
  if (decoder.opcode() == "fma" && DecodeMixed(decoder, form)) return;
  form.clamps.relu = form.is_half() && !form.clamps.saturate && decoder.Take("relu");
  if (form.is_half() && decoder.Take("oob")) return DecodeOutOfBounds(decoder, form);
  form.TakeFlush(decoder);
  OnAnyType<float, float, float>(decoder, form, FusedProduct(),
                                 [](float a, float b, float c) { return FusedToOdd(a, b, c); });
}

}  // namespace tenon::sim
