#include "codegen/bindings/unroll.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/Utils/LoopPeel.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace tenon {
namespace {

// The 128 registers of a 64 x 256 accumulator.
constexpr uint64_t kLargestFragmentBytes = 512;

// How far each round of `loop` moves an address in an array parameter, or 0 if it is not fixed.
uint64_t FragmentStride(const Function& entry, const llvm::GetElementPtrInst& address,
                        const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const auto* base = llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(&address));
  if (!base || !entry.params[base->getArgNo()].is_array()) return 0;
  const llvm::SCEV* index = evolution.getSCEV(address.operands().end()[-1]);
  while (const auto* cast = llvm::dyn_cast<llvm::SCEVCastExpr>(index)) index = cast->getOperand();
  // Each inner loop is at its start.
  const auto in_round = [&](uint64_t round) {
    llvm::LoopToScevMapT rounds;
    for (const llvm::Loop* inner : loop.getLoopsInPreorder()) {
      rounds[inner] = evolution.getConstant(index->getType(), inner == &loop ? round : 0);
    }
    return llvm::SCEVLoopAddRecRewriter::rewrite(index, rounds, evolution);
  };
  const auto step = evolution.computeConstantDifference(in_round(1), in_round(0));
  if (!step) return 0;
  return step->abs().getZExtValue() *
         address.getDataLayout().getTypeAllocSize(address.getResultElementType());
}

// The least that a round of a marked loop moves through a fragment, or 0.
uint64_t LoopStride(const Function& entry, const llvm::Loop& loop,
                    llvm::ScalarEvolution& evolution) {
  if (llvm::hasUnrollTransformation(&loop) != llvm::TM_ForcedByUser) return 0;
  uint64_t least = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const llvm::Instruction& instruction : *block) {
      const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
      const uint64_t stride = address ? FragmentStride(entry, *address, loop, evolution) : 0;
      if (stride != 0 && (least == 0 || stride < least)) least = stride;
    }
  }
  return least;
}

void PeelFragmentLoops(const Function& entry, llvm::Function& function,
                       llvm::FunctionAnalysisManager& analyses) {
  auto& loops = analyses.getResult<llvm::LoopAnalysis>(function);
  auto& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
  std::vector<std::pair<llvm::Loop*, unsigned>> plan;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    const uint64_t stride = LoopStride(entry, *loop, evolution);
    if (stride == 0) continue;
    const unsigned needed = llvm::divideCeil(kLargestFragmentBytes, stride);
    const unsigned possible = evolution.getSmallConstantMaxTripCount(loop);
    plan.emplace_back(loop, possible == 0 ? needed : std::min(needed, possible));
  }
  // The loop itself stays behind the peeled rounds, so a longer array is still right.
  for (const auto& [loop, rounds] : llvm::reverse(plan)) {
    if (!llvm::canPeel(loop)) continue;
    llvm::ValueToValueMapTy copies;
    llvm::peelLoop(loop, rounds, /*PeelLast=*/false, &loops, &evolution,
                   analyses.getResult<llvm::DominatorTreeAnalysis>(function),
                   &analyses.getResult<llvm::AssumptionAnalysis>(function), /*PreserveLCSSA=*/true,
                   copies);
  }
}

}  // namespace

void UnrollAhead(const Catalog& catalog, llvm::Module& library) {
  llvm::LoopAnalysisManager loop_analyses;
  llvm::FunctionAnalysisManager analyses;
  llvm::CGSCCAnalysisManager graph_analyses;
  llvm::ModuleAnalysisManager module_analyses;
  llvm::PassBuilder builder;
  builder.registerLoopAnalyses(loop_analyses);
  builder.registerFunctionAnalyses(analyses);
  builder.registerCGSCCAnalyses(graph_analyses);
  builder.registerModuleAnalyses(module_analyses);
  builder.crossRegisterProxies(loop_analyses, analyses, graph_analyses, module_analyses);
  // An array that still escapes into a primitive would get run-time indices from instcombine.
  llvm::AlwaysInlinerPass(/*InsertLifetime=*/false).run(library, module_analyses);
  module_analyses.invalidate(library, llvm::PreservedAnalyses::none());

  llvm::FunctionPassManager simplify;
  llvm::cantFail(builder.parsePassPipeline(
      simplify,
      "sroa,early-cse,simplifycfg,loop(loop-rotate,loop-unroll-full),sroa,"
      "instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify,lcssa"));

  for (const Function* entry : catalog.Functions()) {
    llvm::Function& function = *library.getFunction(entry->name);
    if (analyses.getResult<llvm::LoopAnalysis>(function).empty()) continue;
    simplify.run(function, analyses);
    PeelFragmentLoops(*entry, function, analyses);
    analyses.clear();
  }
}

}  // namespace tenon
