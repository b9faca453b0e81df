#include "codegen/link/callers.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

#include "codegen/link/diagnostics.h"
#include "codegen/link/kernels.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

// The functions whose names start with `prefix`, and whatever leads to them: callers, and the
// tables and constants that hold their addresses.
llvm::SetVector<llvm::Value*> Reaching(llvm::Module& module, llvm::StringRef prefix) {
  llvm::SetVector<llvm::Value*> found;
  for (llvm::Function& function : module) {
    if (function.getName().starts_with(prefix)) found.insert(&function);
  }
  for (size_t i = 0; i < found.size(); ++i) {
    for (llvm::User* user : found[i]->users()) {
      auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      found.insert(instruction ? instruction->getFunction() : user);
    }
  }
  return found;
}

}  // namespace

void InlineCallersOfTenon(llvm::Module& module) {
  for (llvm::Value* value : Reaching(module, "tenon_")) {
    auto* function = llvm::dyn_cast<llvm::Function>(value);
    if (function && !IsKernel(*function) && !function->hasFnAttribute(llvm::Attribute::NoInline)) {
      function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
}

void CheckLaunchControl(llvm::Module& module, const Target& target) {
  if (target.sm >= 100) return;
  const auto requesters = Reaching(module, "tenon_clc_try_cancel");
  for (const char* partner : {"tenon_clc_begin", "tenon_clc_end"}) {
    const auto partners = Reaching(module, partner);
    for (llvm::Function& kernel : llvm::make_filter_range(module, IsKernel)) {
      if (requesters.contains(&kernel) && !partners.contains(&kernel)) {
        Fail(SourceName(kernel), " calls tenon_clc_try_cancel but never ", partner, ". On ",
             target.name, " launch control needs both tenon_clc_begin and tenon_clc_end");
      }
    }
  }
}

}  // namespace tenon
