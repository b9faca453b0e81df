// The Julia package: a method for each function, on the hand-written `call`, and their bitcode.

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include "codegen/bindings/package.h"
#include "codegen/emit/emitter.h"
#include "codegen/library/library.h"
#include "codegen/library/portable.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

std::string MachineType(const Type& type) {
  static constexpr const char* kNames[] = {"Int32",   "UInt32",  "Int64",     "UInt64",
                                           "Float32", "Float64", "Ptr{Cvoid}"};
  return type.role == Role::kPeer ? "Peer" : kNames[static_cast<int>(type.machine)];
}

// An array is a tuple, which a function that writes it returns. One of no fixed length may be
// in memory instead.
std::string ParamType(const Param& param) {
  const Type& type = *param.type;
  const std::string machine = MachineType(type);
  if (param.length > 0) return Cat("NTuple{", param.length, ",", machine, "}");
  if (!param.length_param.empty()) return Cat("Registers{", machine, "}");
  if (param.is_array()) return Cat("Union{Registers{", machine, "},Pointer{", machine, "}}");
  if (type.role == Role::kTensorMap) return "Pointer{TensorMap}";
  if (type.is_pointer()) return "Pointer";
  if (type.role == Role::kBool) return "Bool";
  if (type.role == Role::kPeer) return "Peer";
  return type.is_float() ? "Real" : "Integer";
}

bool IsOnlyReturned(const Param& param) {
  return param.passing == Passing::kOut && param.length > 0;
}

std::string Argument(const Function& function, const Param& param) {
  const Type& type = *param.type;
  if (const Param* array = ArrayCountedBy(function, param))
    return Cat("length(", array->name, ") % UInt32");
  if (IsOnlyReturned(param)) return Cat("written(", ParamType(param), ")");
  if (param.is_array() && param.passing != Passing::kIn) return Cat("written(", param.name, ")");
  if (param.is_array() || type.is_pointer() || type.role == Role::kPeer) return param.name;
  if (type.is_float()) return Cat(MachineType(type), "(", param.name, ")");
  return Cat(param.name, " % ", MachineType(type));
}

std::string Docstring(std::string_view signature, std::string_view text) {
  std::string escaped;
  for (const char c : text) Append(escaped, c == '\\' || c == '$' || c == '"' ? "\\" : "", c);
  return Cat("\n\"\"\"\n    ", signature, "\n\n", Wrap(escaped, ""), "\"\"\"\n");
}

std::string Definition(const Catalog& catalog, const Function& function) {
  std::vector<std::string> params;
  std::vector<std::string> results;
  std::string arguments;
  std::string result = "Nothing";
  if (const Type* type = function.result) {
    result = type->role == Role::kBool  ? "Bool"
             : type->role == Role::kB16 ? "UInt16"
                                        : MachineType(*type);
    results.push_back(result);
  }
  for (const Param& param : function.params) {
    Append(arguments, ", ", Argument(function, param));
    if (param.is_array() && param.passing != Passing::kIn) results.push_back(param.name);
    if (!IsOnlyReturned(param) && !ArrayCountedBy(function, param))
      params.push_back(Cat(param.name, "::", ParamType(param)));
  }
  const std::string signature = Cat(Stem(function.name), "(", Join(params, ", "), ")");
  return Cat(Docstring(Cat(signature, results.empty() ? "" : " -> ", Join(results, ", ")),
                       Documentation(catalog, function)),
             "@inline ", signature, " =\n    call(Val((:", function.name, ", :", function.library,
             ", ", function.convergent ? "true" : "false", ")), ", result, arguments, ")\n");
}

// For every target at once. A call links just what it needs, which is quick from a small file.
std::string Bitcode(const Catalog& catalog, const std::string& library) {
  std::vector<std::string> names;
  for (const Function* function : catalog.Functions()) {
    if (function->library == library) names.push_back(function->name);
  }
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = BuildMultiTargetLibrary(context, names);
  for (llvm::Function& function : *module) {
    if (!function.isDeclaration()) function.setLinkage(llvm::GlobalValue::LinkOnceODRLinkage);
  }
  return WritePortable(std::move(module), IrFormat::kBitcode);
}

Files EmitJulia(const Catalog& catalog) {
  Files files = HandWritten("julia");
  std::string& out = files["src/abi.jl"] = Cat("# ", kGeneratedNote, "\n");
  for (const Family& family : catalog.families) {
    Append(out, "\n# ", family.title, "\n#\n", Wrap(family.summary, "# "));
    for (const Constant& constant : family.constants) {
      Append(out, Docstring(Stem(constant.name), constant.meaning), "const ", Stem(constant.name),
             " = ", constant.value, "\n");
    }
    for (const Function& function : family.functions) out += Definition(catalog, function);
  }
  for (const std::string& library : catalog.Libraries()) {
    files["bitcode/" + library + ".bc"] = Bitcode(catalog, library);
  }
  return files;
}

const Emitter kJulia("julia", Audience::kUser, EmitJulia);

}  // namespace
}  // namespace tenon
