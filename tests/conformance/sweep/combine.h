// The reference for reductions on memory and across lanes.
#pragma once

#include <span>

#include "tests/conformance/sweep/sweep.h"

namespace tenon::conform {

struct Combiner {
  // The operation in the function's name, on the type that PTX calls `type`.
  Combiner(const Function& function, std::string_view type);

  uint64_t Combine(uint64_t old, uint64_t operand) const;
  // Element by element.
  void Combine(uint8_t* memory, const uint8_t* operands, size_t count_bytes) const;
  // Fills it with elements of both signs, many of them small or equal.
  void Randomise(Context& c, std::span<uint8_t> memory) const;

  std::string_view operation;
  std::string_view type;
  size_t bytes;
};

}  // namespace tenon::conform
