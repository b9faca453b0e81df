// The Rust crate: a module of wrappers for each family.

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <cstdint>

#include "codegen/bindings/package.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// An immediate is a const parameter, so that an illegal one is a compile error.
std::string Name(const Param& param) {
  if (!param.immediates.empty()) return llvm::StringRef(param.name).upper();
  return param.name == "loop" || param.name == "type" ? param.name + "_" : param.name;
}

// `pointee` is what an untyped pointer points to.
std::string ValueType(const Type& type, std::string_view pointee) {
  if (type.name == "b16") return "u16";
  if (type.name == "shared") return "Shared";
  if (type.name == "peer") return "Peer";
  if (type.name == "tensor_map") return "*const TensorMap";
  if (type.machine != Machine::kPointer) return type.name;
  return Cat(type.c.starts_with("const ") ? "*const " : "*mut ", pointee);
}

std::string ExternType(const Type& type) {
  if (type.name == "b16") return "u32";
  return type.name == "bool" ? "i32" : ValueType(type, "u8");
}

std::string ExternParam(const Param& param) {
  if (!param.is_array()) return "_: " + ExternType(*param.type);
  return Cat(param.passing == Passing::kIn ? "_: *const " : "_: *mut ", param.type->name);
}

std::string ParamType(const Param& param) {
  if (!param.is_array()) return ValueType(*param.type, "impl Sized");
  const bool reads = param.passing == Passing::kIn;
  const std::string& element = param.type->name;
  if (param.length > 0) return Cat(reads ? "&[" : "&mut [", element, "; ", param.length, "]");
  if (!param.length_param.empty()) return Cat("&mut [", element, "]");
  return Cat(reads ? "*const " : "*mut ", element);
}

std::string Argument(const Function& function, const Param& param) {
  if (const Param* array = ArrayCountedBy(function, param)) return Name(*array) + ".len() as u32";
  const std::string type = ParamType(param);
  if (type.starts_with("&mut")) return Name(param) + ".as_mut_ptr()";
  if (type.starts_with("&")) return Name(param) + ".as_ptr()";
  if (type.ends_with("Sized")) return Name(param) + ".cast()";
  if (type == "u16" || type == "bool") return Cat(Name(param), " as ", ExternType(*param.type));
  return Name(param);
}

// A load from the constant bank is pure too, and takes its address as a number.
bool IsSafe(const Function& function) {
  return function.is_pure() && std::ranges::none_of(function.params, [](const Param& param) {
           return ParamType(param).starts_with("*") ||
                  (param.name == "address" && param.type->is_number);
         });
}

std::string Definition(const Catalog& catalog, const Function& function) {
  std::vector<std::string> generics;
  std::vector<std::string> params;
  std::string checks;
  for (const Param& param : function.params) {
    if (ArrayCountedBy(function, param)) continue;
    if (param.immediates.empty()) {
      params.push_back(Cat(Name(param), ": ", ParamType(param)));
      continue;
    }
    generics.push_back(Cat("const ", Name(param), ": u32"));
    if (param.rounds_down) continue;
    Append(checks, "    const { assert!(matches!(", Name(param), ", ",
           Join(param.immediates, " | "), "), \"", ImmediateRule(function, param), "\") };\n");
  }
  const Type* result = function.result;
  const char* conversion = "";
  if (result && result->name == "bool") conversion = " != 0";
  if (result && result->name == "b16") conversion = " as u16";
  return Cat(
      "\n", Wrap(Documentation(catalog, function), "/// "), "#[inline(always)]\npub ",
      IsSafe(function) ? "" : "unsafe ", "fn ", Stem(function.name),
      generics.empty() ? "" : Cat("<", Join(generics, ", "), ">"), "(", Join(params, ", "), ")",
      result ? " -> " + ValueType(*result, "u8") : "", " {\n", checks,
      "    unsafe extern \"C\" {\n        fn ", function.name, "(",
      Join(function.params, ", ", ExternParam), ")", result ? " -> " + ExternType(*result) : "",
      ";\n    }\n    unsafe { ", function.name, "(",
      Join(function.params, ", ", [&](const Param& param) { return Argument(function, param); }),
      ")", conversion, " }\n}\n");
}

std::string Module(const Catalog& catalog, const Family& family) {
  std::string out = Cat("// ", kGeneratedNote, "\n//! ", family.title, ".\n//!\n",
                        Wrap(family.summary, "//! "), "\nuse crate::{Peer, Shared, TensorMap};\n");
  for (const Constant& constant : family.constants) {
    Append(out, "\n", Wrap(constant.meaning, "/// "), "pub const ", Stem(constant.name),
           constant.value > UINT32_MAX ? ": u64 = " : ": u32 = ", constant.value, ";\n");
  }
  for (const Function& function : family.functions) out += Definition(catalog, function);
  return out;
}

Files EmitRust(const Catalog& catalog) {
  Files files = HandWritten("rust");
  std::string index = Cat("// ", kGeneratedNote,
                          "\n//! Every function of the ABI, by family and without its `tenon_`.\n"
                          "#![allow(unused_imports, clippy::all, rustdoc::all)]\n");
  for (const Family& family : catalog.families) {
    files[Cat("src/abi/", family.name, ".rs")] = Module(catalog, family);
    Append(index, "\npub mod ", family.name, ";\npub use ", family.name, "::*;\n");
  }
  files["src/abi/mod.rs"] = index;
  return files;
}

const Emitter kRust("rust", Audience::kUser, EmitRust);

}  // namespace
}  // namespace tenon
