// Builds a Program: resolves names, and gives variables and registers their places.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "intrinsics/sim/program/decoder.h"
#include "intrinsics/sim/program/program.h"
#include "intrinsics/sim/program/rows.h"

namespace tenon::sim {

// Fails a module's or a kernel's load.
[[noreturn]] void Refuse(uint32_t line, const std::string& why, bool is_malformed = true);

class Builder {
 public:
  // Where a variable or function is: a constant, or a register's value plus one.
  struct Symbol {
    Space space;
    std::optional<Operand> base;
    uint64_t offset = 0, bytes = 0;
  };

  Builder(Program& program, const ptx::Function& kernel);
  void Build();

  Program& program() { return program_; }
  bool in_kernel() const { return function_ == 0; }
  uint32_t function() const { return function_; }

  // Until the program is built, a register's `row` is only its number.
  std::optional<Operand> FindRegister(const ptx::Operand& name);
  // The components of a vector register, or 0.
  uint32_t VectorLength(std::string_view name);
  std::optional<Symbol> FindSymbol(std::string_view name);
  Operand NewRegister(uint32_t bits);
  Operand Constant(uint64_t value, uint32_t bits);
  // A register that holds `value` from the thread's start.
  Operand Special(uint64_t (*value)(const Warp&, uint32_t), uint32_t bits, bool uniform);

  // An operand whose `offset` becomes the label's instruction.
  Operand Label(std::string_view name);
  const std::vector<ptx::Operand>& BranchTargets(std::string_view name);
  // The index of a function that the module defines, which joins the program.
  std::optional<uint32_t> Callee(std::string_view name);
  void AddAllFunctions();
  // The instruction being decoded acquires, if anything reads the register that it writes first.
  void NoteAcquire() { acquires_.push_back(program_.code.size()); }

  // It runs before the instruction being decoded, under the same line.
  void Emit(Instruction instruction, const std::vector<Operand>& operands);
  // The next instruction cannot count on temporary registers.
  void EndBlock() { block_starts_.push_back(program_.code.size()); }

 private:
  struct Declaration {
    const ptx::Variable* variable;
    std::optional<Symbol> symbol;                     // once it has a place
    std::unordered_map<uint32_t, Operand> registers;  // by index in the range, then component
  };
  struct NameScope {
    std::unordered_map<std::string_view, Declaration> names, ranges;
    std::unordered_map<std::string_view, const ptx::Statement*> labels;
    uint32_t frame_bytes;  // at its start
  };

  void BuildFunction();
  void OpenScope(size_t statement);
  void Declare(const ptx::Variable& variable);
  std::vector<Parameter> DeclareParameters(const std::vector<ptx::Variable>& variables);
  Symbol PlaceInFrame(const ptx::Variable& variable);
  Symbol PlaceStatic(const ptx::Variable& variable);
  const ptx::Statement& FindLabel(std::string_view name, ptx::Statement::Kind kind);
  std::pair<Declaration*, uint32_t> FindDeclaration(std::string_view name);
  void Finish();

  Program& program_;
  LoadedModule& module_;
  uint32_t function_ = 0;
  const ptx::Statement* statement_ = nullptr;
  std::deque<NameScope> scopes_;
  uint32_t frame_bytes_ = 0;
  uint32_t dynamic_alignment_ = 16;

  std::vector<VirtualRegister> registers_;
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> constants_;
  std::unordered_map<const ptx::Variable*, Symbol> statics_;
  std::unordered_map<const ptx::Function*, uint32_t> callees_;
  std::unordered_map<const ptx::Statement*, uint32_t> label_pcs_;
  std::vector<const ptx::Statement*> labels_;
  std::vector<uint32_t> first_operands_, block_starts_, acquires_;
};

}  // namespace tenon::sim
