#include "intrinsics/sim/instructions/arithmetic/floats.h"

#include <algorithm>

namespace tenon::sim {
namespace {

const std::initializer_list<std::string_view> kTypeNames = {"f16", "f16x2", "bf16", "bf16x2",
                                                            "f32", "f32x2", "f64"};

}  // namespace

Type FloatForm::type() const {
  if (pair) return is_half() ? kB32 : kB64;
  return is_half() ? kB16 : element == Element::kF32 ? kF32 : kF64;
}

void FloatForm::TakeFlush(Decoder& decoder) {
  if (element == Element::kF32 && decoder.Take("ftz")) clamps.least_normal = 0x1p-126F;
  if (element == Element::kF16 && decoder.Take("ftz")) clamps.least_normal = 0x1p-14F;
}

void FloatForm::TakeSaturate(Decoder& decoder) {
  clamps.saturate = (is_single() || element == Element::kF16) && decoder.Take("sat");
}

void FloatForm::TakeRounding(Decoder& decoder, bool required) {
  const std::optional<Rounding> taken = sim::TakeRounding(decoder);
  if (required && !taken) decoder.Malformed("it needs a rounding modifier, such as .rn");
  rounding = taken.value_or(Rounding::kNearestEven);
  if (is_half() && rounding != Rounding::kNearestEven) decoder.Malformed("it rounds only by .rn");
}

bool HasFloatType(const Decoder& decoder) {
  return std::ranges::any_of(kTypeNames, [&](std::string_view name) { return decoder.Has(name); });
}

FloatForm TakeFloatForm(Decoder& decoder) {
  std::string_view name = kTypeNames.begin()[TakeChoice(decoder, kTypeNames)];
  if (name == "f32x2") decoder.NeedsSm(100);
  const bool pair = name.ends_with("x2");
  if (pair) name.remove_suffix(2);
  return {*ElementNamed(name), pair};
}

std::optional<Rounding> TakeRounding(Decoder& decoder) {
  using enum Rounding;
  return decoder.TakeOne<Rounding>(
      {{"rn", kNearestEven}, {"rz", kTowardZero}, {"rm", kDown}, {"rp", kUp}});
}

void Operands(Decoder& decoder, const FloatForm& form, size_t count) {
  decoder.Write(decoder[0], form.type());
  for (size_t i = 1; i <= count; ++i) decoder.Read(decoder[i], form.type());
}

}  // namespace tenon::sim
