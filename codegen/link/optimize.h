// The optimisation pipeline, and the checks that need its results.
#pragma once

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace tenon {

class ArgumentChecks;
class Diagnostics;

void DropUnused(llvm::Module& module);

void Optimize(llvm::Module& module, llvm::TargetMachine& machine, const ArgumentChecks& checks,
              Diagnostics& diagnostics);

}  // namespace tenon
