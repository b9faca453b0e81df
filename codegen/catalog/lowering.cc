#include "codegen/catalog/lowering.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "codegen/catalog/expression.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

std::string NameOf(const Operand& operand) {
  return operand.param ? operand.param->name : "result";
}

bool IsPredicate(const Operand& operand) { return operand.type->role == Role::kBool; }

std::string PredicateRegister(const Operand& operand) { return "tenon_p_" + NameOf(operand); }

Conversion ConversionOf(const Type& type, bool is_argument) {
  if (type.role == Role::kB16) return Conversion::kLowHalf;
  if (type.role == Role::kPeer) return Conversion::kPeerBits;
  return type.role == Role::kGlobal && is_argument ? Conversion::kGlobalAddress : Conversion::kNone;
}

void AddOperands(const Function& function, InlinePtx& body) {
  if (const Type* type = function.result) {
    body.outputs.push_back({.type = type, .conversion = ConversionOf(*type, false)});
  }
  for (const Param& param : function.params) {
    if (param.passing == Passing::kPinned) body.pins.push_back(&param);
    if (param.form == Form::kValue) {
      body.inputs.push_back({&param, param.type, -1, ConversionOf(*param.type, true)});
    }
    auto& side = param.is_written() ? body.outputs : body.inputs;
    for (int i = 0; i < param.length; ++i) {
      side.push_back({&param, param.type, i, Conversion::kNone, param.passing == Passing::kInOut});
    }
  }
  const bool is_sequence = std::ranges::count(function.ptx.front().text, ';') > 1;
  for (Operand& output : body.outputs) {
    output.is_early = is_sequence && !body.inputs.empty() && !output.is_tied;
  }
}

std::vector<Comparison> TestsFor(const Function& function, const PtxCase& ptx) {
  std::vector<Comparison> tests;
  for (const Param& param : function.params) {
    if (param.form != Form::kImmediate) continue;
    const int64_t value = ptx.immediates[tests.size()];
    tests.push_back({&param, value, param.rounds_down && value == param.immediates.back()});
  }
  return tests;
}

void AddCases(const Function& function, InlinePtx& body) {
  const PtxCase& first = function.ptx.front();
  if (first.text.empty() && first.immediates.empty()) {
    body.choice = Choice::kNoInstruction;
    return;
  }
  for (const PtxCase& ptx : function.ptx) body.cases.push_back({TestsFor(function, ptx), &ptx});
  body.newer_from = function.ptx.back().least_sm;
  if (body.newer_from != 0) body.choice = Choice::kByTarget;
  if (!first.immediates.empty()) body.choice = Choice::kByImmediates;
}

}  // namespace

std::string Condition(const Case& candidate) {
  return Join(candidate.tests, " && ", [](const Comparison& test) {
    return Cat(test.param->name, test.or_more ? " >= " : " == ", test.value);
  });
}

InlinePtx LowerPtx(const Function& function, Build build) {
  InlinePtx body;
  AddOperands(function, body);
  AddCases(function, body);
  if (build == Build::kChecked) {
    body.illegal = IllegalImmediates(function);
    body.checks = ChecksBefore(function);
    body.checks_replace_it = !body.checks.empty() && body.checks.back().replaces;
  }
  return body;
}

Body Lower(const Function& function, Dialect dialect, Build build) {
  if (function.kind == Kind::kPredicated) {
    const std::span params(function.params);
    return GuardedCall{&params.front(), function.guarded, params.subspan(1)};
  }
  if (function.constant) return *function.constant;
  const std::string& text = dialect == Dialect::kLlvm ? function.llvm : function.cuda;
  if (!text.empty()) return Verbatim{text};
  return LowerPtx(function, build);
}

std::string InlinePtx::Text(const Case& chosen, char sigil) const {
  std::vector<Operand> operands = outputs;
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  std::vector<bool> used(operands.size());

  std::string text;
  for (llvm::StringRef rest = chosen.ptx->text; !rest.empty();) {
    const char c = rest.front();
    rest = rest.drop_front();
    if (c != '$') {
      text.append(c == sigil ? 2 : 1, c);
      continue;
    }
    const std::string name =
        rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; }).str();
    rest = rest.drop_front(name.size());
    int64_t element = -1;
    if (rest.consume_front("[")) {
      element = ParseInteger(rest.split(']').first);
      rest = rest.split(']').second;
    }
    const char* separator = "";
    for (size_t i = 0; i < operands.size(); ++i) {
      const Operand& operand = operands[i];
      if ((operand.param ? operand.param->name != name : name != "result") ||
          (element >= 0 && operand.element != element)) {
        continue;
      }
      Append(text, separator, IsPredicate(operand) ? PredicateRegister(operand) : Cat(sigil, i));
      separator = ", ";
      used[i] = true;
    }
    if (*separator == '\0') Fail("the instruction names $", name, ", which is not an operand");
  }

  // No inline-assembly constraint passes a predicate under every compiler, so they go as integers.
  std::string before;
  std::string after;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!used[i]) Fail("the instruction does not use $", NameOf(operands[i]));
    if (!IsPredicate(operands[i])) continue;
    const std::string predicate = PredicateRegister(operands[i]);
    Append(before, ".reg .pred ", predicate, ";\n");
    if (operands[i].param) {
      Append(before, "setp.ne.b32 ", predicate, ", ", sigil, i, ", 0;\n");
    } else {
      Append(after, "\nselp.b32 ", sigil, i, ", 1, 0, ", predicate, ";");
    }
  }
  text = Cat(before, text, after);
  const bool declares = text.find(".reg ") != text.npos || text.find(":\n") != text.npos;
  return declares ? Cat("{\n", text, "\n}") : text;
}

}  // namespace tenon
