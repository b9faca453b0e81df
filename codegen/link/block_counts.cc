#include "codegen/link/block_counts.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "codegen/link/diagnostics.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

using Values = llvm::SetVector<const llvm::Value*>;

// Whether it is inline PTX with this in its text, or an intrinsic with this in its name.
bool Mentions(const llvm::Value* value, llvm::StringRef word) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(value);
  if (!call) return false;
  const llvm::Value* callee = call->getCalledOperand();
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(callee)) {
    return assembly->getAsmString().contains(word);
  }
  return callee->getName().starts_with("llvm.nvvm.") && callee->getName().contains(word);
}

bool IsAtomic(const llvm::Value* value) {
  return llvm::isa<llvm::AtomicRMWInst>(value) || Mentions(value, "atom.") ||
         Mentions(value, "atomic.");
}

// What `value` is computed from, through arithmetic, choices and shuffles.
Values Sources(const llvm::Value* value) {
  Values seen, sources;
  seen.insert(value);
  for (size_t i = 0; i < seen.size(); ++i) {
    const llvm::Value* next = seen[i];
    if (llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::CmpInst, llvm::FreezeInst,
                  llvm::MinMaxIntrinsic, llvm::PHINode, llvm::SelectInst>(next) ||
        Mentions(next, "shfl.")) {
      seen.insert_range(llvm::cast<llvm::User>(next)->operand_values());
    } else {
      sources.insert(next);
    }
  }
  return sources;
}

// It depends on the size of the grid, and on nothing that differs between blocks.
bool IsSizeOfGrid(const Values& sources) {
  const auto of_grid = [](const llvm::Value* value) {
    return !Mentions(value, "cluster_nctaid") && !Mentions(value, "cluster.nctaid") &&
           (Mentions(value, "nctaid.") || Mentions(value, "nclusterid."));
  };
  const auto of_launch = [](const llvm::Value* value) {
    return llvm::isa<llvm::Constant, llvm::Argument>(value) || Mentions(value, "ntid.") ||
           Mentions(value, "ncta") || Mentions(value, "nclusterid.");
  };
  return llvm::any_of(sources, of_grid) && llvm::all_of(sources, of_launch);
}

// The atomics whose result the kernel tests for equality with the size of the grid.
Values GridCounters(const llvm::Function& kernel) {
  Values counters;
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
    if (!test || !test->isEquality()) continue;
    for (const unsigned side : {0, 1}) {
      if (!IsSizeOfGrid(Sources(test->getOperand(side)))) continue;
      const Values counted = Sources(test->getOperand(1 - side));
      counters.insert_range(llvm::make_filter_range(counted, IsAtomic));
    }
  }
  return counters;
}

// Where the grid is the work, its size is also the number of pieces. An arrival in a loop may then
// be one for each piece, and one that adds a computed amount may stand for several.
bool CountsBlocks(const llvm::Function& kernel) {
  Values counters = GridCounters(kernel);
  counters.remove_if([](const llvm::Value* atomic) {
    const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(atomic);
    const bool increments = update ? update->getOperation() == llvm::AtomicRMWInst::UIncWrap
                                   : Mentions(atomic, ".inc.");
    const auto* user = llvm::cast<llvm::User>(atomic);
    return !increments && llvm::none_of(user->operands(), llvm::IsaPred<llvm::ConstantInt>);
  });
  for (auto part = llvm::scc_begin(&kernel); !part.isAtEnd(); ++part) {
    const auto is_here = [&](const llvm::Value* atomic) {
      return llvm::is_contained(*part, llvm::cast<llvm::Instruction>(atomic)->getParent());
    };
    if (part.hasCycle() && llvm::any_of(counters, is_here)) return false;
  }
  return !counters.empty();
}

}  // namespace

void RefuseCountingCancelledBlocks(const llvm::Module& module) {
  const auto cancels = [](const llvm::Instruction& instruction) {
    return Mentions(&instruction, "clusterlaunchcontrol.try_cancel");
  };
  for (const llvm::Function& function : module) {
    if (llvm::any_of(llvm::instructions(function), cancels) && CountsBlocks(function)) {
      Fail(SourceName(function),
           " counts its blocks up to the size of the grid, but it uses launch control, and from "
           "sm_100 a cancelled block never runs. Count pieces, with tenon_warp_arrive_pieces");
    }
  }
}

}  // namespace tenon
