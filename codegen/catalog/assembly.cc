#include "codegen/catalog/assembly.h"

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

bool IsPredicate(const Operand& operand) { return operand.type->name == "bool"; }

std::string PredicateRegister(const Operand& operand) { return "tenon_p_" + NameOf(operand); }

}  // namespace

Assembly::Assembly(const Function& function) : function_(function) {
  if (function.result) outputs_.push_back({nullptr, function.result, -1});
  for (const Param& param : function.params) {
    const bool is_pinned_length =
        std::ranges::count(function.params, param.name, &Param::length_param) != 0;
    if (!param.immediates.empty() || param.passing == Passing::kPinned || is_pinned_length)
      continue;
    if (!param.is_array()) inputs_.push_back({&param, param.type, -1});
    auto& side = param.passing == Passing::kIn ? inputs_ : outputs_;
    for (int i = 0; i < param.length; ++i) side.push_back({&param, param.type, i});
  }
}

bool Assembly::clobbers_early() const {
  return !inputs_.empty() && std::ranges::count(function_.ptx.front().text, ';') > 1;
}

std::string Assembly::Text(const PtxCase& variant, char sigil) const {
  std::vector<Operand> operands = outputs_;
  operands.insert(operands.end(), inputs_.begin(), inputs_.end());
  std::vector<bool> used(operands.size());

  std::string text;
  for (llvm::StringRef rest = variant.text; !rest.empty();) {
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
