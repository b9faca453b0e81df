// A multiply whose operands are all in one warp's registers: mma, mma.sp and wmma.mma.
#pragma once

#include "intrinsics/sim/instructions/matrix/fragments.h"

namespace tenon::sim {

// The instruction's operands are D, A, B and C, then the metadata, then each side's scales with
// their byte and thread. A's registers come 16 rows at a time, and B's 8 columns at a time.
struct WarpMultiply {
  uint32_t element_bits() const { return packing == Packing::kInBytes ? 8 : Bits(a); }
  // A double takes the place of a 32-bit element.
  uint32_t b_words() const { return shape.k * std::min(element_bits(), 32U) / 32; }
  uint32_t a_words() const { return b_words() >> sparse; }
  uint32_t a_registers() const { return shape.m * a_words() / kWarpSize; }
  uint32_t b_registers() const { return shape.n * b_words() / kWarpSize; }
  uint32_t AccumulatorRegisters(Element type) const {
    return shape.m * shape.n / kWarpSize >> (type == Element::kF16);
  }

  Shape shape;
  Element a = Element::kF16, b = Element::kF16;
  Packing packing = Packing::kDense;
  Accumulation accumulation;
  Rounding rounding = Rounding::kNearestEven;  // of doubles
  bool counts_differences = false;             // .xor.popc
  bool sparse = false, ordered = false;
  uint32_t selector = 0;
  uint32_t scale_blocks = 0;
  Element scale = Element::kUe8m0;
};

// Takes what modifies the arithmetic, and checks the types, which are D's, A's, B's and C's.
void TakeArithmetic(Decoder& decoder, std::span<const Element> types, WarpMultiply& multiply);
// The type of a register that holds such elements.
Type RegisterType(Element element);
// Once the operands have been added.
void RunWarpMultiply(Decoder& decoder, const WarpMultiply& multiply);

}  // namespace tenon::sim
