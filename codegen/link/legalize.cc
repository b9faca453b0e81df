#include "codegen/link/legalize.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "codegen/catalog/model.h"
#include "codegen/link/diagnostics.h"

namespace tenon {
namespace {

// From this size on, the back end turns a load that is only stored into a forward copy at the
// store, whatever has been written in between and however the two overlap.
constexpr uint64_t kLargeBytes = 128;
// A thread's registers.
constexpr uint64_t kRegisterBytes = 1024;

void KeepLoadInPlace(llvm::LoadInst& load) {
  auto* store = load.hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(load.user_back()) : nullptr;
  const uint64_t bytes = load.getDataLayout().getTypeStoreSize(load.getType());
  if (!store || bytes < kLargeBytes) return;
  llvm::IRBuilder<> builder(store);
  if (bytes <= kRegisterBytes) return store->setOperand(0, builder.CreateFreeze(&load));

  llvm::Value* source = load.getPointerOperand();
  llvm::Align alignment = load.getAlign();
  if (load.getNextNode() != store) {
    llvm::AllocaInst* copy =
        llvm::IRBuilder<>(&load.getFunction()->front().front()).CreateAlloca(load.getType());
    llvm::IRBuilder<>(&load).CreateMemCpy(copy, copy->getAlign(), source, alignment, bytes,
                                          load.isVolatile());
    source = copy;
    alignment = copy->getAlign();
  }
  const auto generic = [&](llvm::Value* pointer) {
    return builder.CreateAddrSpaceCast(pointer, builder.getPtrTy());
  };
  llvm::Value* destination = generic(store->getPointerOperand());
  builder.CreateMemMove(destination, store->getAlign(), generic(source), alignment, bytes,
                        load.isVolatile() || store->isVolatile());
  store->eraseFromParent();
  load.eraseFromParent();
}

void Replace(llvm::Instruction& instruction, llvm::Value* replacement) {
  instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

// The back end gives the opposite bit.
void ConvertToBitThroughInteger(llvm::CastInst& cast) {
  llvm::IRBuilder<> builder(&cast);
  llvm::Value* wide = builder.CreateCast(cast.getOpcode(), cast.getOperand(0),
                                         cast.getType()->getWithNewBitWidth(32));
  Replace(cast, builder.CreateIsNotNull(wide));
}

// Below sm_90 the back end goes through float, and so rounds twice.
void ConvertToBfloatThroughDouble(llvm::CastInst& cast) {
  llvm::IRBuilder<> builder(&cast);
  llvm::Value* value = cast.getOperand(0);
  llvm::Type* type = value->getType();
  if (type->getScalarSizeInBits() > 53) {
    // Of a large number's lowest bits, only whether any is set matters.
    const auto number = [&](uint64_t n) { return llvm::ConstantInt::get(type, n); };
    llvm::Value* magnitude =
        cast.getOpcode() == llvm::Instruction::SIToFP
            ? builder.CreateBinaryIntrinsic(llvm::Intrinsic::abs, value, builder.getFalse())
            : value;
    llvm::Value* carry = builder.CreateAdd(builder.CreateAnd(value, 2047), number(2047));
    llvm::Value* sticky =
        builder.CreateAnd(builder.CreateOr(value, carry), builder.CreateNot(number(2047)));
    llvm::Value* is_large = builder.CreateICmpUGE(magnitude, number(uint64_t{1} << 53));
    value = builder.CreateSelect(is_large, sticky, value);
  }
  llvm::Value* exact =
      builder.CreateCast(cast.getOpcode(), value, type->getWithNewType(builder.getDoubleTy()));
  Replace(cast, builder.CreateFPTrunc(exact, cast.getType()));
}

// The back end rounds to nearest, whatever is asked.
void RefuseDirectedRounding(const llvm::ConstrainedFPIntrinsic& call) {
  const auto mode = call.getRoundingMode().value_or(llvm::RoundingMode::Dynamic);
  if (mode == llvm::RoundingMode::Dynamic || mode == llvm::RoundingMode::NearestTiesToEven) return;
  call.getContext().emitError("in " + SourceName(*call.getFunction()) + ", " +
                              call.getCalledFunction()->getName() +
                              " rounds in one direction, which LLVM cannot compile for a GPU. "
                              "Call a function such as __nv_fadd_ru instead");
}

}  // namespace

void Legalize(llvm::Function& function, const Target& target) {
  llvm::SmallVector<llvm::LoadInst*> loads;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const llvm::Type* type = instruction.getType()->getScalarType();
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      loads.push_back(load);
    } else if (const auto* call = llvm::dyn_cast<llvm::ConstrainedFPIntrinsic>(&instruction)) {
      RefuseDirectedRounding(*call);
    } else if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction) && type->isIntegerTy(1)) {
      ConvertToBitThroughInteger(llvm::cast<llvm::CastInst>(instruction));
    } else if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(instruction) && type->isBFloatTy() &&
               target.sm < 90 && instruction.getOperand(0)->getType()->getScalarSizeInBits() > 24) {
      ConvertToBfloatThroughDouble(llvm::cast<llvm::CastInst>(instruction));
    }
  }
  for (llvm::LoadInst* load : loads) KeepLoadInPlace(*load);
}

}  // namespace tenon
