// Questions about the call graph, asked before anything is inlined.
#pragma once

#include "codegen/catalog/model.h"

namespace llvm {
class Module;
}

namespace tenon {

// Fragments and immediates fold only once every helper between a kernel and Tenon is inlined.
// An explicit `noinline` stays.
void InlineCallersOfTenon(llvm::Module& module);

// Rust marks every reference `noalias`, and LLVM then moves and drops accesses across a barrier or
// a wait, as if no other thread could see that memory.
void ForgetExclusiveAccess(llvm::Module& module, const Catalog& catalog);

// Below sm_100 a work request reads state that tenon_clc_begin keeps in a block of the cluster, and
// tenon_clc_end keeps that block alive.
void CheckLaunchControl(llvm::Module& module, const Target& target);

}  // namespace tenon
