// Floating-point instructions that do not round: abs, neg, copysign, min, max and testp.
#include <limits>

#include "intrinsics/sim/instructions/arithmetic/floats.h"
#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

FloatForm TakeExactForm(Decoder& decoder) {
  FloatForm form = TakeFloatForm(decoder);
  if (form.pair && !form.is_half()) decoder.Malformed("it does not take .f32x2");
  form.TakeFlush(decoder);
  return form;
}

template <class... Floats, class Operation>
void OnAnyType(Decoder& decoder, const FloatForm& form, Operation operation) {
  Operands(decoder, form, sizeof...(Floats));
  if (form.is_half()) return OnHalves<Floats...>(decoder, form, operation);
  if (form.is_single()) return OnSingles<Floats...>(decoder, form, operation);
  OnDoubles<Floats...>(decoder, form, operation);
}

struct Extreme {
  template <class T>
  T operator()(T a, T b) const {
    const T x = absolute ? std::fabs(a) : a, y = absolute ? std::fabs(b) : b;
    T result = larger ? Larger(x, y) : Smaller(x, y);
    if (xor_signs && std::signbit(a) != std::signbit(b)) result = -result;
    return keep_nan && std::isunordered(a, b) ? std::numeric_limits<T>::quiet_NaN() : result;
  }

  bool larger, keep_nan = false, absolute = false, xor_signs = false;
};

void DecodeCopysign(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"f32", "f64"});
  Operands(decoder, type, {type, type});
  ForRow(type, [&]<class T>(T) {
    Vectorised(decoder, [](T a, T b) { return b ^ ((a ^ b) & ~(~T{0} >> 1)); });
  });
}

// A bit for each result of fpclassify.
constexpr uint32_t kInfinite = 1U << FP_INFINITE, kNan = 1U << FP_NAN;
constexpr uint32_t kNormal = 1U << FP_NORMAL | 1U << FP_ZERO, kSubnormal = 1U << FP_SUBNORMAL;

template <class T>
void RunTest(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const uint32_t classes = instruction.Detail<uint32_t>();
  const T* values = warp.In<T>(instruction[1]);
  warp.SetPredicate(instruction[0], lanes, Where([&](uint32_t lane) {
                      return (classes >> std::fpclassify(values[lane]) & 1) != 0;
                    }));
}

void DecodeTest(Decoder& decoder) {
  constexpr uint32_t kClasses[] = {
      kNormal | kSubnormal, kInfinite, ~kNan, kNan, kNormal, kSubnormal};
  const uint32_t classes = kClasses[TakeChoice(
      decoder, {"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
  const Type type = TakeTypeOf(decoder, {"f32", "f64"});
  Operands(decoder, kPred, {type});
  decoder.Run(type == kF32 ? RunTest<float> : RunTest<double>, classes);
}

const Opcodes opcodes = {{"copysign", DecodeCopysign}, {"testp", DecodeTest}};

}  // namespace

void DecodeFloatSign(Decoder& decoder) {
  const bool negate = decoder.opcode() == "neg";
  OnAnyType<float>(decoder, TakeExactForm(decoder),
                   [negate](auto a) { return negate ? -a : std::fabs(a); });
}

void DecodeFloatExtreme(Decoder& decoder) {
  const FloatForm form = TakeExactForm(decoder);
  Extreme extreme = {.larger = decoder.opcode() == "max"};
  if (form.element != Element::kF64) extreme.keep_nan = decoder.Take("NaN");
  if (form.is_single() && decoder.operand_count() == 4) {
    decoder.NeedsSm(100);
    extreme.absolute = decoder.Take("abs");
    Operands(decoder, form, 3);
    return OnSingles<float, float, float>(
        decoder, form, [extreme](float a, float b, float c) { return extreme(extreme(a, b), c); });
  }
  if (form.element != Element::kF64 && decoder.Take("xorsign")) {
    decoder.NeedsSm(86);
    TakeChoice(decoder, {"abs"});
    extreme.absolute = extreme.xor_signs = true;
  }
  OnAnyType<float, float>(decoder, form, extreme);
}

}  // namespace tenon::sim
