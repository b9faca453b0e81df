#include "codegen/link/initializers.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include "codegen/link/diagnostics.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

class Repacker {
 public:
  explicit Repacker(const llvm::GlobalVariable& variable)
      : variable_(variable), layout_(variable.getDataLayout()) {}

  bool IsPrintable(llvm::Type* type) const {
    if (type->isAggregateType()) {
      return llvm::all_of(type->subtypes(), [&](llvm::Type* part) { return IsPrintable(part); });
    }
    return layout_.getTypeSizeInBits(type) == layout_.getTypeAllocSizeInBits(type) &&
           (!type->isVectorTy() || IsPrintable(type->getScalarType()));
  }

  // PTX has a symbol's whole address plus a number, and no other arithmetic.
  void CheckExpressions(const llvm::Constant& value) const {
    if (const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(&value)) {
      const bool is_address =
          value.getType()->isPointerTy() || expression->getOpcode() == llvm::Instruction::PtrToInt;
      if (!is_address || layout_.getTypeSizeInBits(value.getType()) != 64) {
        Fail("the initial value of ", SourceName(variable_),
             " narrows an address or computes with one, which PTX cannot express");
      }
    } else if (llvm::isa<llvm::ConstantAggregate>(value)) {
      for (const llvm::Value* part : value.operand_values()) {
        CheckExpressions(*llvm::cast<llvm::Constant>(part));
      }
    }
  }

  // A packed struct of bytes and of the parts that need no change.
  llvm::Constant* Repack(llvm::Constant* value) && {
    Add(value, 0);
    PadTo(layout_.getTypeAllocSize(value->getType()));
    return llvm::ConstantStruct::getAnon(variable_.getContext(), parts_, /*Packed=*/true);
  }

 private:
  void Add(llvm::Constant* value, uint64_t offset) {
    llvm::Type* type = value->getType();
    if (value->isNullValue() || llvm::isa<llvm::UndefValue>(value)) return;
    if (IsPrintable(type)) return Append(value, offset);
    if (auto* fields = llvm::dyn_cast<llvm::StructType>(type)) {
      for (unsigned i = 0; i < fields->getNumElements(); ++i) {
        Add(value->getAggregateElement(i),
            offset + layout_.getStructLayout(fields)->getElementOffset(i));
      }
    } else if (type->isArrayTy()) {
      const uint64_t stride = layout_.getTypeAllocSize(type->getArrayElementType());
      for (unsigned i = 0; i < type->getArrayNumElements(); ++i) {
        Add(value->getAggregateElement(i), offset + i * stride);
      }
    } else {
      AddBits(value, offset);
    }
  }

  void AddBits(llvm::Constant* value, uint64_t offset) {
    llvm::LLVMContext& context = value->getContext();
    llvm::Type* integer =
        llvm::IntegerType::get(context, layout_.getTypeSizeInBits(value->getType()));
    const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(
        llvm::ConstantFoldCastOperand(llvm::Instruction::BitCast, value, integer, layout_));
    if (!number) Fail("PTX cannot express the initial value of ", SourceName(variable_));
    std::vector<uint8_t> bytes(layout_.getTypeStoreSize(integer));
    llvm::StoreIntToMemory(number->getValue(), bytes.data(), bytes.size());
    Append(llvm::ConstantDataArray::get(context, bytes), offset);
  }

  void Append(llvm::Constant* part, uint64_t offset) {
    PadTo(offset);
    parts_.push_back(part);
    end_ += layout_.getTypeAllocSize(part->getType());
  }

  void PadTo(uint64_t offset) {
    if (offset == end_) return;
    parts_.push_back(llvm::Constant::getNullValue(
        llvm::ArrayType::get(llvm::Type::getInt8Ty(variable_.getContext()), offset - end_)));
    end_ = offset;
  }

  const llvm::GlobalVariable& variable_;
  const llvm::DataLayout& layout_;
  std::vector<llvm::Constant*> parts_;
  uint64_t end_ = 0;
};

}  // namespace

void RepackInitializer(llvm::GlobalVariable& variable) {
  llvm::Constant* value =
      llvm::ConstantFoldConstant(variable.getInitializer(), variable.getDataLayout());
  Repacker repacker(variable);
  repacker.CheckExpressions(*value);
  // On its own, a 16-bit float is printed as a double.
  if (repacker.IsPrintable(value->getType()) && !value->getType()->is16bitFPTy()) return;
  variable.setAlignment(variable.getDataLayout().getPreferredAlign(&variable));
  variable.replaceInitializer(std::move(repacker).Repack(value));
}

}  // namespace tenon
