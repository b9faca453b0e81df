// What a host's linker and loader would do for global symbols, and the CUDA driver does not.
#pragma once

namespace llvm {
class Module;
class StringRef;
}  // namespace llvm

namespace tenon {

bool IsPtxName(llvm::StringRef name);

// In one input: an alias keeps the body that it names, even if another input overrides that.
void DetachAliases(llvm::Module& module);

// Once all inputs are merged, and weak aliases overridden. PTX cannot alias a kernel, and Zig
// exports each of its kernels through an alias.
void ResolveAliases(llvm::Module& module);

// A weak symbol that nothing defines has a null address, and a call of it traps.
void NullifyUndefinedWeak(llvm::Module& module);

// PTX has no initial values in shared memory. Each kernel clears the variables that start as zero.
void ClearSharedVariables(llvm::Module& module);

// After optimising: renames and repacks what the back end would misprint. Throws for what nothing
// would run or set up, such as a constructor that the optimiser could not evaluate.
void PrepareGlobalsForPtx(llvm::Module& module);

}  // namespace tenon
