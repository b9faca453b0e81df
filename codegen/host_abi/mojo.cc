// The module tenon.raw. A Mojo Pointer cannot be null, so only typed parameters are Pointers, which
// keep their targets alive during the call. Every other address is an Int.

#include <span>

#include "codegen/host_abi/emit.h"
#include "codegen/support/text.h"

namespace tenon::host_abi {
namespace {

using Kind = Type::Kind;

constexpr std::string_view kLibrary = R"(

struct Library(Movable):
    """One of Tenon's shared libraries, loaded at run time. Call only the functions that it has."""

    var handle: OwnedDLHandle

    def __init__(out self, path: String) raises:
        # The libraries have the same symbols, and a MAX op loads one on each run.
        self.handle = OwnedDLHandle(path, RTLD.NOW | RTLD.LOCAL | RTLD.NODELETE)
)";

std::string Spell(const Type& type) {
  switch (type.kind) {
    case Kind::kVoid:
      return "NoneType";
    case Kind::kSigned:
      return Cat("Int", type.bits());
    case Kind::kChar:
    case Kind::kUnsigned:
    case Kind::kEnum:
      return Cat("UInt", type.bits());
    case Kind::kSize:
      return "UInt";
    case Kind::kFloat:
      return Cat("Float", type.bits());
    case Kind::kArray:
      return Cat("StaticTuple[", Spell(type.element()), ", ", type.length(), "]");
    case Kind::kStruct:
      return type.name;
    default:
      return "Int";
  }
}

std::string Result(const Type& type) { return type.kind == Kind::kVoid ? "None" : Spell(type); }

std::string Zero(const Type& type) {
  if (type.kind == Kind::kArray) return Cat(Spell(type), "(fill=", Zero(type.element()), ")");
  return type.kind == Kind::kStruct ? type.name + "()" : "0";
}

// In backticks, since a name such as `out` is a keyword.
std::string Name(const Variable& variable) { return Cat("`", variable.name, "`"); }

std::string Param(const Variable& param) {
  const Type& type = param.type;
  if (type.kind == Kind::kCallback) {
    return Cat(", ", Name(param), ": def(", Join(std::span(type.parts).subspan(1), ", ", Spell),
               ") thin abi(\"C\") -> ", Result(type.element()));
  }
  if (type.kind != Kind::kPointer || type.PointsTo(Kind::kVoid)) {
    return Cat(", ", Name(param), ": ", Spell(type));
  }
  return Cat(", ", Name(param), ": Pointer[", type.is_output() ? "mut=True, " : "",
             Spell(type.element()), ", _]");
}

std::string Definition(const Struct& record) {
  std::string out = Cat("\n\nstruct ", record.type.name, "(ImplicitlyCopyable):\n");
  std::string params, body;
  for (const Variable& field : record.fields) {
    const std::string declared = Cat(Name(field), ": ", Spell(field.type));
    Append(out, "    var ", declared, "\n");
    Append(params, "        ", declared, " = ", Zero(field.type), ",\n");
    Append(body, "        self.", Name(field), " = ", Name(field), "\n");
  }
  return Cat(out, "\n    def __init__(\n        out self,\n        *,\n", params, "    ):\n", body);
}

}  // namespace

std::string Mojo(const Abi& abi) {
  std::string out =
      Cat("# ", kGeneratedNote, "\n\"\"\"The host API as C declares it.\"\"\"\n\n",
          "from std.ffi import RTLD, OwnedDLHandle\nfrom std.utils import StaticTuple\n\n");
  for (const Enum& enumeration : abi.enums) {
    for (const auto& [name, value] : enumeration.constants) {
      Append(out, "comptime ", name, value < 0 ? ": Int32 = " : ": UInt32 = ", value, "\n");
    }
  }
  for (const Struct& record : abi.structs) out += Definition(record);
  out += kLibrary;
  for (const auto& [name, result, params] : abi.functions) {
    Append(out, "\n    def ", name, "(self", Join(params, "", Param), ") -> ", Result(result),
           ":\n        ", result.kind == Kind::kVoid ? "" : "return ", "self.handle.call[\"", name,
           "\", ", Spell(result), "](", Join(params, ", ", Name), ")\n");
  }
  return out;
}

}  // namespace tenon::host_abi
