// Whole numbers as the elements of matrix instructions, so that every result is exact.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tenon::conform {

struct ElementType {
  std::string_view name;  // PTX's
  uint32_t bits;
  int32_t least, most;         // of an operand, so that no sum is rounded
  uint32_t exponent_bits = 0;  // 0 for an integer
  uint32_t padding = 0;        // of the byte that holds a 6- or 4-bit number
  uint32_t shift = 0;          // of that number in its byte

  uint32_t width() const { return bits - padding; }
};

const ElementType& FindElementType(std::string_view name);

// Packs from the low end of each word. A tf32 gets ones in the bits that are to be ignored.
std::vector<uint32_t> Pack(const ElementType& type, std::span<const int32_t> values);

// Packs `width` bits of each 16 bytes, from bit `shift` of each, into the start of 16 bytes. The
// rest is junk.
std::vector<uint8_t> PackWithPadding(std::span<const uint8_t> bytes, uint32_t width,
                                     uint32_t shift);

// A shared-memory tile of a multiply's operand, as the PTX ISA lays it out.
struct OperandTile {
  uint32_t start, leading_bytes, stride_bytes, swizzle;
  bool mn_major = false;

  uint64_t Descriptor() const;
  // The index, among elements of `bits` bits from address 0, of row or column `mn` at depth `k`.
  uint32_t Index(uint32_t mn, uint32_t k, uint32_t bits) const;
};

}  // namespace tenon::conform
