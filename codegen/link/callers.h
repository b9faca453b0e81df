// Questions about the call graph, asked before anything is inlined.
#pragma once

#include "codegen/catalog/model.h"

namespace llvm {
class Module;
}

namespace tenon {

// Below sm_100 a work request reads state that tenon_clc_begin keeps in a block of the cluster, and
// tenon_clc_end keeps that block alive.
void CheckLaunchControl(llvm::Module& module, const Target& target);

}  // namespace tenon
