// Removes what ties a frontend's module to another target, or would stop the optimiser.
#pragma once

namespace llvm {
class Module;
}

namespace tenon {

// Must come before any pass: it is what marks the frontend's code convergent.
void Normalize(llvm::Module& module);

}  // namespace tenon
