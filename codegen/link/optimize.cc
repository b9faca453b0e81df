#include "codegen/link/optimize.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

#include "codegen/link/arguments.h"
#include "codegen/link/fragments.h"

namespace tenon {
namespace {

// A pass that changes nothing that an analysis could depend on.
template <typename Unit>
struct Visit : llvm::PassInfoMixin<Visit<Unit>> {
  explicit Visit(void (*visit)(Unit&)) : visit(visit) {}
  llvm::PreservedAnalyses run(Unit& unit, llvm::AnalysisManager<Unit>& /*unused*/) const {
    visit(unit);
    return llvm::PreservedAnalyses::all();
  }
  void (*visit)(Unit&);
};

struct UnrollFragmentLoops : llvm::PassInfoMixin<UnrollFragmentLoops> {
  explicit UnrollFragmentLoops(FragmentUnroller& unroller) : unroller(&unroller) {}
  llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& /*unused*/,
                              llvm::LoopStandardAnalysisResults& analyses,
                              llvm::LPMUpdater& /*unused*/) const {
    unroller->Consider(loop, analyses.SE);
    return llvm::PreservedAnalyses::all();
  }
  FragmentUnroller* unroller;
};

struct CheckArguments : llvm::PassInfoMixin<CheckArguments> {
  CheckArguments(const ArgumentChecks& checks, Diagnostics& diagnostics)
      : checks(&checks), diagnostics(&diagnostics) {}
  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*unused*/) const {
    checks->Finish(module, *diagnostics);
    return llvm::PreservedAnalyses::none();
  }
  const ArgumentChecks* checks;
  Diagnostics* diagnostics;
};

}  // namespace

void DropUnused(llvm::Module& module) {
  llvm::ModuleAnalysisManager unused;
  llvm::GlobalDCEPass().run(module, unused);
}

void Optimize(llvm::Module& module, llvm::TargetMachine& machine, const ArgumentChecks& checks,
              Diagnostics& diagnostics) {
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;  // as in Clang: it pairs 16-bit arithmetic
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerPeepholeEPCallback([](llvm::FunctionPassManager& passes, auto) {
    passes.addPass(Visit<llvm::Function>(NameFragments));
  });
  FragmentUnroller unroller;
  // Just before LLVM's own full unrolling, so that its clean-up follows.
  builder.registerLateLoopOptimizationsEPCallback(
      [&](llvm::LoopPassManager& passes, auto) { passes.addPass(UnrollFragmentLoops(unroller)); });
  // Some of Rust's iterators show their trip count only to LLVM's second unrolling.
  builder.registerVectorizerStartEPCallback([&](llvm::FunctionPassManager& passes, auto) {
    passes.addPass(llvm::createFunctionToLoopPassAdaptor(UnrollFragmentLoops(unroller)));
  });
  // After inlining and unrolling, which make arguments constant.
  builder.registerOptimizerEarlyEPCallback([&](llvm::ModulePassManager& passes, auto, auto) {
    passes.addPass(CheckArguments(checks, diagnostics));
  });

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3).run(module, modules);
  ReportFragmentsInMemory(module, diagnostics);
}

}  // namespace tenon
