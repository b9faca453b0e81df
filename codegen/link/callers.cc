#include "codegen/link/callers.h"

#include <llvm/IR/Module.h>

#include "codegen/link/diagnostics.h"
#include "codegen/link/kernels.h"
#include "codegen/link/reach.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

Values ReachingPrefix(llvm::Module& module, llvm::StringRef prefix) {
  Values found;
  for (llvm::Function& function : module) {
    if (function.getName().starts_with(prefix)) found.insert(&function);
  }
  return Reaching(std::move(found));
}

}  // namespace

std::vector<RemovedKernel> RemoveKernelsCalling(llvm::Module& module,
                                                std::span<const std::string> names) {
  std::vector<RemovedKernel> removed;
  for (const std::string& name : names) {
    Values called;
    called.insert(module.getFunction(name));
    for (llvm::Value* value : Reaching(std::move(called))) {
      auto* function = llvm::dyn_cast<llvm::Function>(value);
      if (!function || !IsKernel(*function)) continue;
      removed.push_back({function->getName().str(), name});
      function->deleteBody();
      if (function->use_empty()) function->eraseFromParent();
    }
  }
  return removed;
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
