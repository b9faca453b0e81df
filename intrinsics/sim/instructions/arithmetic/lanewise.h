// Instructions whose result in each lane is a function of that lane's operands.
#pragma once

#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "intrinsics/sim/instructions/numbers.h"
#include "intrinsics/sim/machine/warp.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

// Adds the statement's operands in order: a result, then its inputs.
void Operands(Decoder& decoder, Type result, std::initializer_list<Type> inputs);

// Takes the first modifier that is one of `choices`, and gives its index. Refuses the instruction
// if there is none.
size_t TakeChoice(Decoder& decoder, std::initializer_list<std::string_view> choices);

// What a row holds for a value of type T.
template <class T>
using Slot = std::conditional_t<sizeof(T) >= 4, T, uint32_t>;

void Blend(uint32_t* row, const uint32_t* values, Lanes lanes);
void Blend(uint64_t* row, const uint64_t* values, Lanes lanes);

// Writes a register in `lanes`.
template <class T>
void Commit(Warp& warp, const Operand& operand, Lanes lanes, const T (&values)[kWarpSize]) {
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  if (lanes == kAllLanes) [[likely]] {
    std::memcpy(warp.Out(operand), values, sizeof values);
  } else {
    Blend(warp.Out<Word>(operand), reinterpret_cast<const Word*>(values), lanes);
  }
}

// The lanes in which `test` holds.
template <class Test>
[[gnu::always_inline]] inline Lanes Where(Test test) {
  Lanes lanes = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) lanes |= test(lane) ? LaneBit(lane) : 0;
  return lanes;
}

namespace lanewise {

// One type for every function object, which keeps the instantiations small.
struct Closure {
  template <class Function>
  const Function& As() const {
    static_assert(sizeof(Function) <= sizeof bytes && std::is_trivially_copyable_v<Function>);
    return *reinterpret_cast<const Function*>(bytes);
  }

  alignas(8) std::byte bytes[64];
  Handler handler;
  int rounding_mode;
};

void Install(Decoder& decoder, Handler handler, const void* function, size_t bytes,
             Rounding rounding);

template <class Function, class Signature = decltype(&Function::operator())>
struct Handlers;

template <class Function, class Result, class... Inputs>
struct Handlers<Function, Result (Function::*)(Inputs...) const> {
  template <size_t... kIndex>
  [[gnu::flatten]] static void AllLanes(Warp& warp, const Instruction& instruction, Lanes lanes) {
    const Function function = instruction.Detail<Closure>().As<Function>();
    alignas(32) Slot<Result> results[kWarpSize];
    [&](const Slot<Inputs>*... rows) {
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
        results[lane] = function(static_cast<Inputs>(rows[lane])...);
      }
    }(warp.In<Slot<Inputs>>(instruction[kIndex + 1])...);
    Commit(warp, instruction[0], lanes, results);
  }

  template <size_t... kIndex>
  static void ActiveLanes(Warp& warp, const Instruction& instruction, Lanes lanes) {
    const Function& function = instruction.Detail<Closure>().As<Function>();
    uint64_t results[kWarpSize];
    for (const uint32_t lane : EachLane(lanes)) {
      results[lane] = function(static_cast<Inputs>(warp.Get(instruction[kIndex + 1], lane))...);
    }
    for (const uint32_t lane : EachLane(lanes)) warp.Set(instruction[0], lane, results[lane]);
  }

  template <bool kAll, size_t... kIndex>
  static constexpr Handler Choose(std::index_sequence<kIndex...>) {
    if constexpr (kAll) {
      return AllLanes<kIndex...>;
    } else {
      return ActiveLanes<kIndex...>;
    }
  }

  using Indices = std::index_sequence_for<Inputs...>;
};

}  // namespace lanewise

// Runs `function` in vector registers. Its types have the widths of the operands' rows. It also
// sees the lanes that do not run the instruction, so it must be defined for all bits. The host's
// own floating-point operations in it round as `rounding` says.
template <class Function>
void Vectorised(Decoder& decoder, Function function, Rounding rounding = Rounding::kNearestEven) {
  using Handlers = lanewise::Handlers<Function>;
  lanewise::Install(decoder, Handlers::template Choose<true>(typename Handlers::Indices()),
                    &function, sizeof function, rounding);
}

// The same for what is slow or rare: one lane at a time, on the bits of registers of any width.
template <class Function>
void PerLane(Decoder& decoder, Function function, Rounding rounding = Rounding::kNearestEven) {
  using Handlers = lanewise::Handlers<Function>;
  lanewise::Install(decoder, Handlers::template Choose<false>(typename Handlers::Indices()),
                    &function, sizeof function, rounding);
}

}  // namespace tenon::sim
