// The Mojo package's source, and the bitcode that `mojo precompile` embeds in it.

#include "codegen/bindings/mojo.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <algorithm>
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

// The type in types.mojo that converts Mojo's own values to this one, or null if there is none.
const char* Converter(const Type& type) {
  switch (type.role) {
    case Role::kB16:
      return "U16";
    case Role::kShared:
      return "SharedAddress";
    case Role::kTensorMap:
      return "MapAddress";
    case Role::kNumber:
      // A u64 is mostly a descriptor, for which a narrower integer is a mistake.
      if (type.machine == Machine::kI64) return "I64";
      if (type.machine == Machine::kI32) return "I32";
      return type.machine == Machine::kU32 ? "U32" : nullptr;
    default:
      return nullptr;
  }
}

std::string Declaration(const Param& param) {
  const Type& type = *param.type;
  if (!param.is_array() && Converter(type)) return Cat(Name(param), ": ", Converter(type));
  if (!param.is_array() && !type.is_pointer()) return Cat(Name(param), ": ", ValueType(type));
  return Cat(Name(param), ": Pointer[", param.is_written() ? "mut=True, " : "",
             param.is_array() ? MachineType(type) : "_", ", _, address_space=_]");
}

std::string Argument(const Param& param) {
  const Role role = param.type->role;
  const std::string name = Name(param);
  if (!param.immediates.empty()) return Cat("UInt32(", name, ")");
  if (param.is_array() || role == Role::kPointer) return Cat("generic(", name, ")");
  if (role == Role::kGlobal) return Cat("in_global(", name, ")");
  if (role == Role::kB16) return Cat("UInt32(", name, ".value)");
  if (role == Role::kBool) return Cat("Int32(Int(", name, "))");
  if (role == Role::kPeer) return name + ".address";
  return Converter(*param.type) ? name + ".value" : name;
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
  std::string out = Cat(
      "# ", kGeneratedNote, "\n\"\"\"", family.title, ".\n\n", Wrap(family.summary, ""),
      "\"\"\"\n\nfrom std.ffi import external_call\n\n"
      "from ..types import I32, I64, U16, U32, Address, MapAddress, Peer, Shared, SharedAddress\n"
      "from ..types import generic, in_global, require\n");
  for (const Constant& constant : family.constants) {
    Append(out, "\ncomptime ", Stem(constant.name), " = ", constant.value, "\n\"\"\"",
           constant.meaning, "\"\"\"\n");
  }
  for (const Function& function : family.functions) out += Definition(catalog, function);
  return out;
}

// By name, which each build reads faster than `import *`.
std::string Imports(const Family& family) {
  std::string names;
  for (const Constant& constant : family.constants)
    Append(names, "    ", Stem(constant.name), ",\n");
  for (const Function& function : family.functions)
    Append(names, "    ", Stem(function.name), ",\n");
  return Cat("from .", family.name, " import (\n", names, ")\n");
}

void SetWaitLimit(llvm::GlobalVariable& state, uint32_t milliseconds) {
  constexpr unsigned kLimitField = 1;
  llvm::Constant* limit =
      llvm::ConstantInt::get(llvm::Type::getInt32Ty(state.getContext()), milliseconds);
  state.setInitializer(
      llvm::ConstantFoldInsertValueInstruction(state.getInitializer(), limit, kLimitField));
}

// Mojo's LLVM gives each further line of an assembly text the next line of the user's source.
void JoinAssemblyLines(llvm::Instruction& instruction) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const auto* old = call ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
  if (!old || old->getAsmString().contains("//")) return;
  std::string text = old->getAsmString().trim().str();
  std::ranges::replace(text, '\n', ' ');
  call->setCalledOperand(llvm::InlineAsm::get(old->getFunctionType(), text,
                                              old->getConstraintString(), old->hasSideEffects()));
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
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setName("");
      JoinAssemblyLines(instruction);
    }
  }
  // Mojo's LLVM is newer than this one, so the portability pass has nothing to add.
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*module, stream);
  return bitcode;
}

std::string Literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool is_plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    literal += is_plain ? std::string(1, c) : "\\x" + llvm::toHex(llvm::StringRef(&c, 1));
  }
  return literal + "\"";
}

Files EmitMojo(const Catalog& catalog) { return MojoPackage(catalog, {}); }

const Emitter kMojo("mojo", Audience::kUser, EmitMojo);

}  // namespace

Files MojoPackage(const Catalog& catalog, const MojoOptions& options) {
  Files files = HandWritten("mojo");
  std::string index = Cat("# ", kGeneratedNote,
                          "\n\"\"\"Every function of the ABI, without its `tenon_`.\"\"\"\n\n");
  for (const Family& family : catalog.families) {
    files[Cat("tenon/abi/", family.name, ".mojo")] = Module(catalog, family);
    index += Imports(family);
  }
  files["tenon/abi/__init__.mojo"] = index;
  files["tenon/installation.mojo"] =
      Cat("# ", kGeneratedNote, "\n\ncomptime LIBRARY_FOLDER = ", Literal(options.library_folder),
          "\n");
  files["tenon.bc"] = Bitcode(catalog, options.build, options.wait_limit_ms);
  return files;
}

}  // namespace tenon
