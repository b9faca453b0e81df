#include "codegen/link/flush.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "codegen/link/kernels.h"
#include "codegen/link/reach.h"

namespace tenon {
namespace {

constexpr llvm::StringLiteral kFlag = "nvvm-reflect-ftz";
// On each function from an input.
constexpr llvm::StringLiteral kMathAttribute = "tenon-math";

bool Flushes(const llvm::Function& function) {
  return function.getDenormalMode(llvm::APFloat::IEEEsingle()).Output ==
         llvm::DenormalMode::PreserveSign;
}

bool ComputesWithFloats(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const bool computes =
      llvm::isa<llvm::BinaryOperator, llvm::FCmpInst, llvm::AtomicRMWInst>(instruction) ||
      (instruction.isCast() && !llvm::isa<llvm::BitCastInst>(instruction)) ||
      (call && call->getIntrinsicID() != llvm::Intrinsic::not_intrinsic);
  const auto is_float = [](const llvm::Value* value) {
    return value->getType()->isFPOrFPVectorTy();
  };
  return computes &&
         (is_float(&instruction) || llvm::any_of(instruction.operand_values(), is_float));
}

}  // namespace

void LocalizeFlushing(llvm::Module& module) {
  const auto* flag =
      llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(module.getModuleFlag(kFlag));
  const bool flushing_math = flag && !flag->isZero();
  AnswerReflection(module, "__CUDA_FTZ", flushing_math);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr(kMathAttribute, flushing_math ? "flush" : "exact");
    // Of a C++ inline function, LLVM would keep one input's copy for all.
    if ((flushing_math || Flushes(function)) && function.hasLinkOnceODRLinkage() &&
        !IsKernel(function)) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
}

bool WantsFlushingMath(const llvm::Function& function) {
  return function.getFnAttribute(kMathAttribute).getValueAsString() == "flush";
}

void AnswerReflection(llvm::Module& module, const char* question, int answer) {
  for (const char* name : {"__nvvm_reflect", "llvm.nvvm.reflect"}) {
    llvm::Function* reflect = module.getFunction(name);
    if (!reflect) continue;
    for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (!call || call->arg_size() != 1 || !call->getType()->isIntegerTy()) continue;
      auto* text =
          llvm::dyn_cast<llvm::GlobalVariable>(call->getArgOperand(0)->stripPointerCasts());
      if (text && text->hasInitializer() &&
          text->getInitializer() ==
              llvm::ConstantDataArray::getString(module.getContext(), question)) {
        call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), answer));
        call->eraseFromParent();
      }
    }
  }
}

void KeepCallsBetweenModes(llvm::Module& module) {
  if (llvm::none_of(module, Flushes)) return;
  for (llvm::Value* value : ReachingInstruction(module, ComputesWithFloats)) {
    auto* callee = llvm::dyn_cast<llvm::Function>(value);
    if (!callee || !callee->hasFnAttribute(kMathAttribute)) continue;
    for (llvm::User* user : callee->users()) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call && Flushes(*call->getFunction()) != Flushes(*callee)) {
        call->removeFnAttr(llvm::Attribute::AlwaysInline);
        call->setIsNoInline();
      }
    }
  }
}

}  // namespace tenon
