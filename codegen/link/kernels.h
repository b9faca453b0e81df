// Which functions are kernels, and the attributes that a frontend could not give them.
#pragma once

#include <span>

#include "codegen/catalog/model.h"
#include "tenon/link.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace tenon {

bool IsKernel(const llvm::Function& function);

void ConfigureKernels(llvm::Module& module, std::span<const tenon_link_kernel> settings,
                      const Target& target);

// Makes every other function internal. Without kernels it changes nothing and returns false.
bool ExportOnlyKernels(llvm::Module& module);

}  // namespace tenon
