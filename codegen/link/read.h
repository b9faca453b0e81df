// Bytes to verified NVPTX modules.
#pragma once

#include <memory>

#include "codegen/link/linker.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace tenon {

using Modules = std::vector<std::unique_ptr<llvm::Module>>;

bool IsBitcode(const LinkInput& input);

// One module for each input, with the triple and the data layout that the back end wants.
Modules ReadModules(std::span<const LinkInput> inputs, const LinkOptions& options,
                    llvm::LLVMContext& context);

}  // namespace tenon
