#include "codegen/link/math.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>

#include "codegen/link/flush.h"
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
    "sinh", "sqrt",      "tan",       "tanh",   "tgamma", "trunc",  "lrint",  "lround"};

// The back end aborts on these, or for `frem` and `exp2` is less exact than C.
constexpr llvm::StringLiteral kIntrinsics[] = {
    "acos", "asin",  "atan", "atan2", "cos",  "cosh", "exp",  "exp10", "exp2", "ldexp",
    "log",  "log10", "log2", "pow",   "powi", "sin",  "sinh", "tan",   "tanh"};

// The libdevice function that computes the instruction, without prefix or suffix; or nothing.
llvm::StringRef Operation(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) return "fmod";
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (!call) return "";
  llvm::StringRef name = llvm::Intrinsic::getBaseName(call->getIntrinsicID());
  name.consume_front("llvm.");
  const bool is_one_instruction = (name == "sin" || name == "cos") && call->hasApproxFunc() &&
                                  call->getType()->getScalarType()->isFloatTy();
  // A constant power becomes multiplications.
  const bool is_product = name == "powi" && llvm::isa<llvm::Constant>(call->getArgOperand(1));
  return !is_one_instruction && !is_product && llvm::is_contained(kIntrinsics, name) ? name : "";
}

// libdevice's name for a <math.h> function. It has no `long` forms, which `long long`'s serve.
std::string LibdeviceName(llvm::StringRef name) {
  const bool gives_long = name.starts_with("lrint") || name.starts_with("lround");
  return ((gives_long ? "__nv_l" : "__nv_") + name).str();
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

llvm::Value* CallLibdevice(llvm::IRBuilder<>& builder, llvm::StringRef operation,
                           const llvm::SmallVector<llvm::Value*>& operands) {
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(operands.front()->getType());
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

// The intrinsics whose result is an integer or a pair, in terms of simpler ones; or null.
llvm::Value* Decompose(llvm::IRBuilder<>& builder, llvm::IntrinsicInst& call) {
  namespace id = llvm::Intrinsic;
  llvm::Value* x = call.getArgOperand(0);
  llvm::Type* type = x->getType();
  const auto integer = [&](id::ID rounding) {
    return builder.CreateIntrinsic(call.getType(), id::fptosi_sat,
                                   {builder.CreateUnaryIntrinsic(rounding, x)});
  };
  const auto pair = [&](llvm::Value* first, llvm::Value* second) {
    return builder.CreateInsertValue(
        builder.CreateInsertValue(llvm::PoisonValue::get(call.getType()), first, 0), second, 1);
  };
  const auto both = [&](llvm::StringRef first, llvm::StringRef second) {
    llvm::Value* value = CallLibdevice(builder, first, {x});
    return pair(value, CallLibdevice(builder, second, {x}));
  };
  switch (call.getIntrinsicID()) {
    case id::lround:
    case id::llround:
      return integer(id::round);
    case id::lrint:
    case id::llrint:
      return integer(id::rint);
    case id::sincos:
      return both("sin", "cos");
    case id::sincospi:
      return both("sinpi", "cospi");
    case id::modf: {
      llvm::Value* whole = builder.CreateUnaryIntrinsic(id::trunc, x);
      // An infinity is whole, but less itself is a NaN.
      llvm::Value* is_whole = builder.CreateFCmpOEQ(x, whole);
      llvm::Value* rest = builder.CreateSelect(is_whole, llvm::ConstantFP::getZero(type),
                                               builder.CreateFSub(x, whole));
      return pair(builder.CreateCopySign(rest, x), whole);
    }
    case id::frexp: {
      if (!type->getScalarType()->isBFloatTy()) return nullptr;
      llvm::Type* wide = type->getWithNewType(builder.getFloatTy());
      llvm::Value* parts =
          builder.CreateIntrinsic(id::frexp, {wide, call.getType()->getStructElementType(1)},
                                  {builder.CreateFPExt(x, wide)});
      llvm::Value* fraction = builder.CreateFPTrunc(builder.CreateExtractValue(parts, 0), type);
      return pair(fraction, builder.CreateExtractValue(parts, 1));
    }
    default:
      return nullptr;
  }
}

// What the back end can compile in the instruction's place; or null, to keep it.
llvm::Value* Replacement(llvm::Instruction& instruction) {
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const auto operands = call ? call->args() : instruction.operands();
  if (operands.empty()) return nullptr;
  const llvm::Type* type = operands.begin()->get()->getType();
  if (!type->isFPOrFPVectorTy() || type->getScalarSizeInBits() > 64) return nullptr;
  llvm::IRBuilder<> builder(&instruction);
  const llvm::StringRef operation = Operation(instruction);
  if (operation.empty()) return call ? Decompose(builder, *call) : nullptr;
  return CallLibdevice(builder, operation, llvm::SmallVector<llvm::Value*>(operands));
}

void RedirectInstructions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (llvm::Value* replacement = Replacement(instruction)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }
}

void RedirectCFunction(llvm::Function& declaration) {
  const llvm::StringRef name = declaration.getName();
  if (llvm::is_contained(kCFunctions, name) ||
      (name.ends_with("f") && llvm::is_contained(kCFunctions, name.drop_back()))) {
    declaration.replaceAllUsesWith(
        declaration.getParent()
            ->getOrInsertFunction(LibdeviceName(name), declaration.getFunctionType())
            .getCallee());
  }
}

bool IsLibdeviceDeclaration(const llvm::Function& function) {
  return function.isDeclaration() && function.getName().starts_with("__nv_");
}

void ImportLibdevice(llvm::Module& module, const std::string& cuda_path, bool flush) {
  const auto needed = llvm::find_if(module, [](const llvm::Function& function) {
    return IsLibdeviceDeclaration(function) && !function.use_empty();
  });
  if (needed == module.end()) return;
  const std::string path =
      ToolkitFile(cuda_path, "nvvm/libdevice/libdevice.10.bc", needed->getName());
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file) Fail("cannot read ", path, ": ", file.getError().message());
  auto libdevice = llvm::getOwningLazyBitcodeModule(std::move(*file), module.getContext());
  if (!libdevice) Fail("cannot read ", path, ": ", llvm::toString(libdevice.takeError()));
  Import(module, std::move(*libdevice));
  // LLVM answers 0 to a question that it does not know, which makes libdevice's sqrt approximate.
  AnswerReflection(module, "__CUDA_PREC_SQRT", 1);
  AnswerReflection(module, "__CUDA_FTZ", flush);
}

// Gives the calls from flushing inputs nameless declarations, for a second copy of libdevice.
std::vector<std::pair<std::string, llvm::Function*>> SetFlushingCallsAside(llvm::Module& module) {
  const auto flushes = [](const llvm::Use& use) {
    const auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
    return user && WantsFlushingMath(*user->getFunction());
  };
  std::vector<std::pair<std::string, llvm::Function*>> aside;
  for (llvm::Function& function : llvm::make_filter_range(module, IsLibdeviceDeclaration)) {
    if (llvm::none_of(function.uses(), flushes)) continue;
    auto* twin =
        llvm::Function::Create(function.getFunctionType(), function.getLinkage(), "", module);
    function.replaceUsesWithIf(twin, flushes);
    aside.emplace_back(function.getName(), twin);
  }
  return aside;
}

}  // namespace

void LinkMath(llvm::Module& module, const std::string& cuda_path) {
  for (llvm::Function& function : module) {
    function.isDeclaration() ? RedirectCFunction(function) : RedirectInstructions(function);
  }
  const auto aside = SetFlushingCallsAside(module);
  ImportLibdevice(module, cuda_path, /*flush=*/false);
  for (const auto& [name, twin] : aside) {
    module.getFunction(name)->setName(name + "_exact");
    twin->setName(name);
  }
  if (!aside.empty()) ImportLibdevice(module, cuda_path, /*flush=*/true);
}

}  // namespace tenon
