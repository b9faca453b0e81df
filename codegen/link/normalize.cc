#include "codegen/link/normalize.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "codegen/link/atomics.h"
#include "codegen/link/flush.h"
#include "codegen/link/globals.h"
#include "codegen/link/kernels.h"
#include "codegen/link/lines.h"

namespace tenon {
namespace {

void ResetAttributes(llvm::Function& function) {
  // Clang at -O0 pairs the two. Alone, `noinline` is the author's wish.
  if (function.hasOptNone()) function.removeFnAttr(llvm::Attribute::NoInline);
  for (const auto kind :
       {llvm::Attribute::OptimizeNone, llvm::Attribute::OptimizeForSize, llvm::Attribute::MinSize,
        llvm::Attribute::StackProtect, llvm::Attribute::StackProtectReq,
        llvm::Attribute::StackProtectStrong, llvm::Attribute::UWTable}) {
    function.removeFnAttr(kind);
  }
  for (const char* name :
       {"target-cpu", "target-features", "tune-cpu", "frame-pointer", "probe-stack"}) {
    function.removeFnAttr(name);
  }
  function.setAlignment(llvm::MaybeAlign());
}

// Rust and Zig know nothing of convergence. So assume it of every function, as Clang does for
// CUDA, and let LLVM infer where it does not hold.
void MarkConvergent(llvm::Function& function) {
  function.setConvergent();
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call && !call->getCalledFunction() && call->mayHaveSideEffects()) call->setConvergent();
  }
}

// Nothing unwinds on a GPU.
void DropExceptionHandling(llvm::Function& function) {
  function.setDoesNotThrow();
  if (!function.hasPersonalityFn()) return;
  for (llvm::BasicBlock& block : function) {
    if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator())) {
      llvm::changeToCall(invoke);
    }
  }
  llvm::removeUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
}

// The others describe a host's ABI, and frontends disagree on them.
void KeepOnlyDebugFlag(llvm::Module& module) {
  constexpr llvm::StringLiteral kName = "Debug Info Version";
  llvm::Metadata* version = module.getModuleFlag(kName);
  if (llvm::NamedMDNode* node = module.getModuleFlagsMetadata()) node->clearOperands();
  if (version) module.addModuleFlag(llvm::Module::Warning, kName, version);
}

}  // namespace

void Normalize(llvm::Module& module) {
  KeepOnlyLines(module);
  LocalizeFlushing(module);
  KeepOnlyDebugFlag(module);
  DetachAliases(module);
  for (llvm::GlobalObject& object : module.global_objects()) object.setComdat(nullptr);
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    ResetAttributes(function);
    MarkConvergent(function);
    DropExceptionHandling(function);
    NormalizeAtomics(function);
    // A `static` kernel or a template's instance would go as unused.
    if (IsKernel(function) && function.isDiscardableIfUnused() &&
        llvm::none_of(function.users(), llvm::IsaPred<llvm::GlobalAlias>)) {
      function.setLinkage(function.hasLocalLinkage() ? llvm::GlobalValue::ExternalLinkage
                                                     : llvm::GlobalValue::WeakODRLinkage);
    }
  }
}

}  // namespace tenon
