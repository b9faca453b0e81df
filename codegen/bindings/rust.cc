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
  if (param.form == Form::kImmediate) return llvm::StringRef(param.name).upper();
  return param.name == "loop" || param.name == "type" ? param.name + "_" : param.name;
}

const char* Pointer(bool is_written) { return is_written ? "*mut " : "*const "; }

// `pointee` is what an untyped pointer points to.
std::string ValueType(const Type& type, std::string_view pointee) {
  if (type.role == Role::kB16) return "u16";
  if (type.role == Role::kShared) return "Shared";
  if (type.role == Role::kPeer) return "Peer";
  if (type.role == Role::kTensorMap) return "*const TensorMap";
  return type.is_pointer() ? Cat(Pointer(!type.is_const), pointee) : type.name;
}

std::string ExternType(const Type& type) {
  if (type.role == Role::kB16) return "u32";
  return type.role == Role::kBool ? "i32" : ValueType(type, "u8");
}

std::string ExternParam(const Param& param) {
  if (!param.is_array()) return "_: " + ExternType(*param.type);
  return Cat("_: ", Pointer(param.is_written()), param.type->name);
}

std::string ParamType(const Param& param) {
  const std::string& element = param.type->name;
  const char* reference = param.is_written() ? "&mut [" : "&[";
  if (param.form == Form::kFixedArray) return Cat(reference, element, "; ", param.length, "]");
  if (param.form == Form::kSlice) return Cat(reference, element, "]");
  if (param.form == Form::kOpenArray) return Pointer(param.is_written()) + element;
  return ValueType(*param.type, "impl Sized");
}

std::string Argument(const Function& function, const Param& param) {
  if (const Param* array = ArrayCountedBy(function, param)) return Name(*array) + ".len() as u32";
  if (param.form == Form::kFixedArray || param.form == Form::kSlice) {
    return Name(param) + (param.is_written() ? ".as_mut_ptr()" : ".as_ptr()");
  }
  const Role role = param.type->role;
  if (role == Role::kPointer || role == Role::kGlobal) return Name(param) + ".cast()";
  const bool widens = role == Role::kB16 || role == Role::kBool;
  return widens ? Cat(Name(param), " as ", ExternType(*param.type)) : Name(param);
}

// A load from the constant bank is pure too, and takes its address as a number.
bool IsSafe(const Function& function) {
  return function.is_pure() && std::ranges::none_of(function.params, [](const Param& param) {
           return param.form == Form::kOpenArray || param.type->is_pointer() ||
                  (param.name == "address" && param.type->role == Role::kNumber);
         });
}

std::string Definition(const Catalog& catalog, const Function& function) {
  std::vector<std::string> generics;
  std::vector<std::string> params;
  std::string checks;
  for (const Param& param : function.params) {
    if (param.form == Form::kCount) continue;
    if (param.form != Form::kImmediate) {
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
  if (function.returns(Role::kBool)) conversion = " != 0";
  if (function.returns(Role::kB16)) conversion = " as u16";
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
