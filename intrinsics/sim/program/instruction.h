// A decoded instruction, which a warp runs for up to 32 lanes at once.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "intrinsics/sim/ptx/syntax.h"

namespace tenon::sim {

using ptx::Space;

constexpr uint32_t kWarpSize = 32;

// A bit for each lane of a warp.
using Lanes = uint32_t;
constexpr Lanes kAllLanes = ~Lanes{0};

constexpr Lanes LaneBit(uint32_t lane) { return Lanes{1} << lane; }
constexpr uint32_t FirstLane(Lanes lanes) { return std::countr_zero(lanes); }

// for (const uint32_t lane : EachLane(lanes))
struct EachLane {
  constexpr explicit EachLane(Lanes lanes) : rest(lanes) {}
  EachLane begin() const { return *this; }
  static EachLane end() { return EachLane(0); }
  uint32_t operator*() const { return FirstLane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const EachLane&) const = default;

  Lanes rest;
};

// Registers and constants lie in rows. A value of up to 32 bits is uint32_t[32], and the bits above
// its width mean nothing. One of 64 bits is uint64_t[32], in two rows, and one of 128 bits is two
// of those, low half first. A predicate is the Lanes in a row's first word.
struct alignas(64) Row {
  uint32_t lanes[kWarpSize];
};

struct Operand {
  uint32_t row = 0;
  uint8_t bits = 0;  // the register's own width; 1 for a predicate
  bool constant : 1 = false;
  bool read : 1 = false;
  bool written : 1 = false;
  bool negated : 1 = false;
  bool watched : 1 = false;   // an asynchronous instruction may own this register
  bool unused : 1 = false;    // nothing reads this register
  bool doubtful : 1 = false;  // it may be read before it is written
  int64_t offset = 0;         // of an address
};

class Warp;
struct Instruction;

// `lanes` are those that run it, and is never empty.
using Handler = void (*)(Warp& warp, const Instruction& instruction, Lanes lanes);

struct Instruction {
  const Operand& operator[](size_t i) const { return operands[i]; }
  template <class T>
  const T& Detail() const {
    return *static_cast<const T*>(detail);
  }

  Handler run = nullptr;
  std::span<Operand> operands;  // in the order in which the decoder added them
  const void* detail = nullptr;
  Operand guard;          // absent if its `bits` is 0
  bool aligned = false;   // it runs once every lane that has not exited is at it
  bool watched = false;   // it has a watched operand, so CheckWatchedRegisters runs first
  bool doubtful = false;  // it computes with a doubtful operand
  bool is_move = false;
  const ptx::Statement* statement = nullptr;
};

}  // namespace tenon::sim
