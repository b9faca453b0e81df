// The operations of atomics and reductions.
#pragma once

#include <cstddef>
#include <string_view>

#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

struct Combiner {
  enum class Op : uint8_t { kAnd, kOr, kXor, kAdd, kInc, kDec, kMin, kMax, kExch, kCas };
  enum class Number : uint8_t { kUnsigned, kSigned, kF16, kBf16, kF32, kF64 };

  // Folds one element into `memory`. Only cas reads `second`, which it stores if `memory` equals
  // `operand`. Global memory flushes the subnormals of an f32 sum. Nothing needs to be aligned.
  void Apply(std::byte* memory, const std::byte* operand, const std::byte* second,
             bool global) const;

  Op op;
  uint32_t bytes;  // of one element; a packed pair is one
  Type type;       // of the register that holds it
  Number number;
};

// Takes the operation, the type and .noftz. Refuses an operation that the type does not have.
Combiner TakeCombiner(Decoder& decoder);

// By PTX's names, such as "add" and "bf16". Its `bytes` is 0 if there is no such combination.
Combiner MakeCombiner(std::string_view op, std::string_view type);

}  // namespace tenon::sim
