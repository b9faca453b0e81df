#include "intrinsics/sim/instructions/arithmetic/lanewise.h"

#include <algorithm>
#include <cfenv>
#include <string>

namespace tenon::sim {
namespace {

template <class T>
void BlendRow(T* __restrict row, const T* __restrict values, Lanes lanes) {
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const T keep = (T{lanes} >> lane & 1) - 1;
    row[lane] = (row[lane] & keep) | (values[lane] & ~keep);
  }
}

// The call is opaque to the compiler, so no arithmetic can move out of the mode.
void RunRounded(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& closure = instruction.Detail<lanewise::Closure>();
  std::fesetround(closure.rounding_mode);
  closure.handler(warp, instruction, lanes);
  std::fesetround(FE_TONEAREST);
}

}  // namespace

void Operands(Decoder& decoder, Type result, std::initializer_list<Type> inputs) {
  size_t index = 0;
  decoder.Write(decoder[index], result);
  for (const Type type : inputs) decoder.Read(decoder[++index], type);
}

size_t TakeChoice(Decoder& decoder, std::initializer_list<std::string_view> choices) {
  const std::string_view taken = decoder.TakeAny(choices);
  if (!taken.empty()) return std::ranges::find(choices, taken) - choices.begin();
  std::string why = "it needs one of";
  for (const std::string_view choice : choices) why.append(" .").append(choice);
  decoder.Malformed(why);
}

void Blend(uint32_t* row, const uint32_t* values, Lanes lanes) { BlendRow(row, values, lanes); }
void Blend(uint64_t* row, const uint64_t* values, Lanes lanes) { BlendRow(row, values, lanes); }

void lanewise::Install(Decoder& decoder, Handler handler, const void* function, size_t bytes,
                       Rounding rounding) {
  Closure closure = {.handler = handler,
                     .rounding_mode = rounding == Rounding::kTowardZero ? FE_TOWARDZERO
                                      : rounding == Rounding::kDown     ? FE_DOWNWARD
                                      : rounding == Rounding::kUp       ? FE_UPWARD
                                                                        : FE_TONEAREST};
  std::memcpy(closure.bytes, function, bytes);
  decoder.Run(closure.rounding_mode == FE_TONEAREST ? handler : RunRounded, closure);
}

}  // namespace tenon::sim
