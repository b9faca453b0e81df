// What a function's body does, decided once. The IR and CUDA emitters only spell it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "codegen/catalog/checks.h"
#include "codegen/catalog/model.h"

namespace tenon {

// How a value becomes a register of an inline-assembly statement, and back.
enum class Conversion { kNone, kLowHalf, kPeerBits, kGlobalAddress };

// One register of the statement.
struct Operand {
  const Param* param;  // null for the result
  const Type* type;
  int element = -1;  // its index in an array parameter
  Conversion conversion = Conversion::kNone;
  bool is_tied = false;   // an output that is read too
  bool is_early = false;  // an output that may be written while an input is still needed
};

// Holds when the immediate is `value`, or with `or_more` when it is at least that.
struct Comparison {
  const Param* param;
  int64_t value;
  bool or_more;
};

// One spelling of the instruction.
struct Case {
  std::vector<Comparison> tests;  // all must hold
  const PtxCase* ptx;
};

// "axis == 1 && pending >= 7"
std::string Condition(const Case& candidate);

enum class Choice {
  kNoInstruction,  // it only pins, and has no case
  kOnly,           // one case
  kByImmediates,   // the first case whose tests hold; with none, a trap
  kByTarget,       // the first case below `newer_from`, and the second from it on
};

// The checks, then one case of the instruction, then the pins.
struct InlinePtx {
  std::vector<IllegalImmediate> illegal;  // what the checked build reports in place of the trap
  std::vector<Check> checks;
  bool checks_replace_it = false;

  Choice choice = Choice::kOnly;
  std::vector<Case> cases;
  int newer_from = 0;
  std::vector<Operand> outputs;  // operands are numbered through these, and then the inputs
  std::vector<Operand> inputs;

  std::vector<const Param*> pins;  // arrays whose every register passes through an empty statement

  // `sigil` marks an operand: '$' in LLVM IR, '%' in C++. Throws if the instruction names something
  // that is no operand, or leaves an operand out.
  std::string Text(const Case& chosen, char sigil) const;
};

// Calls `callee` when `predicate` is not zero.
struct GuardedCall {
  const Param* predicate;
  std::string_view callee;
  std::span<const Param> arguments;
};

// The entry spells the body out.
struct Verbatim {
  std::string_view text;
};

enum class Dialect { kLlvm, kCuda };

// A TargetFact returns that fact. The body points into `function`, which is no composite.
using Body = std::variant<InlinePtx, GuardedCall, Verbatim, TargetFact>;
Body Lower(const Function& function, Dialect dialect, Build build);

// The body of a function that has `ptx`.
InlinePtx LowerPtx(const Function& function, Build build);

}  // namespace tenon
