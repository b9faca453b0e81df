// LLVM 22 prints every read-modify-write as a relaxed `atom` of GPU scope, whatever the IR says.
// The mapping here is that of the PTX ABI, as in libcu++.
#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace tenon {

struct Target;

// Before any pass.
void NormalizeAtomics(llvm::Function& function);

// Whether a generic pointer may lead into another block's shared memory.
bool MapsPeerMemory(llvm::Module& module);

// Before LLVM turns what PTX lacks into compare-and-swap loops: leaves only the scopes and
// orderings that it and PrintAtomics get right, and the operations that ptxas does.
void SimplifyAtomics(llvm::Function& function, const Target& target, bool maps_peer_memory);

// After that: each remaining read-modify-write becomes inline PTX.
void PrintAtomics(llvm::Function& function);

}  // namespace tenon
