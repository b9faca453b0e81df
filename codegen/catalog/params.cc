#include "codegen/catalog/params.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include <algorithm>

#include "codegen/catalog/expression.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

void ParseArray(llvm::StringRef text, Param& param) {
  const auto [passing, array] = text.split(' ');
  param.passing = llvm::StringSwitch<Passing>(passing)
                      .Case("in", Passing::kIn)
                      .Case("out", Passing::kOut)
                      .Case("inout", Passing::kInOut)
                      .Case("pinned", Passing::kPinned)
                      .Default(Passing::kValue);
  if (!param.is_array()) Fail("array '", param.name, "' needs in, out, inout or pinned");
  const auto [type, length] = array.drop_back().split('[');
  param.type = &FindType(type);
  if (param.type->role != Role::kNumber)
    Fail("array '", param.name, "' must hold 32- or 64-bit numbers");
  if (param.passing == Passing::kPinned || IsIdentifier(length)) {
    param.form = Form::kSlice;
    param.length_param = length;
  } else {
    if (!length.empty()) param.length = ParseInteger(length);
    param.form = param.length > 0 ? Form::kFixedArray : Form::kOpenArray;
  }
}

// Every sum of the named constants, in rising order.
Axis ReadFlags(const Param& param, llvm::StringRef names, const Scope& scope) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(names, words);
  std::vector<int64_t> sums = {0};
  for (const std::string_view word : words) {
    const int64_t flag = scope.Constant(word).value_or(0);
    if (flag <= 0 || (sums.back() & flag) != 0) {
      Fail("flag '", word, "' must be a constant with bits of its own");
    }
    for (size_t i = 0, count = sums.size(); i < count; ++i) sums.push_back(sums[i] | flag);
  }
  std::ranges::sort(sums);
  return NumberAxis(param.name, sums);
}

// Gives the parameter the axis's values, each named by a number or by a constant.
void MakeImmediate(Param& param, Axis& axis, const Scope& scope) {
  param.type = &FindType("u32");
  param.form = Form::kImmediate;
  for (Yaml& value : axis.values) {
    const auto key = std::ranges::find(value.keys, "name");
    std::string& name =
        (key == value.keys.end() ? value : value.items[key - value.keys.begin()]).text;
    if (const auto constant = scope.Constant(name)) name = std::to_string(*constant);
    param.immediates.push_back(ParseInteger(name));
  }
  if (param.immediates.empty() ||
      std::ranges::adjacent_find(param.immediates, std::greater_equal()) !=
          param.immediates.end()) {
    Fail("the values of '", param.name, "' must rise");
  }
}

Param ParseParam(llvm::StringRef text, const Scope& scope, std::vector<Axis>& immediates) {
  auto [type, name] = text.trim().rsplit(' ');
  if (!IsIdentifier(name) || name == "result") {
    Fail("parameter '", text.trim().str(), "' is not a type and a name");
  }
  Param param{.name = name.str()};
  param.rounds_down = type.starts_with("limit(");
  if (type.ends_with(")") && (type.consume_front("imm(") || type.consume_front("limit("))) {
    immediates.push_back(ReadAxis(param.name, {.text = type.drop_back().str()}, scope));
    MakeImmediate(param, immediates.back(), scope);
  } else if (type.ends_with(")") && type.consume_front("flags(")) {
    immediates.push_back(ReadFlags(param, type.drop_back(), scope));
    MakeImmediate(param, immediates.back(), scope);
  } else if (type.ends_with("]")) {
    ParseArray(type, param);
  } else {
    param.type = &FindType(type);
  }
  return param;
}

}  // namespace

bool IsIdentifier(std::string_view text) {
  return !text.empty() && llvm::isLower(text[0]) && llvm::all_of(text, [](char c) {
    return llvm::isLower(c) || llvm::isDigit(c) || c == '_';
  });
}

const Type& FindType(std::string_view name) {
  for (const Type& type : AllTypes()) {
    if (type.name == name) return type;
  }
  Fail("unknown type '", name, "'");
}

Signature ParseParams(std::string_view text, const Scope& scope) {
  std::vector<Param> params;
  std::vector<Axis> immediates;
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::SplitString(text, parts, ",");
  for (const llvm::StringRef part : parts) {
    Param param = ParseParam(part, scope, immediates);
    if (FindParam(params, param.name)) Fail("two parameters are named '", param.name, "'");
    params.push_back(std::move(param));
  }
  for (const Param& param : params) {
    if (param.form != Form::kSlice) continue;
    const auto count = std::ranges::find(params, param.length_param, &Param::name);
    if (count == params.end() || count->is_array() || count->form == Form::kImmediate ||
        count->type != &FindType("u32")) {
      Fail("the length of '", param.name, "' must name a u32 parameter");
    }
    count->form = Form::kCount;
  }
  return {std::move(params), std::move(immediates)};
}

const Param* FindParam(std::span<const Param> params, std::string_view name) {
  for (const Param& param : params) {
    if (param.name == name) return &param;
  }
  return nullptr;
}

}  // namespace tenon
