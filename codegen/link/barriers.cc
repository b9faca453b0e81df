#include "codegen/link/barriers.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "codegen/link/kernels.h"
#include "codegen/link/reach.h"

namespace tenon {
namespace {

constexpr llvm::StringLiteral kEscape = "// other threads see this pointer's memory";

bool Mentions(const llvm::Instruction& instruction, std::initializer_list<llvm::StringRef> words) {
  const llvm::StringRef text = InstructionText(instruction);
  return llvm::any_of(words, [&](llvm::StringRef word) { return text.contains(word); });
}

bool IsUnknownCall(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (!call || call->isInlineAsm()) return false;
  const llvm::Function* callee = call->getCalledFunction();
  return !callee || (callee->isDeclaration() && !callee->isIntrinsic());
}

bool MaySynchronise(const llvm::Instruction& instruction) {
  return instruction.isAtomic() || instruction.isVolatile() || IsUnknownCall(instruction) ||
         (!InstructionText(instruction).empty() && instruction.mayHaveSideEffects());
}

// Whether the thread may then see what was written outside its grid since the kernel began.
bool MayAcquireFromOutside(const llvm::Instruction& instruction) {
  if (instruction.isAtomic()) {
    const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
    const bool only_writes = llvm::isa<llvm::StoreInst>(instruction) ||
                             (update && !llvm::isAcquireOrStronger(update->getOrdering()));
    return !only_writes;
  }
  return (instruction.isVolatile() && !llvm::isa<llvm::StoreInst>(instruction)) ||
         IsUnknownCall(instruction) ||
         Mentions(instruction, {"griddepcontrol.wait", "membar", ".gpu", ".sys", ".volatile"});
}

// LLVM declares some of its own waits, griddepcontrol.wait among them, to touch no memory.
void ClobberAroundWaits(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (!call || !Mentions(*call, {"wait", "fence", "arrive"})) continue;
    if (call->getMemoryEffects() == llvm::MemoryEffects::unknown() &&
        !call->hasFnAttr(llvm::Attribute::NoSync)) {
      continue;
    }
    for (llvm::Instruction* next : {&instruction, instruction.getNextNode()}) {
      llvm::IRBuilder<> builder(next);
      builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false),
                                              "", "~{memory}", /*hasSideEffects=*/true));
    }
  }
}

void RemoveAttributes(llvm::Argument& argument,
                      std::initializer_list<llvm::Attribute::AttrKind> kinds) {
  for (const llvm::Attribute::AttrKind kind : kinds) {
    argument.removeAttr(kind);
    for (llvm::User* user : argument.getParent()->users()) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call && argument.getArgNo() < call->arg_size()) {
        call->removeParamAttr(argument.getArgNo(), kind);
      }
    }
  }
}

void Escape(llvm::Argument& pointer) {
  using llvm::Attribute;
  RemoveAttributes(pointer, {Attribute::ReadOnly, Attribute::WriteOnly, Attribute::ReadNone,
                             Attribute::Captures});
  llvm::Function& kernel = *pointer.getParent();
  llvm::IRBuilder<> builder(&kernel.getEntryBlock(),
                            kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const bool is_wide = kernel.getDataLayout().getTypeSizeInBits(pointer.getType()) == 64;
  builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), pointer.getType(), false),
                           kEscape, is_wide ? "l" : "r", /*hasSideEffects=*/true),
      &pointer);
}

bool IsEscape(const llvm::User* user) {
  return InstructionText(*llvm::cast<llvm::Instruction>(user)) == kEscape;
}

bool IsOnlyRead(llvm::Argument& pointer) {
  Values derived;
  derived.insert(&pointer);
  for (size_t i = 0; i < derived.size(); ++i) {
    for (llvm::Use& use : derived[i]->uses()) {
      llvm::User* user = use.getUser();
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
      const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(user);
      if (llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst, llvm::PHINode,
                    llvm::SelectInst>(user)) {
        derived.insert(user);
      } else if (!(load && load->isSimple()) && !(copy && &use == &copy->getRawSourceUse()) &&
                 !llvm::isa<llvm::ICmpInst, llvm::AssumeInst>(user) && !IsEscape(user)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

void ProtectBarriers(llvm::Module& module) {
  for (llvm::Function& function : module) ClobberAroundWaits(function);
  for (llvm::Value* value : ReachingInstruction(module, MaySynchronise)) {
    auto* function = llvm::dyn_cast<llvm::Function>(value);
    if (!function) continue;
    // What the frontend's own inliner made of a helper's `noalias`.
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      if (llvm::isa<llvm::CallBase>(instruction) || instruction.isAtomic()) {
        instruction.setMetadata(llvm::LLVMContext::MD_noalias, nullptr);
      }
    }
    for (llvm::Argument& argument : function->args()) {
      if (!IsKernel(*function)) {
        if (argument.getType()->isPointerTy())
          RemoveAttributes(argument, {llvm::Attribute::NoAlias});
      } else if (argument.hasNoAliasAttr() && !argument.hasByValAttr()) {
        Escape(argument);
      }
    }
  }
}

void TrimGridWait(llvm::Module& library) {
  llvm::Function* wait = library.getFunction("tenon_griddepcontrol_wait");
  if (!wait) return;
  auto& call = llvm::cast<llvm::CallBase>(wait->front().front());
  call.setCalledOperand(llvm::InlineAsm::get(call.getFunctionType(), "griddepcontrol.wait;",
                                             "~{memory}", /*hasSideEffects=*/true));
}

void RestoreReadOnlyPointers(llvm::Module& module) {
  const Values acquirers = ReachingInstruction(module, MayAcquireFromOutside);
  for (llvm::Function& kernel : llvm::make_filter_range(module, IsKernel)) {
    if (acquirers.contains(&kernel)) continue;
    for (llvm::Argument& argument : kernel.args()) {
      const auto escape = llvm::find_if(argument.users(), IsEscape);
      if (escape == argument.user_end() || !IsOnlyRead(argument)) continue;
      llvm::cast<llvm::Instruction>(*escape)->eraseFromParent();
      argument.addAttr(llvm::Attribute::ReadOnly);
    }
  }
}

}  // namespace tenon
