#include "codegen/link/callers.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

#include "codegen/link/diagnostics.h"
#include "codegen/link/kernels.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

// The functions with an accepted name, and whatever leads to them: callers, and the
// tables and constants that hold their addresses.
llvm::SetVector<llvm::Value*> Reaching(llvm::Module& module,
                                       llvm::function_ref<bool(llvm::StringRef)> accept) {
  llvm::SetVector<llvm::Value*> found;
  for (llvm::Function& function : module) {
    if (accept(function.getName())) found.insert(&function);
  }
  for (size_t i = 0; i < found.size(); ++i) {
    for (llvm::User* user : found[i]->users()) {
      auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      found.insert(instruction ? instruction->getFunction() : user);
    }
  }
  return found;
}

llvm::SetVector<llvm::Value*> ReachingPrefix(llvm::Module& module, llvm::StringRef prefix) {
  return Reaching(module, [&](llvm::StringRef name) { return name.starts_with(prefix); });
}

}  // namespace

void InlineCallersOfTenon(llvm::Module& module) {
  for (llvm::Value* value : ReachingPrefix(module, "tenon_")) {
    auto* function = llvm::dyn_cast<llvm::Function>(value);
    if (function && !IsKernel(*function) && !function->hasFnAttribute(llvm::Attribute::NoInline)) {
      function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
}

void ForgetExclusiveAccess(llvm::Module& module, const Catalog& catalog) {
  const auto touches_memory = [&](llvm::StringRef name) {
    const Function* entry = catalog.Find(name);
    return entry && entry->memory;
  };
  for (llvm::Value* value : Reaching(module, touches_memory)) {
    auto* function = llvm::dyn_cast<llvm::Function>(value);
    if (!function) continue;
    for (llvm::Argument& argument : function->args()) {
      if (!argument.hasNoAliasAttr()) continue;
      // A kernel's `restrict` or read-only reference is how its author gets the read-only cache.
      const bool is_mutable_reference = argument.hasNonNullAttr() && !argument.onlyReadsMemory();
      if (IsKernel(*function) && !is_mutable_reference) continue;
      argument.removeAttr(llvm::Attribute::NoAlias);
      for (llvm::User* user : function->users()) {
        if (auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
          call->removeParamAttr(argument.getArgNo(), llvm::Attribute::NoAlias);
        }
      }
    }
  }
}

void CheckLaunchControl(llvm::Module& module, const Target& target) {
  if (target.sm >= 100) return;
  const auto requesters = ReachingPrefix(module, "tenon_clc_try_cancel");
  for (const char* partner : {"tenon_clc_begin", "tenon_clc_end"}) {
    const auto partners = ReachingPrefix(module, partner);
    for (llvm::Function& kernel : llvm::make_filter_range(module, IsKernel)) {
      if (requesters.contains(&kernel) && !partners.contains(&kernel)) {
        Fail(SourceName(kernel), " calls tenon_clc_try_cancel but never ", partner, ". On ",
             target.name, " launch control needs both tenon_clc_begin and tenon_clc_end");
      }
    }
  }
}

}  // namespace tenon
