#include "codegen/link/atomics.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "codegen/catalog/model.h"
#include "codegen/link/reach.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

using llvm::AtomicOrdering;
using Update = llvm::AtomicRMWInst;
namespace space = llvm::NVPTXAS;

// On an addition whose author accepts what `atom.add.f32` does to subnormals.
constexpr llvm::StringLiteral kMayFlush = "tenon.may_flush";

llvm::SmallVector<llvm::Instruction*> Atomics(llvm::Function& function) {
  llvm::SmallVector<llvm::Instruction*> atomics;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isAtomic()) atomics.push_back(&instruction);
  }
  return atomics;
}

// Empty for the whole system.
llvm::StringRef ScopeName(const llvm::Instruction& atomic) {
  return *atomic.getContext().getSyncScopeName(*llvm::getAtomicSyncScopeID(&atomic));
}

void SetScope(llvm::Instruction& atomic, llvm::StringRef name) {
  llvm::setAtomicSyncScopeID(&atomic, atomic.getContext().getOrInsertSyncScopeID(name));
}

// The narrowest of the target's scopes that is sure to cover this one.
llvm::StringRef CoveringScope(llvm::StringRef name, const Target& target) {
  if (name == "singlethread" || name == "block") return "block";
  if (name == "cluster" && target.sm >= 90) return name;
  return name == "cluster" || name == "device" ? "device" : "";
}

// No instruction is sequentially consistent by itself: a fence goes before it.
template <typename Atomic>
void SplitOffFence(Atomic& atomic, AtomicOrdering rest) {
  if (atomic.getOrdering() != AtomicOrdering::SequentiallyConsistent) return;
  llvm::IRBuilder<>(&atomic).CreateFence(atomic.getOrdering(), atomic.getSyncScopeID());
  atomic.setOrdering(rest);
}

// The back end would split a vector, and the optimiser can loop for ever on one.
void AccessAsInteger(llvm::Instruction& access) {
  llvm::Type* type = llvm::getLoadStoreType(&access);
  if (!type->isVectorTy() || type->isPtrOrPtrVectorTy()) return;
  llvm::IRBuilder<> builder(&access);
  llvm::Type* integer = builder.getIntNTy(type->getPrimitiveSizeInBits());
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&access)) {
    store->setOperand(0, builder.CreateBitCast(store->getValueOperand(), integer));
    return;
  }
  llvm::Instruction* load = access.clone();
  load->mutateType(integer);
  access.replaceAllUsesWith(builder.CreateBitCast(builder.Insert(load), type));
  access.eraseFromParent();
}

bool WouldFlush(const Update& update) {
  return update.getOperation() == Update::FAdd && update.getType()->isFloatTy() &&
         update.getPointerAddressSpace() != space::ADDRESS_SPACE_SHARED &&
         !update.hasMetadata(kMayFlush) &&
         update.getFunction()->getDenormalMode(llvm::APFloat::IEEEsingle()).Output !=
             llvm::DenormalMode::PreserveSign;
}

// In global memory `atom.add.f32` flushes subnormals. That cannot show unless the addend is tiny,
// and then a loop does the addition.
void KeepSubnormals(Update& update) {
  llvm::IRBuilder<> builder(&update);
  llvm::Value* addend = update.getValOperand();
  llvm::Value* pointer = update.getPointerOperand();
  llvm::Type* word = builder.getInt32Ty();
  constexpr uint32_t kTwoToMinus100 = (127 - 100) << 23;
  llvm::Value* is_tiny =
      builder.CreateICmpULT(builder.CreateAnd(builder.CreateBitCast(addend, word), INT32_MAX),
                            builder.getInt32(kTwoToMinus100));
  if (is_tiny == builder.getFalse()) return;

  llvm::Instruction* slow = nullptr;
  llvm::Instruction* fast = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(
      is_tiny, update.getIterator(), &slow, &fast,
      llvm::MDBuilder(update.getContext()).createUnlikelyBranchWeights());
  llvm::BasicBlock* start = slow->getParent();
  llvm::BasicBlock* end = update.getParent();
  auto* loop = llvm::BasicBlock::Create(update.getContext(), "", update.getFunction(), end);
  auto* swap = llvm::BasicBlock::Create(update.getContext(), "", update.getFunction(), end);
  update.moveBefore(fast->getIterator());

  // Reading by an update lets an addition that changes nothing, as of zero, end with no retry.
  builder.SetInsertPoint(slow);
  llvm::Value* first = builder.CreateAtomicRMW(Update::Or, pointer, builder.getInt32(0), {},
                                               update.getOrdering(), update.getSyncScopeID());
  slow->setSuccessor(0, loop);
  builder.SetInsertPoint(loop);
  llvm::PHINode* old_bits = builder.CreatePHI(word, 2);
  llvm::Value* old = builder.CreateBitCast(old_bits, update.getType());
  llvm::Value* new_bits = builder.CreateBitCast(builder.CreateFAdd(old, addend), word);
  builder.CreateCondBr(builder.CreateICmpEQ(new_bits, old_bits), end, swap);
  builder.SetInsertPoint(swap);
  llvm::Value* outcome = builder.CreateAtomicCmpXchg(
      pointer, old_bits, new_bits, {}, update.getOrdering(),
      llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(update.getOrdering()),
      update.getSyncScopeID());
  old_bits->addIncoming(first, start);
  old_bits->addIncoming(builder.CreateExtractValue(outcome, 0), swap);
  builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), end, loop);

  if (update.use_empty()) return;
  builder.SetInsertPoint(end->begin());
  llvm::PHINode* result = builder.CreatePHI(update.getType(), 3);
  update.replaceAllUsesWith(result);
  result->addIncoming(&update, update.getParent());
  result->addIncoming(old, loop);
  result->addIncoming(old, swap);
}

// In another block, ptxas 13.0 does these by a load and a store that are not atomic.
bool WouldLoseUpdates(const Update& update, bool maps_peer_memory) {
  const unsigned where = update.getPointerAddressSpace();
  return (where == space::ADDRESS_SPACE_SHARED_CLUSTER ||
          (where == space::ADDRESS_SPACE_GENERIC && maps_peer_memory)) &&
         update.getType()->isIntegerTy(64) &&
         llvm::is_contained({Update::And, Update::Or, Update::Xor, Update::Min, Update::Max,
                             Update::UMin, Update::UMax},
                            update.getOperation());
}

void ReplaceByLoop(Update& update) {
  llvm::BasicBlock* start = update.getParent();
  llvm::BasicBlock* loop = start->splitBasicBlock(&update);
  llvm::BasicBlock* end = loop->splitBasicBlock(&update);
  llvm::Value* pointer = update.getPointerOperand();
  llvm::IRBuilder<> builder(start->getTerminator());
  llvm::LoadInst* first = builder.CreateAlignedLoad(update.getType(), pointer, update.getAlign());
  first->setAtomic(AtomicOrdering::Monotonic, update.getSyncScopeID());

  builder.SetInsertPoint(loop->getTerminator());
  llvm::PHINode* old = builder.CreatePHI(update.getType(), 2);
  llvm::Value* outcome = builder.CreateAtomicCmpXchg(
      pointer, old,
      llvm::buildAtomicRMWValue(update.getOperation(), builder, old, update.getValOperand()),
      update.getAlign(), update.getOrdering(),
      llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(update.getOrdering()),
      update.getSyncScopeID());
  old->addIncoming(first, start);
  old->addIncoming(builder.CreateExtractValue(outcome, 0), loop);
  builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), end, loop);
  loop->back().eraseFromParent();
  update.replaceAllUsesWith(old);
  update.eraseFromParent();
}

// "add.u32"
std::string Operation(const Update& update) {
  const llvm::Type& type = *update.getType();
  const unsigned bits = type.getPrimitiveSizeInBits();
  switch (update.getOperation()) {
    case Update::Xchg:
      return Cat("exch.b", bits);
    case Update::Add:
    case Update::Sub:
      return Cat("add.u", bits);
    case Update::Max:
      return Cat("max.s", bits);
    case Update::Min:
      return Cat("min.s", bits);
    case Update::UMax:
      return Cat("max.u", bits);
    case Update::UMin:
      return Cat("min.u", bits);
    case Update::UIncWrap:
      return "inc.u32";
    case Update::UDecWrap:
      return "dec.u32";
    case Update::FAdd:
      return Cat(bits == 16 ? "add.noftz." : "add.", type.isBFloatTy() ? "bf" : "f", bits);
    default:  // and, or, xor
      return Cat(Update::getOperationName(update.getOperation()).str(), ".b", bits);
  }
}

// "atom.acquire.gpu.global.add.u32"
std::string Mnemonic(const Update& update) {
  const llvm::StringRef scope = ScopeName(update);
  const unsigned where = update.getPointerAddressSpace();
  return Cat("atom.",
             update.getOrdering() == AtomicOrdering::Monotonic
                 ? "relaxed"
                 : llvm::toIRString(update.getOrdering()),
             scope == "block"     ? ".cta"
             : scope == "cluster" ? ".cluster"
             : scope == "device"  ? ".gpu"
                                  : ".sys",
             where == space::ADDRESS_SPACE_GLOBAL           ? ".global."
             : where == space::ADDRESS_SPACE_SHARED         ? ".shared."
             : where == space::ADDRESS_SPACE_SHARED_CLUSTER ? ".shared::cluster."
                                                            : ".",
             Operation(update));
}

void Print(Update& update) {
  llvm::IRBuilder<> builder(&update);
  const auto constraint = [&](llvm::Type* type) {
    const uint64_t bits = update.getDataLayout().getTypeSizeInBits(type);
    return bits == 16 ? "h" : bits == 32 ? "r" : "l";
  };
  llvm::Value* pointer = update.getPointerOperand();
  llvm::Type* word = builder.getIntNTy(update.getType()->getPrimitiveSizeInBits());
  llvm::Value* operand = builder.CreateBitCast(update.getValOperand(), word);
  if (update.getOperation() == Update::Sub) operand = builder.CreateNeg(operand);
  llvm::InlineAsm* ptx =
      llvm::InlineAsm::get(llvm::FunctionType::get(word, {pointer->getType(), word}, false),
                           Mnemonic(update) + " $0, [$1], $2;",
                           Cat("=", constraint(word), ",", constraint(pointer->getType()), ",",
                               constraint(word), ",~{memory}"),
                           /*hasSideEffects=*/true);
  update.replaceAllUsesWith(
      builder.CreateBitCast(builder.CreateCall(ptx, {pointer, operand}), update.getType()));
  update.eraseFromParent();
}

// LLVM's loops start from a plain load, which races with the other threads' swaps.
void StrengthenFirstGuess(llvm::AtomicCmpXchgInst& swap) {
  for (llvm::BasicBlock* before : llvm::predecessors(swap.getParent())) {
    for (llvm::Instruction& instruction : llvm::reverse(*before)) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (!load) continue;
      if (load->isSimple() && load->getPointerOperand() == swap.getPointerOperand()) {
        load->setVolatile(true);
      }
      break;
    }
  }
}

// Clang writes CUDA's atomicAdd and its kin as sequentially consistent, although they are relaxed.
void RelaxCudaAtomics(llvm::Function& function) {
  if (!function.getName().starts_with("_ZL") || !function.getName().contains("Atomic") ||
      !llvm::Regex("^_ZL[0-9]+__(d|f|i|u|us|ll|ill|ull)Atomic"
                   "(Add|And|CAS|Dec|Exch|Inc|Max|Min|Or|Xor)P")
           .match(function.getName())) {
    return;
  }
  for (llvm::Instruction* atomic : Atomics(function)) {
    SetScope(*atomic, "device");
    if (auto* update = llvm::dyn_cast<Update>(atomic)) {
      update->setOrdering(AtomicOrdering::Monotonic);
      update->setMetadata(kMayFlush, llvm::MDNode::get(function.getContext(), {}));
    } else if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(atomic)) {
      swap->setSuccessOrdering(AtomicOrdering::Monotonic);
      swap->setFailureOrdering(AtomicOrdering::Monotonic);
    }
  }
}

}  // namespace

void NormalizeAtomics(llvm::Function& function) {
  RelaxCudaAtomics(function);
  for (llvm::Instruction* atomic : Atomics(function)) {
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(atomic)) AccessAsInteger(*atomic);
  }
}

bool MapsPeerMemory(llvm::Module& module) {
  return !ReachingInstruction(module, [](const llvm::Instruction& instruction) {
            return InstructionText(instruction).contains("mapa");
          }).empty();
}

void SimplifyAtomics(llvm::Function& function, const Target& target, bool maps_peer_memory) {
  for (llvm::Instruction* atomic : Atomics(function)) {
    if (llvm::isa<llvm::FenceInst>(atomic) && ScopeName(*atomic) == "singlethread") {
      atomic->eraseFromParent();  // it was for signal handlers
      continue;
    }
    SetScope(*atomic, CoveringScope(ScopeName(*atomic), target));
    if (auto* update = llvm::dyn_cast<Update>(atomic)) {
      SplitOffFence(*update, AtomicOrdering::Acquire);
      if (WouldFlush(*update)) KeepSubnormals(*update);
      if (WouldLoseUpdates(*update, maps_peer_memory)) ReplaceByLoop(*update);
    } else if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(atomic)) {
      if (swap->getPointerAddressSpace() == space::ADDRESS_SPACE_LOCAL) {
        llvm::lowerAtomicCmpXchgInst(swap);
      }
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(atomic)) {
      SplitOffFence(*store, AtomicOrdering::Release);
    }
  }
}

void PrintAtomics(llvm::Function& function) {
  for (llvm::Instruction* atomic : Atomics(function)) {
    if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(atomic)) StrengthenFirstGuess(*swap);
    // LLVM does print the ordering of a 128-bit exchange.
    auto* update = llvm::dyn_cast<Update>(atomic);
    if (update && !update->getType()->isIntegerTy(128)) Print(*update);
  }
}

}  // namespace tenon
