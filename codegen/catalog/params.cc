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

Param ParseParam(llvm::StringRef text) {
  auto [type, name] = text.trim().rsplit(' ');
  if (!IsIdentifier(name) || name == "result") {
    Fail("parameter '", text.trim().str(), "' is not a type and a name");
  }
  Param param{.name = name.str()};
  param.rounds_down = type.starts_with("limit(");
  if (type.ends_with(")") && (type.consume_front("imm(") || type.consume_front("limit("))) {
    param.type = &FindType("u32");
    param.form = Form::kImmediate;
    param.immediates = ParseIntegers(type.drop_back());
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

std::vector<Param> ParseParams(std::string_view text) {
  std::vector<Param> params;
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::SplitString(text, parts, ",");
  for (const llvm::StringRef part : parts) {
    Param param = ParseParam(part);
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
  return params;
}

const Param* FindParam(std::span<const Param> params, std::string_view name) {
  for (const Param& param : params) {
    if (param.name == name) return &param;
  }
  return nullptr;
}

}  // namespace tenon
