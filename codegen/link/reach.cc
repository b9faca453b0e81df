#include "codegen/link/reach.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>

namespace tenon {

Values Reaching(Values found) {
  for (size_t i = 0; i < found.size(); ++i) {
    for (llvm::User* user : found[i]->users()) {
      auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      found.insert(instruction ? instruction->getFunction() : user);
    }
  }
  return found;
}

Values ReachingInstruction(llvm::Module& module,
                           llvm::function_ref<bool(const llvm::Instruction&)> accept) {
  Values found;
  for (llvm::Function& function : module) {
    if (llvm::any_of(llvm::instructions(function), accept)) found.insert(&function);
  }
  return Reaching(std::move(found));
}

llvm::StringRef InstructionText(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (!call) return "";
  const llvm::Value* callee = call->getCalledOperand();
  if (const auto* ptx = llvm::dyn_cast<llvm::InlineAsm>(callee)) return ptx->getAsmString();
  return callee->getName().starts_with("llvm.nvvm.") ? callee->getName() : "";
}

}  // namespace tenon
