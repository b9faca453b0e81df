#include "codegen/catalog/params.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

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
  if (!param.type->is_number) Fail("array '", param.name, "' must hold 32- or 64-bit numbers");
  if (param.passing == Passing::kPinned || IsIdentifier(length)) {
    param.length_param = length;
  } else if (!length.empty()) {
    param.length = ParseInteger(length);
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
    if (param.passing != Passing::kPinned && param.length_param.empty()) continue;
    const Param* length = FindParam(params, param.length_param);
    if (!length || length->is_array() || length->type->name != "u32") {
      Fail("the length of '", param.name, "' must name a u32 parameter");
    }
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
