// Instructions whose result in each lane is a function of that lane's operands.
#pragma once

#include <cstring>
#include <initializer_list>
#include <iterator>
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
template <class T, size_t kCount>
void Commit(Warp& warp, const Operand& operand, Lanes lanes, const T (&values)[kCount]) {
  using Word = std::conditional_t<sizeof values == sizeof(Row), uint32_t, uint64_t>;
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

enum class Mode : uint8_t { kVector, kPairs, kPerLane };

template <class Function, class Signature = decltype(&Function::operator())>
struct Handlers;

template <class Function, class Result, class... Inputs>
struct Handlers<Function, Result (Function::*)(Inputs...) const> {
  // A register of pairs is an array of twice as many elements.
  template <bool kPairs, class T>
  using Stored = std::conditional_t<kPairs, T, Slot<T>>;

  template <bool kPairs, size_t... kIndex>
  [[gnu::flatten]] static void AllLanes(Warp& warp, const Instruction& instruction, Lanes lanes) {
    const Function function = instruction.Detail<Closure>().As<Function>();
    alignas(32) Stored<kPairs, Result> results[kWarpSize << kPairs];
    [&](const Stored<kPairs, Inputs>*... rows) {
      for (size_t i = 0; i < std::size(results); ++i) {
        results[i] = function(static_cast<Inputs>(rows[i])...);
      }
    }(warp.In<Stored<kPairs, Inputs>>(instruction[kIndex + 1])...);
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

  template <Mode kMode, size_t... kIndex>
  static constexpr Handler Choose(std::index_sequence<kIndex...>) {
    if constexpr (kMode == Mode::kPerLane) {
      return ActiveLanes<kIndex...>;
    } else {
      return AllLanes<kMode == Mode::kPairs, kIndex...>;
    }
  }

  using Indices = std::index_sequence_for<Inputs...>;
};

template <Mode kMode, class Function>
void Define(Decoder& decoder, const Function& function, Rounding rounding) {
  const Handler handler =
      Handlers<Function>::template Choose<kMode>(typename Handlers<Function>::Indices());
  Install(decoder, handler, &function, sizeof function, rounding);
}

}  // namespace lanewise

// Runs `function` in vector registers. Its types have the widths of the operands' rows. It also
// sees the lanes that do not run the instruction, so it must be defined for all bits. The host's
// own floating-point operations in it round as `rounding` says.
template <class Function>
void Vectorised(Decoder& decoder, Function function, Rounding rounding = Rounding::kNearestEven) {
  lanewise::Define<lanewise::Mode::kVector>(decoder, function, rounding);
}

// The same for each half of registers that hold pairs.
template <class Function>
void Pairwise(Decoder& decoder, Function function, Rounding rounding = Rounding::kNearestEven) {
  lanewise::Define<lanewise::Mode::kPairs>(decoder, function, rounding);
}

// The same for what is slow or rare: one lane at a time, on the bits of registers of any width.
template <class Function>
void PerLane(Decoder& decoder, Function function, Rounding rounding = Rounding::kNearestEven) {
  lanewise::Define<lanewise::Mode::kPerLane>(decoder, function, rounding);
}

}  // namespace tenon::sim
