#include "codegen/link/fragments.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "codegen/link/diagnostics.h"

namespace tenon {
namespace {

constexpr llvm::StringLiteral kTag = "tenon.fragment";
// Twice a thread's registers: the array may be part of a larger struct.
constexpr uint64_t kMaxBytes = 2048;
constexpr unsigned kMaxTrips = 512;

// Null unless the instruction is a load or a store.
const llvm::Value* AccessedObject(const llvm::Instruction& instruction) {
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  return pointer ? llvm::getUnderlyingObject(pointer, /*MaxLookup=*/0) : nullptr;
}

uint64_t Bytes(const llvm::AllocaInst& array) {
  const auto size = array.getAllocationSize(array.getDataLayout());
  return size ? size->getKnownMinValue() : UINT64_MAX;
}

// Whether the pointer is a small local array plus arithmetic on counters, the loop's among them.
bool BecomesConstant(const llvm::Value* pointer, const llvm::Loop& loop) {
  bool has_array = false;
  bool has_counter = false;
  llvm::SmallPtrSet<const llvm::Value*, 16> seen;
  llvm::SmallVector<const llvm::Value*> pending = {pointer};
  while (!pending.empty()) {
    const llvm::Value* value = pending.pop_back_val();
    if (llvm::isa<llvm::Constant>(value) || !seen.insert(value).second) continue;
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (!instruction || instruction->mayReadOrWriteMemory()) return false;
    if (const auto* array = llvm::dyn_cast<llvm::AllocaInst>(value)) {
      if (Bytes(*array) > kMaxBytes) return false;
      has_array = true;
    }
    // A call without arguments, such as for the thread's id, is never constant.
    if (llvm::isa<llvm::CallBase>(value) && instruction->getNumOperands() == 1) return false;
    has_counter |= llvm::isa<llvm::PHINode>(value) && instruction->getParent() == loop.getHeader();
    llvm::append_range(pending, instruction->operand_values());
  }
  return has_array && has_counter;
}

bool IndexesArray(const llvm::Instruction& instruction, const llvm::Loop& loop) {
  return instruction.mayReadOrWriteMemory() &&
         llvm::any_of(instruction.operand_values(), [&](const llvm::Value* operand) {
           return operand->getType()->isPointerTy() && BecomesConstant(operand, loop);
         });
}

bool HasConstantTrips(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  llvm::SmallVector<llvm::BasicBlock*> exits;
  loop.getExitingBlocks(exits);
  return llvm::any_of(exits, [&](const llvm::BasicBlock* exit) {
    const unsigned trips = evolution.getSmallConstantTripCount(&loop, exit);
    return trips != 0 && trips <= kMaxTrips;
  });
}

}  // namespace

void TagFragmentAccesses(llvm::Module& library) {
  llvm::LLVMContext& context = library.getContext();
  for (llvm::Function& function : library) {
    auto* tag = llvm::MDNode::get(context, llvm::MDString::get(context, SourceName(function)));
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (llvm::isa_and_present<llvm::Argument>(AccessedObject(instruction))) {
        instruction.setMetadata(kTag, tag);
      }
    }
  }
}

void NameFragments(llvm::Function& function) {
  const unsigned kind = function.getContext().getMDKindID(kTag);
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    llvm::MDNode* tag = instruction.getMetadata(kind);
    if (!tag) continue;
    if (const auto* array = llvm::dyn_cast_or_null<llvm::AllocaInst>(AccessedObject(instruction))) {
      const_cast<llvm::AllocaInst*>(array)->setMetadata(kind, tag);
    }
  }
}

void AskToUnrollIfIndexingFragment(llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (llvm::hasUnrollTransformation(&loop) != llvm::TM_Unspecified) return;
  if (!HasConstantTrips(loop, evolution)) return;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    if (llvm::any_of(*block, [&](const auto& access) { return IndexesArray(access, loop); })) {
      llvm::addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
      return;
    }
  }
}

void ReportFragmentsInMemory(const llvm::Module& module, Diagnostics& diagnostics) {
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      const llvm::MDNode* tag = array ? array->getMetadata(kTag) : nullptr;
      if (!tag) continue;
      diagnostics.Warn(SourceName(function) + " keeps a fragment for " +
                       llvm::cast<llvm::MDString>(tag->getOperand(0))->getString().str() + " in " +
                       std::to_string(Bytes(*array)) +
                       " bytes of local memory, not in registers. Index it only with constants "
                       "and with the counters of loops whose trip count is constant");
    }
  }
}

}  // namespace tenon
