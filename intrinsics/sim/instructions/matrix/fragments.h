// Matrices that a warp holds in registers, and the modifiers that describe them.
#pragma once

#include <span>
#include <vector>

#include "intrinsics/sim/instructions/matrix/multiply.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

using Operands = std::span<const Operand>;

struct Shape {
  bool operator==(const Shape&) const = default;

  uint32_t m = 0, n = 0, k = 0;
};

// Such as .m16n8k16, or .m8n8 with a k of 0.
Shape TakeShape(Decoder& decoder);
// All of them, in order.
std::vector<Element> TakeElements(Decoder& decoder);
// The number in .x1 to .x128.
uint32_t TakeRepeats(Decoder& decoder);
// Takes .sync and .aligned.
void TakeSyncAligned(Decoder& decoder);
// For what exists only on an `a` or `f` target from `least` to `most`.
void NeedsSpecificTarget(Decoder& decoder, uint32_t least, uint32_t most, const char* targets);

void ReadVector(Decoder& decoder, const ptx::Operand& vector, uint32_t count, Type type = kB32);
void WriteVector(Decoder& decoder, const ptx::Operand& vector, uint32_t count, Type type = kB32);

bool IsFp8(Element element);
// Of 8 bits or fewer.
bool IsNarrowFloat(Element element);
// Whether matrix instructions multiply these two, and add the product to the third.
bool CanMultiply(Element a, Element b, Element d);

void RequireWholeWarp(Warp& warp, Lanes lanes);
// The value that every lane has. `what` names it in the error.
uint64_t Uniform(Warp& warp, const Operand& operand, const char* what);

// Sixteen rows of A, whose registers alternate between the upper and the lower eight.
void ReadSixteenRows(const Warp& warp, Operands registers, Panel& panel, uint32_t first_row);

// The constant that says which threads of each four hold the metadata of a sparse A.
uint32_t ReadSelector(Decoder& decoder, const ptx::Operand& operand, uint32_t chunks);
// Gives that of 16 rows with `chunks` in each, for Panel::Expand.
void ReadMetadata(const uint32_t* lanes, uint32_t selector, Element a, uint32_t chunks,
                  uint64_t* rows);

// d = c + products, in Tiling::kFragments. An f16 register holds two strips. `c` may be empty.
void AddToFragment(Warp& warp, const Accumulation& accumulation, const float* products, Operands c,
                   Operands d);

}  // namespace tenon::sim
