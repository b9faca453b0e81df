// Instructions on bits and bytes.
#pragma once

#include <bit>
#include <cstdint>

namespace tenon::sim {

uint32_t FindTopBit(uint64_t value, uint32_t bits, bool as_shift);
uint32_t BitMask(uint32_t first, uint32_t count, bool wrap);
uint32_t PermuteBytes(uint32_t low, uint32_t high, uint32_t selectors);
uint64_t ReverseBits(uint64_t value);
uint32_t ReverseBits(uint32_t value);
uint32_t ExtractBits(uint32_t value, uint32_t first, uint32_t count, bool is_signed);
uint32_t InsertBits(uint32_t field, uint32_t value, uint32_t first, uint32_t count);
uint32_t FunnelShift(uint32_t low, uint32_t high, uint32_t shift, bool left, bool wrap);
uint32_t DotBytes(uint32_t a, uint32_t b, uint32_t sum, bool is_signed);

}  // namespace tenon::sim
