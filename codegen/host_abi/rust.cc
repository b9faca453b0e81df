// The module tenon::raw. It names no library, so the program links those that it calls.

#include <span>

#include "codegen/host_abi/emit.h"
#include "codegen/support/text.h"

namespace tenon::host_abi {
namespace {

using Kind = Type::Kind;

std::string Spell(const Type& type);

std::string Result(const Type& type) {
  return type.kind == Kind::kVoid ? "" : " -> " + Spell(type);
}

std::string Spell(const Type& type) {
  switch (type.kind) {
    case Kind::kVoid:
      return "c_void";
    case Kind::kChar:
      return "c_char";
    case Kind::kSigned:
      return Cat("i", type.bits());
    case Kind::kUnsigned:
      return Cat("u", type.bits());
    case Kind::kSize:
      return "usize";
    case Kind::kFloat:
      return Cat("f", type.bits());
    case Kind::kHandle:
      return "*mut c_void";
    case Kind::kPointer:
      return Cat(type.element().is_const ? "*const " : "*mut ", Spell(type.element()));
    case Kind::kArray:
      return Cat("[", Spell(type.element()), "; ", type.length(), "]");
    case Kind::kCallback:
      return Cat("Option<unsafe extern \"C\" fn(",
                 Join(std::span(type.parts).subspan(1), ", ", Spell), ")", Result(type.element()),
                 ">");
    default:
      return type.name;
  }
}

// As a raw identifier, since a name such as `box` is a keyword.
std::string Declare(const Variable& variable) {
  return Cat("r#", variable.name, ": ", Spell(variable.type));
}

// C's own values are numbers, since a newer library may give one that a Rust enum lacks.
std::string Definition(const Enum& enumeration) {
  const std::string& type = enumeration.name;
  std::string out = type.empty() ? "\n" : Cat("\npub type ", type, " = u32;\n");
  std::string variants;
  for (const Constant& constant : enumeration.constants) {
    const auto& [name, value] = constant;
    const std::string number = value < 0 ? "i32" : "u32";
    Append(out, "pub const ", name, ": ", type.empty() ? number : type, " = ", value, ";\n");
    Append(variants, "    ", CamelCase(ShortName(enumeration, constant)), " = ", value, ",\n");
  }
  if (type.empty()) return out;
  return Cat(out, "#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]\n#[repr(u32)]\npub enum ",
             CamelCase(type), " {\n    #[default]\n", variants, "}\n");
}

}  // namespace

std::string Rust(const Abi& abi) {
  std::string out = Cat("// ", kGeneratedNote, "\n//! The host API as C declares it.\n",
                        "#![allow(non_camel_case_types)]\n\nuse core::ffi::{c_char, c_void};\n");
  for (const Enum& enumeration : abi.enums) out += Definition(enumeration);
  for (const auto& [type, fields] : abi.structs) {
    Append(out, "\n#[derive(Clone, Copy, Debug)]\n#[repr(C)]\npub struct ", type.name, " {\n");
    for (const Variable& field : fields) Append(out, "    pub ", Declare(field), ",\n");
    Append(out, "}\nimpl Default for ", type.name,
           " {\n    fn default() -> Self {\n        unsafe { core::mem::zeroed() }\n    }\n}\n");
  }
  out += "\nunsafe extern \"C\" {\n";
  for (const auto& [name, result, params] : abi.functions) {
    Append(out, "    pub fn ", name, "(", Join(params, ", ", Declare), ")", Result(result), ";\n");
  }
  return out + "}\n";
}

}  // namespace tenon::host_abi
