// Moves one lane of a register to and from memory's form.
#pragma once

#include <cstring>

#include "intrinsics/sim/machine/warp.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

// The most that one thread's instruction moves.
constexpr uint32_t kWidestAccess = 32;

// A copy of an unknown size is a call, which the usual sizes need not pay for.
inline void CopyElement(void* to, const void* from, uint32_t count) {
  if (count == 4) {
    std::memcpy(to, from, 4);
  } else if (count == 2) {
    std::memcpy(to, from, 2);
  } else if (count == 1) {
    std::memcpy(to, from, 1);
  } else {
    std::memcpy(to, from, count);
  }
}

inline void LaneToBytes(const Warp& warp, const Operand& reg, uint32_t lane, std::byte* bytes,
                        uint32_t count) {
  const uint64_t words[2] = {warp.Get(reg, lane),
                             reg.bits > 64 ? warp.In<uint64_t>(reg)[kWarpSize + lane] : 0};
  CopyElement(bytes, words, count);
}

inline void BytesToLane(Warp& warp, const Operand& reg, uint32_t lane, const std::byte* bytes,
                        uint32_t count, bool is_signed = false) {
  uint64_t words[2] = {};
  CopyElement(words, bytes, count);
  if (is_signed && count < 8) {
    const uint32_t spare = 64 - 8 * count;
    words[0] = static_cast<int64_t>(words[0] << spare) >> spare;
  }
  warp.Set(reg, lane, words[0]);
  if (reg.bits > 64) warp.Out<uint64_t>(reg)[kWarpSize + lane] = words[1];
}

}  // namespace tenon::sim
