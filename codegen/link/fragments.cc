#include "codegen/link/fragments.h"

#include <llvm/ADT/SetVector.h>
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
// On the arrays that values pass through on their way into or out of a fragment, and on fragments.
constexpr llvm::StringLiteral kWantsRegisters = "tenon.wants_registers";
// Twice a thread's registers: the array may be part of a larger struct.
constexpr uint64_t kMaxBytes = 2048;
constexpr unsigned kMaxTrips = 512;
// Instructions that unrolling may add to a function, and to one nest of loops. A whole accumulator
// with 200 instructions for each element fits in a nest.
constexpr uint64_t kFunctionBudget = 100'000;
constexpr uint64_t kNestBudget = 30'000;

// Null unless the instruction is a load or a store.
const llvm::Value* AccessedObject(const llvm::Instruction& instruction) {
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  return pointer ? llvm::getUnderlyingObject(pointer, /*MaxLookup=*/0) : nullptr;
}

uint64_t Bytes(const llvm::AllocaInst& array) {
  const auto size = array.getAllocationSize(array.getDataLayout());
  return size ? size->getKnownMinValue() : UINT64_MAX;
}

// Follows values from and to the library's instructions, through arithmetic and local arrays.
class FragmentFlow {
 public:
  explicit FragmentFlow(llvm::Function& function) {
    const unsigned kind = function.getContext().getMDKindID(kTag);
    llvm::SmallVector<llvm::Instruction*> tagged;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.hasMetadata(kind) ||
          (llvm::isa<llvm::AllocaInst>(instruction) && instruction.hasMetadata(kWantsRegisters))) {
        tagged.push_back(&instruction);
      }
      for (llvm::AllocaInst* array : AccessedArrays(instruction)) {
        accesses_[array].push_back(&instruction);
      }
    }
    if (accesses_.empty()) return;
    for (llvm::Instruction* instruction : tagged) {
      if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(instruction)) {
        arrays_.insert(array);
      } else {
        Pass(*instruction);
      }
    }
    for (size_t array = 0, result = 0, source = 0;;) {
      if (array < arrays_.size()) {
        for (llvm::Instruction* access : accesses_[arrays_[array++]]) Pass(*access);
      } else if (result < results_.size()) {
        for (llvm::User* user : results_[result++]->users())
          Forward(*llvm::cast<llvm::Instruction>(user));
      } else if (source < sources_.size()) {
        Backward(*sources_[source++]);
      } else {
        return;
      }
    }
  }

  llvm::ArrayRef<llvm::AllocaInst*> arrays() const { return arrays_.getArrayRef(); }

 private:
  static llvm::SmallVector<llvm::AllocaInst*, 2> AccessedArrays(llvm::Instruction& instruction) {
    llvm::SmallVector<const llvm::Value*> objects;
    if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) {
      llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
    } else if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
      llvm::getUnderlyingObjects(copy->getSource(), objects, nullptr, /*MaxLookup=*/0);
      llvm::getUnderlyingObjects(copy->getDest(), objects, nullptr, /*MaxLookup=*/0);
    }
    llvm::SmallVector<llvm::AllocaInst*, 2> arrays;
    for (const llvm::Value* object : objects) {
      const auto* array = llvm::dyn_cast<llvm::AllocaInst>(object);
      if (array) arrays.push_back(const_cast<llvm::AllocaInst*>(array));
    }
    return arrays;
  }

  // A fragment's values go through this instruction.
  void Pass(llvm::Instruction& instruction) {
    Forward(instruction);
    AddSources(instruction);
  }

  void Forward(llvm::Instruction& user) {
    arrays_.insert_range(AccessedArrays(user));
    if (!user.getType()->isPointerTy()) results_.insert(&user);
  }

  void Backward(llvm::Instruction& source) {
    arrays_.insert_range(AccessedArrays(source));
    AddSources(source);
  }

  void AddSources(llvm::Instruction& instruction) {
    for (llvm::Value* operand : instruction.operand_values()) {
      auto* source = llvm::dyn_cast<llvm::Instruction>(operand);
      if (source && !source->getType()->isPointerTy()) sources_.insert(source);
    }
  }

  llvm::DenseMap<llvm::AllocaInst*, llvm::SmallVector<llvm::Instruction*>> accesses_;
  llvm::SetVector<llvm::AllocaInst*> arrays_;
  llvm::SetVector<llvm::Instruction*> results_;
  llvm::SetVector<llvm::Instruction*> sources_;
};

// Whether the pointer is such an array plus arithmetic on counters, the loop's among them.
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
      if (Bytes(*array) > kMaxBytes || !array->hasMetadata(kWantsRegisters)) return false;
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

// The least trip count that any exit gives, or 0.
unsigned ConstantTrips(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  llvm::SmallVector<llvm::BasicBlock*> exits;
  loop.getExitingBlocks(exits);
  unsigned least = 0;
  for (const llvm::BasicBlock* exit : exits) {
    const unsigned trips = evolution.getSmallConstantTripCount(&loop, exit);
    if (trips != 0 && (least == 0 || trips < least)) least = trips;
  }
  return least;
}

}  // namespace

void TagFragmentAccesses(llvm::Module& library) {
  llvm::LLVMContext& context = library.getContext();
  for (llvm::Function& function : library) {
    auto* tag = llvm::MDNode::get(context, llvm::MDString::get(context, SourceName(function)));
    const auto accesses_parameter = [](const llvm::Instruction& instruction) {
      return llvm::isa_and_present<llvm::Argument>(AccessedObject(instruction));
    };
    if (llvm::none_of(llvm::instructions(function), accesses_parameter)) continue;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (accesses_parameter(instruction) || (call && call->isInlineAsm())) {
        instruction.setMetadata(kTag, tag);
      }
    }
  }
}

void NameFragments(llvm::Function& function) {
  if (llvm::none_of(function.getEntryBlock(), llvm::IsaPred<llvm::AllocaInst>)) return;
  const FragmentFlow flow(function);
  for (llvm::AllocaInst* array : flow.arrays()) {
    array->setMetadata(kWantsRegisters, llvm::MDNode::get(function.getContext(), {}));
  }
  const unsigned kind = function.getContext().getMDKindID(kTag);
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    llvm::MDNode* tag = instruction.getMetadata(kind);
    if (!tag) continue;
    if (const auto* array = llvm::dyn_cast_or_null<llvm::AllocaInst>(AccessedObject(instruction))) {
      const_cast<llvm::AllocaInst*>(array)->setMetadata(kind, tag);
    }
  }
}

void FragmentUnroller::Consider(llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (llvm::hasUnrollTransformation(&loop) != llvm::TM_Unspecified) return;
  const unsigned trips = ConstantTrips(loop, evolution);
  if (trips == 0 || trips > kMaxTrips) return;
  // Inner loops have been unrolled by now, so the size has their copies.
  uint64_t added = 0;
  bool indexes_fragment = false;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    added += block->size() * (trips - 1);
    indexes_fragment = indexes_fragment || llvm::any_of(*block, [&](const auto& access) {
                         return IndexesArray(access, loop);
                       });
  }
  uint64_t& spent = spent_[loop.getHeader()->getParent()->getName()];
  if (!indexes_fragment || added > kNestBudget || spent + added > kFunctionBudget) return;
  spent += added;
  llvm::addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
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
                       "and with the counters of loops whose trip count is constant, and that "
                       "unroll to under " +
                       std::to_string(kNestBudget) + " instructions");
    }
  }
}

}  // namespace tenon
