// Maths functions, from the CUDA Toolkit's libdevice.
#pragma once

#include <string>

namespace llvm {
class Module;
}

namespace tenon {

// Defines the __nv_ functions, C's maths functions, and the LLVM intrinsics that the back end
// cannot compile. The Toolkit is needed only when the module uses one.
void LinkMath(llvm::Module& module, const std::string& cuda_path);

}  // namespace tenon
