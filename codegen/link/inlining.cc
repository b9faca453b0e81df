#include "codegen/link/inlining.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "codegen/link/kernels.h"
#include "codegen/link/reach.h"

namespace tenon {
namespace {

// Helpers that each call the next twice would double the code at every level.
constexpr uint64_t kMaxCopiedInstructions = 20'000;

llvm::Function* Callee(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call ? call->getCalledFunction() : nullptr;
}

bool IsMarked(const llvm::Function& function) {
  return function.hasFnAttribute(llvm::Attribute::AlwaysInline) && !function.isDeclaration();
}

// The one call of a marked function that nothing else can reach; or null.
llvm::CallBase* SoleCall(llvm::Function& function) {
  if (!IsMarked(function) || !function.hasLocalLinkage() || !function.hasOneUse()) return nullptr;
  auto* call = llvm::dyn_cast<llvm::CallBase>(function.user_back());
  return call && call->getCalledFunction() == &function && !call->isNoInline() ? call : nullptr;
}

// Leaves of a chain are left to LLVM, so that only long chains take another order than usual.
bool StartsLongChain(const llvm::DenseMap<const llvm::Function*, unsigned>& depths,
                     const llvm::Function& function) {
  constexpr unsigned kUsualDepth = 16;
  return depths.lookup(&function) > kUsualDepth;
}

// Each function's callees come before it, unless they call it in turn.
std::vector<llvm::Function*> CalleesFirst(llvm::Module& module) {
  std::vector<llvm::Function*> order;
  llvm::CallGraph graph(module);
  for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
    for (const llvm::CallGraphNode* node : *group) {
      llvm::Function* function = node->getFunction();
      if (function && !function->isDeclaration()) order.push_back(function);
    }
  }
  return order;
}

}  // namespace

void MarkCallersOfTenon(llvm::Module& module) {
  Values library;
  for (llvm::Function& function : module) {
    if (function.getName().starts_with("tenon_")) library.insert(&function);
  }
  const Values callers = Reaching(std::move(library));
  llvm::DenseMap<const llvm::Function*, uint64_t> inlined_sizes;
  for (llvm::Function* function : CalleesFirst(module)) {
    uint64_t size = 0;
    for (const llvm::Instruction& instruction : llvm::instructions(*function)) {
      size = llvm::SaturatingAdd(size, 1 + inlined_sizes.lookup(Callee(instruction)));
    }
    if (callers.contains(function) && !IsKernel(*function) &&
        !function->hasFnAttribute(llvm::Attribute::NoInline) &&
        (function->hasOneUse() || size <= kMaxCopiedInstructions)) {
      function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
    if (IsMarked(*function)) inlined_sizes[function] = size;
  }
}

void InlineSoleCalls(llvm::Module& module) {
  const std::vector<llvm::Function*> order = CalleesFirst(module);
  llvm::DenseMap<const llvm::Function*, unsigned> depths;
  for (llvm::Function* function : order) {
    if (const llvm::CallBase* call = SoleCall(*function)) {
      const unsigned depth = depths.lookup(function) + 1;
      unsigned& above = depths[call->getFunction()];
      above = std::max(above, depth);
    }
  }
  for (llvm::Function* function : llvm::reverse(order)) {
    llvm::CallBase* call = StartsLongChain(depths, *function) ? SoleCall(*function) : nullptr;
    if (!call || !llvm::isInlineViable(*function).isSuccess()) continue;
    llvm::InlineFunctionInfo info;
    if (llvm::InlineFunction(*call, info, /*MergeAttributes=*/true).isSuccess()) {
      function->eraseFromParent();
    }
  }
}

}  // namespace tenon
