// Bytes to a verified NVPTX module.
#pragma once

#include <memory>

#include "codegen/link/linker.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace tenon {

// The module comes back with the triple and the data layout that the back end wants.
std::unique_ptr<llvm::Module> ReadModule(const LinkInput& input, llvm::LLVMContext& context);

}  // namespace tenon
