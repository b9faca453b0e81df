// What frontends expect of a language runtime, which a GPU does not have.
#pragma once

namespace llvm {
class Module;
}

namespace tenon {

// Rust's panics, and any undefined function that never returns, become traps.
void TrapPanics(llvm::Module& module);

// Defines those functions of c_library.c that the module calls.
void LinkCLibrary(llvm::Module& module);

// Throws if the module uses a symbol that neither it nor the CUDA driver defines.
void RequireAllDefined(const llvm::Module& module);

}  // namespace tenon
