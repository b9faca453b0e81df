// Builds the library, or any part of it, as an LLVM module.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "codegen/catalog/checks.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace tenon {

inline constexpr std::string_view kTriple = "nvptx64-nvidia-cuda";
// Clang 22's own, since a linker warns about any difference.
inline constexpr std::string_view kDataLayout =
    "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64";

struct Library {
  std::unique_ptr<llvm::Module> module;
  int ptx_version;  // the least that the target and every function in the module need
};

// Defines `names` for the target, and what they call as internal functions. Throws as
// Catalog::Require does. It expands only those catalog entries, so a few names take milliseconds.
Library BuildLibrary(llvm::LLVMContext& context, std::string_view target,
                     std::span<const std::string> names, Build build = Build::kPlain);

// Defines `names` for all targets at once, for a compiler that folds __nvvm_reflect("__CUDA_ARCH").
// A checked one is not ready until PassCallerNames has run.
// Nothing stops a call of a function that the final target lacks: the binding must.
std::unique_ptr<llvm::Module> BuildMultiTargetLibrary(llvm::LLVMContext& context,
                                                      std::span<const std::string> names,
                                                      Build build = Build::kPlain);

}  // namespace tenon
