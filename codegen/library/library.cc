#include "codegen/library/library.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>
#include <map>

#include "codegen/catalog/load.h"
#include "codegen/library/callers.h"
#include "codegen/library/composites.h"
#include "codegen/library/primitive_ir.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

using FunctionsByName = std::map<std::string_view, const Function*>;

std::unique_ptr<llvm::Module> Parse(const std::string& ir, llvm::LLVMContext& context) {
  // The text parser needs names, whatever the caller prefers.
  const bool discarded = context.shouldDiscardValueNames();
  context.setDiscardValueNames(false);
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(ir, problem, context);
  context.setDiscardValueNames(discarded);
  if (!module) {
    Fail("the catalog gives invalid IR: ", problem.getMessage().str(),
         " in: ", problem.getLineContents().str());
  }
  module->setModuleIdentifier("tenon");
  return module;
}

bool IsPartOfChecks(const llvm::Function& function) {
  return function.getName().starts_with("Tenon");
}

// Only the reporter is called, and the rest are inlined. None keeps Clang's target or convergence.
void PrepareChecks(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_filter_range(module, IsPartOfChecks)) {
    function.setAttributes({});
    for (llvm::User* call : function.users()) llvm::cast<llvm::CallInst>(call)->setAttributes({});
    if (function.isDeclaration()) continue;
    function.setComdat(nullptr);
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.addFnAttr(llvm::Attribute::NoUnwind);
    if (function.getName() == "TenonReport") {
      function.addFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::NoReturn);
      function.addFnAttr(llvm::Attribute::Cold);
    } else {
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (!call) continue;
      call->removeFnAttr(llvm::Attribute::Convergent);
      if (!call->isInlineAsm()) call->setAttributes({});
    }
  }
}

// Clang marks every call convergent and adds target attributes; the catalog knows better.
void ApplyCatalog(const Function& entry, const FunctionsByName& catalog, llvm::Function& function) {
  function.setAttributes({});
  function.addFnAttr(llvm::Attribute::AlwaysInline);
  function.addFnAttr(llvm::Attribute::NoUnwind);
  if (entry.convergent) function.setConvergent();
  function.setComdat(nullptr);
  function.setAlignment(llvm::MaybeAlign());
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || callee->isIntrinsic() || callee->getName() == "__nvvm_reflect") continue;
    if (IsPartOfChecks(*callee)) continue;
    const auto found = catalog.find(callee->getName());
    if (found == catalog.end())
      Fail(entry.name, " calls ", callee->getName().str(), ", which is not in the catalog");
    if (found->second->convergent && !entry.convergent) {
      Fail(entry.name, " must be declared convergent, because it calls ", found->first);
    }
    call->setAttributes({});
  }
}

// `exported` must be among `functions`, with all that they call.
std::unique_ptr<llvm::Module> Assemble(std::span<const Function* const> functions,
                                       const std::set<std::string>& exported,
                                       std::span<const Target> targets,
                                       std::unique_ptr<llvm::Module> composites, Build build) {
  std::unique_ptr<llvm::Module> module =
      Parse(PrimitiveIr(functions, targets, build), composites->getContext());
  if (llvm::Linker::linkModules(*module, std::move(composites), llvm::Linker::LinkOnlyNeeded)) {
    Fail("the composites do not link with the primitives");
  }
  FunctionsByName by_name;
  for (const Function* function : functions) by_name[function->name] = function;
  for (const Function* entry : functions) {
    llvm::Function& function = *module->getFunction(entry->name);
    if (function.isDeclaration()) {
      Fail(entry->name, " is not defined in intrinsics/device/", entry->family, ".h",
           entry->body.empty() ? "" : ", which must include \"variants/" + entry->family + ".h\"");
    }
    ApplyCatalog(*entry, by_name, function);
    function.setVisibility(llvm::GlobalValue::DefaultVisibility);
    function.setDSOLocal(false);
    function.setLinkage(exported.contains(entry->name) ? llvm::GlobalValue::ExternalLinkage
                                                       : llvm::GlobalValue::InternalLinkage);
  }
  PrepareChecks(*module);
  module->getComdatSymbolTable().clear();
  return module;
}

}  // namespace

Library BuildLibrary(llvm::LLVMContext& context, std::string_view target_name,
                     std::span<const std::string> names, Build build) {
  const Target target = LoadCatalog(BuiltinSources(), {}).FindTarget(target_name);
  const std::set<std::string> exported(names.begin(), names.end());
  std::set<std::string> needed = exported;
  std::unique_ptr<llvm::Module> composites = LoadComposites(context, target.sm, needed, build);

  const Catalog catalog = LoadCatalog(BuiltinSources(), std::vector(needed.begin(), needed.end()));
  std::vector<const Function*> functions;
  std::set<std::string> missing = needed;
  int ptx_version = target.ptx_version;
  for (const Function* function : catalog.Functions(&target)) {
    if (missing.erase(function->name) == 0) continue;
    functions.push_back(function);
    ptx_version = std::max(ptx_version, function->ptx_version);
  }
  // The caller's own names come first, so that an error names what the caller wrote.
  for (const std::string& name : exported) {
    if (missing.contains(name)) BuiltinCatalog().Require(name, target);
  }
  for (const std::string& name : missing) BuiltinCatalog().Require(name, target);
  std::unique_ptr<llvm::Module> module =
      Assemble(functions, exported, {&target, 1}, std::move(composites), build);
  PassCallerNames(*module);
  return {std::move(module), ptx_version};
}

std::unique_ptr<llvm::Module> BuildMultiTargetLibrary(llvm::LLVMContext& context,
                                                      std::span<const std::string> names,
                                                      Build build) {
  const std::set<std::string> exported(names.begin(), names.end());
  std::set<std::string> needed = exported;
  std::unique_ptr<llvm::Module> composites = LoadComposites(context, std::nullopt, needed, build);
  std::vector<const Function*> functions = BuiltinCatalog().Functions();
  std::erase_if(functions, [&](const Function* f) { return !needed.contains(f->name); });
  std::unique_ptr<llvm::Module> module =
      Assemble(functions, exported, BuiltinCatalog().targets, std::move(composites), build);
  // With the query in the composite itself, the other target's arm goes even in a debug build.
  if (llvm::Function* query = module->getFunction("tenon_target_sm")) {
    for (llvm::User* call : llvm::make_early_inc_range(query->users())) {
      llvm::InlineFunctionInfo info;
      llvm::InlineFunction(*llvm::cast<llvm::CallBase>(call), info);
    }
  }
  return module;
}

}  // namespace tenon
