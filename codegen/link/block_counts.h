// The refusal of kernels that count their blocks although some may never run.
#pragma once

namespace llvm {
class Module;
}

namespace tenon {

// Fails for a kernel that cancels clusters, and also waits for an atomic counter to reach the size
// of the grid. It reads the optimised module, in which helpers and variables hide nothing.
void RefuseCountingCancelledBlocks(const llvm::Module& module);

}  // namespace tenon
