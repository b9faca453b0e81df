#include "codegen/link/globals.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <numeric>

#include "codegen/link/diagnostics.h"
#include "codegen/link/initializers.h"
#include "codegen/link/kernels.h"
#include "codegen/link/reach.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

constexpr llvm::StringLiteral kReservedNames[] = {"_",          "$", "WARP_SZ", "function_name",
                                                  "inlined_at", "A7"};

bool IsNameCharacter(char c) { return llvm::isAlnum(c) || c == '_' || c == '$'; }

llvm::Function* InternalCopy(llvm::Function& function) {
  llvm::ValueToValueMapTy unused;
  llvm::Function* copy = llvm::CloneFunction(&function, unused);
  copy->setLinkage(llvm::GlobalValue::InternalLinkage);
  return copy;
}

// The back end takes private variables with these names for NVIDIA's own notes, and omits them.
bool WouldBeOmitted(const llvm::GlobalValue& value) {
  return value.getName().starts_with("filename") || value.getName().starts_with("unrollpragma");
}

void Rename(llvm::GlobalValue& value) {
  std::string name = "$_" + value.getName().str();
  std::ranges::replace_if(name, std::not_fn(IsNameCharacter), '_');
  value.setName(name);
}

// ", which sets g", or nothing.
std::string WhatItSets(const llvm::Function& start) {
  llvm::SetVector<const llvm::Function*> functions;
  functions.insert(&start);
  for (size_t i = 0; i < functions.size(); ++i) {
    for (const llvm::Instruction& instruction : llvm::instructions(*functions[i])) {
      if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
        const llvm::Value* object = llvm::getUnderlyingObject(store->getPointerOperand());
        if (llvm::isa<llvm::GlobalVariable>(object)) return ", which sets " + SourceName(*object);
      }
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call && call->getCalledFunction()) functions.insert(call->getCalledFunction());
    }
  }
  return "";
}

void RefuseListed(llvm::Module& module, llvm::StringRef list_name, const char* kind) {
  llvm::GlobalVariable* list = module.getNamedGlobal(list_name);
  if (!list || !list->hasInitializer()) return;
  for (const llvm::Value* entry : list->getInitializer()->operand_values()) {
    const auto* function = llvm::dyn_cast_or_null<llvm::Function>(
        llvm::cast<llvm::Constant>(entry)->getAggregateElement(1));
    if (!function) continue;
    Fail("a GPU runs no global ", kind, ", and the input has ", SourceName(*function),
         WhatItSets(*function), ". Give variables constant values, or do this work in a kernel");
  }
  list->eraseFromParent();
}

}  // namespace

bool IsPtxName(llvm::StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) && llvm::all_of(name, IsNameCharacter) &&
         !llvm::is_contained(kReservedNames, name);
}

void DetachAliases(llvm::Module& module) {
  for (llvm::GlobalAlias& alias : module.aliases()) {
    auto* function = llvm::dyn_cast<llvm::Function>(alias.getAliasee());
    if (function && function->isInterposable()) alias.setAliasee(InternalCopy(*function));
  }
}

void ResolveAliases(llvm::Module& module) {
  for (llvm::GlobalAlias& alias : llvm::make_early_inc_range(module.aliases())) {
    llvm::Constant* target = alias.getAliasee();
    auto* object = llvm::dyn_cast<llvm::GlobalObject>(target);
    if (object && !alias.hasLocalLinkage()) {
      if (auto* function = llvm::dyn_cast<llvm::Function>(object);
          function && !function->hasLocalLinkage()) {
        target = object = InternalCopy(*function);
      }
      if (object->hasLocalLinkage()) {
        object->takeName(&alias);
        object->setLinkage(alias.getLinkage());
      }
    }
    alias.replaceAllUsesWith(target);
    alias.eraseFromParent();
  }
}

void NullifyUndefinedWeak(llvm::Module& module) {
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (!object.hasExternalWeakLinkage() ||
        object.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED) {
      continue;
    }
    // The optimiser would drop a call of null, with all that leads to it.
    for (const llvm::Use& use : object.uses()) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
      if (call && call->isCallee(&use)) {
        llvm::IRBuilder<>(call).CreateIntrinsic(llvm::Intrinsic::trap, {});
      }
    }
    object.replaceAllUsesWith(llvm::Constant::getNullValue(object.getType()));
  }
}

void ClearSharedVariables(llvm::Module& module) {
  llvm::MapVector<llvm::Function*, llvm::SmallVector<llvm::GlobalVariable*>> cleared;
  const auto bytes = [&](const llvm::GlobalVariable& variable) -> uint64_t {
    return module.getDataLayout().getTypeAllocSize(variable.getValueType());
  };
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() != llvm::NVPTXAS::ADDRESS_SPACE_SHARED ||
        !variable.hasInitializer() || !variable.getInitializer()->isNullValue() ||
        bytes(variable) == 0) {
      continue;
    }
    Values start;
    start.insert(&variable);
    for (llvm::Value* value : Reaching(std::move(start))) {
      auto* kernel = llvm::dyn_cast<llvm::Function>(value);
      if (!kernel || !IsKernel(*kernel)) continue;
      cleared[kernel].push_back(&variable);
      variable.setInitializer(llvm::UndefValue::get(variable.getValueType()));
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
      variable.setConstant(false);
    }
  }
  for (const auto& [kernel, variables] : cleared) {
    llvm::IRBuilder<> builder(&kernel->front(), kernel->front().getFirstNonPHIOrDbgOrAlloca());
    const llvm::FunctionCallee clear =
        module.getOrInsertFunction("__tenon_clear_by_block", builder.getVoidTy(),
                                   builder.getPtrTy(), builder.getInt32Ty(), builder.getInt32Ty());
    for (llvm::GlobalVariable* variable : variables) {
      const uint64_t unit = std::gcd(bytes(*variable), 16);
      variable->setAlignment(
          std::max(module.getDataLayout().getPreferredAlign(variable), llvm::Align(unit)));
      builder.CreateCall(clear, {builder.CreateAddrSpaceCast(variable, builder.getPtrTy()),
                                 builder.getInt32(bytes(*variable)), builder.getInt32(unit)});
    }
    builder.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                            {builder.getInt32(0)});
  }
}

void PrepareGlobalsForPtx(llvm::Module& module) {
  RefuseListed(module, "llvm.global_ctors", "constructor");
  RefuseListed(module, "llvm.global_dtors", "destructor");
  for (const llvm::GlobalIFunc& function : module.ifuncs()) {
    Fail(SourceName(function), " is an ifunc, which nothing resolves on a GPU");
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getName().starts_with("llvm.")) continue;
    if (variable.isThreadLocal() && !variable.use_empty()) {
      Fail(SourceName(variable), " is thread-local", UsedIn(variable),
           ", but a GPU has no thread-local storage. Use a local variable");
    }
    if (variable.hasInitializer()) RepackInitializer(variable);
    if (!IsPtxName(variable.getName()) ||
        (variable.hasPrivateLinkage() && WouldBeOmitted(variable))) {
      Rename(variable);
    }
  }
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && !IsPtxName(function.getName())) Rename(function);
  }
}

}  // namespace tenon
