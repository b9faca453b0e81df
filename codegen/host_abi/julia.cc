// The module Tenon.Raw.

#include <algorithm>

#include "codegen/host_abi/emit.h"
#include "codegen/support/text.h"

namespace tenon::host_abi {
namespace {

using Kind = Type::Kind;

constexpr std::string_view kPrelude = R"(
"The host API as C declares it. Each function first takes a library from `dlopen`."
module Raw

using Base.Libc.Libdl: dlsym

padded(T, n, values) = length(values) <= n ? ntuple(i -> T(get(values, i, 0)), n) :
    error("$values has more than $n values")

)";

std::string Spell(const Type& type) {
  switch (type.kind) {
    case Kind::kVoid:
      return "Cvoid";
    case Kind::kSigned:
      return Cat("Int", type.bits());
    case Kind::kChar:
    case Kind::kUnsigned:
    case Kind::kEnum:
      return Cat("UInt", type.bits());
    case Kind::kSize:
      return "Csize_t";
    case Kind::kFloat:
      return Cat("Float", type.bits());
    case Kind::kPointer:
      return Cat("Ptr{", Spell(type.element()), "}");
    case Kind::kArray:
      return Cat("NTuple{", type.length(), ",", Spell(type.element()), "}");
    case Kind::kStruct:
      return type.name;
    default:
      return "Ptr{Cvoid}";
  }
}

// As var"...", since a name such as `module` is a keyword.
std::string Name(const Variable& variable) { return Cat("var\"", variable.name, "\""); }

std::string Keyword(const Variable& field) {
  if (field.type.kind == Kind::kArray) return Name(field) + " = ()";
  return Cat(Name(field), " = ", Spell(field.type),
             field.type.kind == Kind::kStruct ? "()" : "(0)");
}

std::string Value(const Variable& field) {
  if (field.type.kind != Kind::kArray) return Name(field);
  return Cat("padded(", Spell(field.type.element()), ", ", field.type.length(), ", ", Name(field),
             ")");
}

// A struct that a function writes is mutable. Any other can lie inside an array or a struct.
std::string Definition(const Abi& abi, const Struct& record) {
  const std::string& name = record.type.name;
  const bool is_written = std::ranges::any_of(abi.functions, [&](const Function& function) {
    return std::ranges::any_of(function.params, [&](const Variable& param) {
      return param.type.is_output() && param.type.element().name == name;
    });
  });
  std::string out = Cat(is_written ? "\nmutable struct " : "\nstruct ", name, "\n");
  for (const Variable& field : record.fields) {
    Append(out, "    ", Name(field), "::", Spell(field.type), "\n");
  }
  return Cat(out, "end\n", name, "(; ", Join(record.fields, ", ", Keyword), ") =\n    ", name, "(",
             Join(record.fields, ", ", Value), ")\n");
}

// A Ref takes a value, an array or a pointer.
std::string Argument(const Variable& param) {
  const Type& type = param.type;
  if (type.PointsTo(Kind::kChar)) return Name(param) + "::Cstring";
  if (!type.PointsTo(Kind::kStruct)) return Cat(Name(param), "::", Spell(type));
  return Cat(Name(param), "::Ref{", type.element().name, "}");
}

}  // namespace

std::string Julia(const Abi& abi) {
  std::string out = Cat("# ", kGeneratedNote, "\n", kPrelude);
  for (const Enum& enumeration : abi.enums) {
    for (const auto& [name, value] : enumeration.constants) {
      Append(out, "const ", name, " = ", value, "\n");
    }
  }
  for (const Struct& record : abi.structs) out += Definition(abi, record);
  for (const auto& [name, result, params] : abi.functions) {
    Append(out, "\n", name, "(library, ", Join(params, ", ", Name),
           ") =\n    @ccall $(dlsym(library, :", name, "))(", Join(params, ", ", Argument),
           ")::", Spell(result), "\n");
  }
  return out + "\nend\n";
}

}  // namespace tenon::host_abi
