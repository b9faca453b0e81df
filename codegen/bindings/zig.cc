// The Zig package: wrappers for every function, after the hand-written part of its root file.

#include "codegen/bindings/package.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

std::string ValueType(const Type& type) {
  if (type.role == Role::kB16) return "u16";
  if (type.role == Role::kShared) return "Shared";
  if (type.role == Role::kPeer) return "Peer";
  if (type.role == Role::kTensorMap) return "*const TensorMap";
  if (!type.is_pointer()) return type.name;
  return type.is_const ? "?*const anyopaque" : "?*anyopaque";
}

std::string ExternType(const Type& type) {
  if (type.role == Role::kB16) return "u32";
  return type.role == Role::kBool ? "i32" : ValueType(type);
}

std::string Element(const Param& param) {
  return Cat(param.is_written() ? "" : "const ", param.type->name);
}

std::string ExternParam(const Param& param) {
  return param.is_array() ? "[*]" + Element(param) : ExternType(*param.type);
}

std::string ParamType(const Param& param) {
  if (!param.is_array()) return ValueType(*param.type);
  if (param.form == Form::kOpenArray) return "[*]" + Element(param);
  if (param.form == Form::kSlice) return "[]" + Element(param);
  return Cat(param.is_written() ? "*[" : "*const [", param.length, "]", param.type->name);
}

std::string Argument(const Function& function, const Param& param) {
  if (const Param* array = ArrayCountedBy(function, param))
    return Cat("@intCast(", array->name, ".len)");
  if (param.form == Form::kSlice) return param.name + ".ptr";
  return param.type->role == Role::kBool ? Cat("@intFromBool(", param.name, ")") : param.name;
}

// Immediates are comptime parameters, so that an illegal one is a compile error.
std::string Definition(const Catalog& catalog, const Function& function) {
  std::vector<std::string> params;
  std::string checks;
  for (const Param& param : function.params) {
    if (param.form == Form::kCount) continue;
    const bool is_immediate = param.form == Form::kImmediate;
    params.push_back(Cat(is_immediate ? "comptime " : "", param.name, ": ", ParamType(param)));
    if (!is_immediate || param.rounds_down) continue;
    Append(checks, "    switch (", param.name, ") {\n        ", Join(param.immediates, ", "),
           " => {},\n        else => @compileError(\"", ImmediateRule(function, param),
           "\"),\n    }\n");
  }
  const Type* result = function.result;
  std::string call = Cat(
      "@extern(*const fn (", Join(function.params, ", ", ExternParam), ") callconv(.c) ",
      result ? ExternType(*result) : "void", ", .{ .name = \"", function.name, "\" })(",
      Join(function.params, ", ", [&](const Param& param) { return Argument(function, param); }),
      ")");
  if (function.returns(Role::kBool)) call += " != 0";
  if (function.returns(Role::kB16)) call = Cat("@truncate(", call, ")");
  return Cat("\n", Wrap(Documentation(catalog, function), "/// "), "pub inline fn ",
             Stem(function.name), "(", Join(params, ", "), ") ",
             result ? ValueType(*result) : "void", " {\n", checks, "    return ", call, ";\n}\n");
}

Files EmitZig(const Catalog& catalog) {
  Files files = HandWritten("zig");
  // Zig cannot merge namespaces, so one file has both.
  std::string& out = files["src/tenon.zig"];
  Append(out, "\n// From here on: ", kGeneratedNote, "\n");
  for (const Family& family : catalog.families) {
    Append(out, "\n// ", family.title, "\n//\n", Wrap(family.summary, "// "));
    for (const Constant& constant : family.constants) {
      Append(out, "\n", Wrap(constant.meaning, "/// "), "pub const ", Stem(constant.name), " = ",
             constant.value, ";\n");
    }
    for (const Function& function : family.functions) out += Definition(catalog, function);
  }
  return files;
}

const Emitter kZig("zig", Audience::kUser, EmitZig);

}  // namespace
}  // namespace tenon
