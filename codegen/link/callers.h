// Questions about the call graph.
#pragma once

#include "codegen/catalog/model.h"

namespace llvm {
class Module;
}

namespace tenon {

struct RemovedKernel {
  std::string name, callee;
};

// Removes each kernel that leads to one of these functions.
std::vector<RemovedKernel> RemoveKernelsCalling(llvm::Module& module,
                                                std::span<const std::string> names);

// Below sm_100 a work request reads state that tenon_clc_begin keeps in a block of the cluster, and
// tenon_clc_end keeps that block alive. Ask before anything is inlined.
void CheckLaunchControl(llvm::Module& module, const Target& target);

}  // namespace tenon
