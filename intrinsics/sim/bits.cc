#include "intrinsics/sim/bits.h"

#include <algorithm>

namespace tenon::sim {
namespace {

uint32_t Limit(uint32_t amount, bool wrap) { return wrap ? amount % 32 : std::min(amount, 32U); }

}  // namespace

uint32_t FindTopBit(uint64_t value, uint32_t bits, bool as_shift) {
  if (value == 0) return ~0U;
  return as_shift ? bits - std::bit_width(value) : std::bit_width(value) - 1;
}

uint32_t BitMask(uint32_t first, uint32_t count, bool wrap) {
  return ((uint64_t{1} << Limit(count, wrap)) - 1) << Limit(first, wrap);
}

uint32_t PermuteBytes(uint32_t low, uint32_t high, uint32_t selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (uint32_t shift = 0; shift < 32; shift += 8, selectors >>= 4) {
    const uint32_t byte = bytes >> selectors % 8 * 8 & 0xff;
    result |= ((selectors & 8) == 0 ? byte : (byte >> 7) * 0xff) << shift;
  }
  return result;
}

uint64_t ReverseBits(uint64_t value) {
  uint64_t result = 0;
  for (int i = 0; i < 64; ++i, value >>= 1) result = result << 1 | (value & 1);
  return result;
}

uint32_t ReverseBits(uint32_t value) { return ReverseBits(uint64_t{value} << 32); }

uint32_t ExtractBits(uint32_t value, uint32_t first, uint32_t count, bool is_signed) {
  const int64_t wide = is_signed ? int64_t{static_cast<int32_t>(value)} : value;
  const uint32_t shifted = wide >> Limit(first & 0xff, /*wrap=*/false);
  const uint32_t mask = BitMask(0, count & 0xff, /*wrap=*/false);
  const bool negative = is_signed && (shifted & (mask ^ mask >> 1)) != 0;
  return negative ? shifted | ~mask : shifted & mask;
}

uint32_t InsertBits(uint32_t field, uint32_t value, uint32_t first, uint32_t count) {
  const uint32_t mask = BitMask(first & 0xff, count & 0xff, /*wrap=*/false);
  return (value & ~mask) | (field << first % 32 & mask);
}

uint32_t FunnelShift(uint32_t low, uint32_t high, uint32_t shift, bool left, bool wrap) {
  const uint32_t amount = Limit(shift, wrap);
  return (uint64_t{high} << 32 | low) >> (left ? 32 - amount : amount);
}

uint32_t DotBytes(uint32_t a, uint32_t b, uint32_t sum, bool is_signed) {
  for (uint32_t first = 0; first < 32; first += 8) {
    sum += ExtractBits(a, first, 8, is_signed) * ExtractBits(b, first, 8, is_signed);
  }
  return sum;
}

}  // namespace tenon::sim
