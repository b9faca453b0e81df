// A kernel and the functions that it can call, decoded.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "intrinsics/sim/program/instruction.h"

namespace tenon::sim {

// A parsed module whose variables have addresses.
struct LoadedModule {
  uint64_t AddressOf(const ptx::Function& function) const {
    return 16 * (1 + &function - syntax.functions.data());
  }

  std::string text;
  ptx::Module syntax;
  uint32_t sm = 0;
  // Of global and constant variables, each in its own space.
  std::unordered_map<const ptx::Variable*, uint64_t> variable_addresses;
  std::unordered_map<std::string_view, const ptx::Variable*> variables;
  std::unordered_map<std::string_view, const ptx::Function*> functions;
  std::vector<std::byte> constant_bank;
};

// A parameter or result: bytes of the kernel's parameters or of a frame, or else a register.
struct Parameter {
  uint32_t offset = 0, bytes = 0;
  Operand reg;  // its `bits` is 0 for memory
};

struct Function {
  const ptx::Function* syntax = nullptr;
  uint32_t entry = 0;
  std::vector<Parameter> results, parameters;
  uint32_t frame_bytes = 0, frame_alignment = 16;
  Operand frame;                   // the register that holds the frame's local address
  std::vector<Operand> registers;  // those that live across a call
};

// A special register that is constant for a thread.
struct SpecialRegister {
  Operand reg;
  uint64_t (*value)(const Warp& warp, uint32_t lane);
  bool uniform;
};

struct Program {
  const ptx::Function& kernel() const { return *functions[0].syntax; }
  // The numbers of one of the kernel's directives, or null.
  const std::vector<uint32_t>* Directive(std::string_view name) const;

  std::shared_ptr<LoadedModule> module;
  std::vector<Function> functions;  // the kernel first
  std::vector<Instruction> code;
  std::vector<Row> constants;
  std::vector<SpecialRegister> specials;
  uint32_t rows = 0;
  uint32_t lasting_rows = 0;  // the first ones. Each of the others is written before it is read
  uint32_t parameter_bytes = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_offset = 0;
  bool needs_stacks = false;
  bool uses_reserved_shared = false;  // as cooperative groups do
  bool has_acquire_fence = false;
  bool acquires = false;  // some thread may use what a release on a flag publishes
  bool cancels_clusters = false;
  bool reads_smid = false;
  bool allocates = false;  // with malloc, which cannot be undone

  std::vector<Operand> operands;  // of all instructions
  std::vector<std::shared_ptr<const void>> details;
};

// Throws a host Error that names the line.
std::shared_ptr<const Program> BuildProgram(std::shared_ptr<LoadedModule> module,
                                            const ptx::Function& kernel);

}  // namespace tenon::sim
