// Gives PTX's many registers few rows: those that live within one block of code share them.
#pragma once

#include <vector>

#include "intrinsics/sim/program/program.h"

namespace tenon::sim {

constexpr uint32_t RowsOf(uint32_t bits) { return bits <= 32 ? 1 : bits / 32; }

struct VirtualRegister {
  uint8_t bits;
  uint32_t function;
  bool lasting = false;  // it needs a row of its own
};

// Replaces each register's number with its row. Control enters the code only at `block_starts`.
void AssignRows(Program& program, std::vector<VirtualRegister> registers,
                const std::vector<uint32_t>& block_starts);

}  // namespace tenon::sim
