// The Mojo package's source, and the bitcode that `mojo precompile` embeds in it.

#include "codegen/bindings/mojo.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <map>
#include <set>

#include "codegen/bindings/package.h"
#include "codegen/bindings/unroll.h"
#include "codegen/emit/emitter.h"
#include "codegen/library/callers.h"
#include "codegen/library/library.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// With any other, Mojo's linker warns on every build.
constexpr const char* kMojoDataLayout =
    "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-p101:32:32-i64:64-i128:128-i256:256-v16:16-"
    "v32:32-n16:32:64";

std::string Name(const Param& param) {
  static const std::set<std::string> kKeywords = {"and",  "as",  "from", "in",  "is",
                                                  "mut",  "not", "or",   "out", "pass",
                                                  "read", "ref", "var",  "with"};
  return kKeywords.contains(param.name) ? param.name + "_" : param.name;
}

std::string MachineType(const Type& type) {
  static constexpr const char* kNames[] = {"Int32",   "UInt32",  "Int64",  "UInt64",
                                           "Float32", "Float64", "Address"};
  return kNames[static_cast<int>(type.machine)];
}

std::string ValueType(const Type& type) {
  static const std::map<Role, std::string> kRefined = {{Role::kB16, "UInt16"},
                                                       {Role::kBool, "Bool"},
                                                       {Role::kPeer, "Peer"},
                                                       {Role::kShared, "Shared"}};
  const auto refined = kRefined.find(type.role);
  return refined == kRefined.end() ? MachineType(type) : refined->second;
}

std::string Declaration(const Param& param) {
  if (!param.is_array() && param.type->machine != Machine::kPointer) {
    return Cat(Name(param), ": ", ValueType(*param.type));
  }
  return Cat(Name(param), ": Pointer[", param.is_written() ? "mut=True, " : "",
             param.is_array() ? MachineType(*param.type) : "_", ", _]");
}

std::string Argument(const Param& param) {
  const Role role = param.type->role;
  if (!param.immediates.empty() || role == Role::kB16) return Cat("UInt32(", Name(param), ")");
  if (role == Role::kBool) return Cat("Int32(Int(", Name(param), "))");
  return role == Role::kPeer ? Name(param) + ".address" : Name(param);
}

// Immediates become compile-time parameters, so that an illegal one is a compile error.
std::string Definition(const Catalog& catalog, const Function& function) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  std::string checks;
  if (function.targets.size() < catalog.targets.size()) {
    Append(checks, "    require[\"", function.name, "\", \"", TargetNames(function.targets),
           "\"]()\n");
  }
  for (const Param& param : function.params) {
    if (param.immediates.empty()) {
      arguments.push_back(Declaration(param));
      continue;
    }
    parameters.push_back(Name(param) + ": Int");
    Append(checks, "    comptime assert ", Name(param),
           param.rounds_down ? " >= 0" : Cat(" in (", Join(param.immediates, ", "), ",)"), ", \"",
           function.name, ": ", param.name, " is ", ImmediateNames(param), "\"\n");
  }
  const Type* result = function.result;
  std::string call =
      Cat("external_call[\"", function.name, "\", ", result ? MachineType(*result) : "NoneType",
          "](", Join(function.params, ", ", Argument), ")");
  if (function.returns(Role::kBool)) call += " != 0";
  if (function.returns(Role::kPeer) || function.returns(Role::kB16))
    call = Cat(ValueType(*result), "(", call, ")");
  return Cat("\n\n@always_inline(\"nodebug\")\ndef ", Stem(function.name),
             parameters.empty() ? "" : Cat("[", Join(parameters, ", "), "]"), "(",
             Join(arguments, ", "), ")", result ? " -> " + ValueType(*result) : "",
             ":\n    \"\"\"\n", Wrap(Documentation(catalog, function), "    "), "    \"\"\"\n",
             checks, result ? "    return " : "    ", call, "\n");
}

std::string Module(const Catalog& catalog, const Family& family) {
  std::string out =
      Cat("# ", kGeneratedNote, "\n\"\"\"", family.title, ".\n\n", Wrap(family.summary, ""),
          "\"\"\"\n\nfrom std.ffi import external_call\n\n"
          "from ..types import Address, Peer, Shared, require\n");
  for (const Constant& constant : family.constants) {
    Append(out, "\ncomptime ", Stem(constant.name), " = ", constant.value, "\n\"\"\"",
           constant.meaning, "\"\"\"\n");
  }
  for (const Function& function : family.functions) out += Definition(catalog, function);
  return out;
}

void SetWaitLimit(llvm::GlobalVariable& state, uint32_t milliseconds) {
  constexpr unsigned kLimitField = 1;
  llvm::Constant* limit =
      llvm::ConstantInt::get(llvm::Type::getInt32Ty(state.getContext()), milliseconds);
  state.setInitializer(
      llvm::ConstantFoldInsertValueInstruction(state.getInitializer(), limit, kLimitField));
}

std::string Bitcode(const Catalog& catalog, Build build, std::optional<uint32_t> wait_limit_ms) {
  std::vector<std::string> names;
  for (const Function* function : catalog.Functions()) names.push_back(function->name);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = BuildMultiTargetLibrary(context, names, build);
  module->setDataLayout(kMojoDataLayout);
  UnrollAhead(catalog, *module);
  PassCallerNames(*module);
  if (wait_limit_ms) SetWaitLimit(*module->getNamedGlobal("tenon_checks"), *wait_limit_ms);
  // Mojo reads the file on every build, and these names are a third of it.
  for (llvm::Function& function : *module) {
    for (llvm::BasicBlock& block : function) block.setName("");
    for (llvm::Instruction& instruction : llvm::instructions(function)) instruction.setName("");
  }
  // Mojo's LLVM is newer than this one, so the portability pass has nothing to add.
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*module, stream);
  return bitcode;
}

Files Package(const Catalog& catalog, Build build, std::optional<uint32_t> wait_limit_ms) {
  Files files = HandWritten("mojo");
  std::string index = Cat("# ", kGeneratedNote,
                          "\n\"\"\"Every function of the ABI, without its `tenon_`.\"\"\"\n\n");
  for (const Family& family : catalog.families) {
    files[Cat("tenon/abi/", family.name, ".mojo")] = Module(catalog, family);
    Append(index, "from .", family.name, " import *\n");
  }
  files["tenon/abi/__init__.mojo"] = index;
  files["tenon.bc"] = Bitcode(catalog, build, wait_limit_ms);
  return files;
}

Files EmitMojo(const Catalog& catalog) { return Package(catalog, Build::kPlain, std::nullopt); }

const Emitter kMojo("mojo", Audience::kUser, EmitMojo);

}  // namespace

Files CheckedMojoPackage(const Catalog& catalog, std::optional<uint32_t> wait_limit_ms) {
  return Package(catalog, Build::kChecked, wait_limit_ms);
}

}  // namespace tenon
