#include "codegen/link/math.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>

#include "codegen/link/import.h"
#include "codegen/link/toolkit.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

// The names that <math.h> and libdevice share, for double. Float's end in `f`.
constexpr llvm::StringLiteral kCFunctions[] = {
    "acos", "acosh",     "asin",      "asinh",  "atan",   "atan2",  "atanh",  "cbrt",
    "ceil", "copysign",  "cos",       "cosh",   "erf",    "erfc",   "exp",    "exp10",
    "exp2", "expm1",     "fabs",      "fdim",   "floor",  "fma",    "fmax",   "fmin",
    "fmod", "frexp",     "hypot",     "ilogb",  "ldexp",  "lgamma", "llrint", "llround",
    "log",  "log10",     "log1p",     "log2",   "logb",   "modf",   "pow",    "nearbyint",
    "rint", "nextafter", "remainder", "remquo", "round",  "scalbn", "sin",    "sincos",
    "sinh", "sqrt",      "tan",       "tanh",   "tgamma", "trunc"};

// The back end aborts on these, or for `frem` and `exp2` is less exact than C.
constexpr llvm::StringLiteral kIntrinsics[] = {
    "acos", "asin",  "atan", "atan2", "cos",  "cosh", "exp",  "exp10", "exp2", "ldexp",
    "log",  "log10", "log2", "pow",   "powi", "sin",  "sinh", "tan",   "tanh"};

// The libdevice function that computes the instruction, without prefix or suffix; or nothing.
llvm::StringRef Operation(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) return "fmod";
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (!call || !call->getType()->isFPOrFPVectorTy()) return "";
  llvm::StringRef name = llvm::Intrinsic::getBaseName(call->getIntrinsicID());
  name.consume_front("llvm.");
  const bool is_one_instruction = (name == "sin" || name == "cos") && call->hasApproxFunc() &&
                                  call->getType()->getScalarType()->isFloatTy();
  // A constant power becomes multiplications.
  const bool is_product = name == "powi" && llvm::isa<llvm::Constant>(call->getArgOperand(1));
  return !is_one_instruction && !is_product && llvm::is_contained(kIntrinsics, name) ? name : "";
}

// 16-bit types are computed as float.
llvm::Value* CallScalar(llvm::IRBuilder<>& builder, llvm::StringRef operation,
                        llvm::SmallVector<llvm::Value*> operands) {
  llvm::Type* result = operands.front()->getType();
  llvm::Type* type = result->isDoubleTy() ? result : builder.getFloatTy();
  llvm::SmallVector<llvm::Type*> types;
  for (llvm::Value*& operand : operands) {
    operand = operand->getType()->isIntegerTy()
                  ? builder.CreateSExtOrTrunc(operand, builder.getInt32Ty())
                  : builder.CreateFPCast(operand, type);
    types.push_back(operand->getType());
  }
  const llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      ("__nv_" + operation + (type->isFloatTy() ? "f" : "")).str(),
      llvm::FunctionType::get(type, types, /*isVarArg=*/false));
  return builder.CreateFPCast(builder.CreateCall(callee, operands), result);
}

llvm::Value* CallLibdevice(llvm::Instruction& instruction, llvm::StringRef operation) {
  llvm::IRBuilder<> builder(&instruction);
  auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::SmallVector<llvm::Value*> operands(call ? call->args() : instruction.operands());
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
  if (!vector) return CallScalar(builder, operation, operands);
  llvm::Value* result = llvm::PoisonValue::get(vector);
  for (unsigned i = 0; i < vector->getNumElements(); ++i) {
    llvm::SmallVector<llvm::Value*> lane = operands;
    for (llvm::Value*& operand : lane) {
      if (operand->getType()->isVectorTy()) operand = builder.CreateExtractElement(operand, i);
    }
    result = builder.CreateInsertElement(result, CallScalar(builder, operation, lane), i);
  }
  return result;
}

void RedirectInstructions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const llvm::StringRef operation = Operation(instruction);
    if (operation.empty() || instruction.getType()->getScalarSizeInBits() > 64) continue;
    instruction.replaceAllUsesWith(CallLibdevice(instruction, operation));
    instruction.eraseFromParent();
  }
}

void RedirectCFunction(llvm::Function& declaration) {
  const llvm::StringRef name = declaration.getName();
  if (llvm::is_contained(kCFunctions, name) ||
      (name.ends_with("f") && llvm::is_contained(kCFunctions, name.drop_back()))) {
    declaration.replaceAllUsesWith(
        declaration.getParent()
            ->getOrInsertFunction(("__nv_" + name).str(), declaration.getFunctionType())
            .getCallee());
  }
}

// LLVM answers 0 to a question that it does not know, which makes libdevice's sqrt approximate.
void AskForExactSqrt(llvm::Module& module) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (!reflect) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (!call || call->arg_size() != 1) continue;
    auto* text = llvm::dyn_cast<llvm::GlobalVariable>(call->getArgOperand(0)->stripPointerCasts());
    if (text && text->hasInitializer() &&
        text->getInitializer() ==
            llvm::ConstantDataArray::getString(module.getContext(), "__CUDA_PREC_SQRT")) {
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
      call->eraseFromParent();
    }
  }
}

}  // namespace

void LinkMath(llvm::Module& module, const std::string& cuda_path) {
  for (llvm::Function& function : module) {
    function.isDeclaration() ? RedirectCFunction(function) : RedirectInstructions(function);
  }
  const auto needed = llvm::find_if(module, [](const llvm::Function& function) {
    return function.isDeclaration() && function.getName().starts_with("__nv_");
  });
  if (needed == module.end()) return;
  const std::string path =
      ToolkitFile(cuda_path, "nvvm/libdevice/libdevice.10.bc", needed->getName());
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file) Fail("cannot read ", path, ": ", file.getError().message());
  auto libdevice = llvm::getOwningLazyBitcodeModule(std::move(*file), module.getContext());
  if (!libdevice) Fail("cannot read ", path, ": ", llvm::toString(libdevice.takeError()));
  Import(module, std::move(*libdevice));
  AskForExactSqrt(module);
}

}  // namespace tenon
