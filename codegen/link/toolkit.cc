#include "codegen/link/toolkit.h"

#include <llvm/Support/Program.h>

#include <cstdlib>
#include <filesystem>

#include "codegen/support/error.h"
#include "codegen/support/installation.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

fs::path FindToolkit(const std::string& cuda_path) {
  if (!cuda_path.empty()) return cuda_path;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* value = std::getenv(variable); value && *value) return value;
  }
  // NVIDIA's packages: beside the wheel, or where ./dev puts them in a build tree.
  for (const fs::path& packages :
       {Installation().parent_path() / "nvidia/cu13", Installation() / "tools/cuda/toolkit"}) {
    if (std::error_code ignored; fs::exists(packages / "bin/ptxas", ignored)) return packages;
  }
  if (const auto ptxas = llvm::sys::findProgramByName("ptxas")) {
    return fs::canonical(*ptxas).parent_path().parent_path();
  }
  return "/usr/local/cuda";
}

}  // namespace

std::string ToolkitFile(const std::string& cuda_path, std::string_view file,
                        std::string_view needed_by) {
  const fs::path root = FindToolkit(cuda_path);
  if (std::error_code ignored; !fs::exists(root / file, ignored)) {
    Fail(needed_by, " needs the CUDA Toolkit, but there is no ", (root / file).string(),
         ". Name the Toolkit's folder with --cuda-path or CUDA_HOME, or leave both unset and "
         "install Tenon's wheel with its extra [cuda]");
  }
  return root / file;
}

std::string ToolkitLibrary(const std::string& cuda_path, std::string_view name,
                           std::string_view needed_by) {
  // NVIDIA's installer has lib64; its wheels and conda packages have lib.
  std::error_code ignored;
  const fs::path root = FindToolkit(cuda_path);
  const std::string folder = fs::exists(root / "lib64", ignored) ? "lib64/" : "lib/";
  return ToolkitFile(root, folder + std::string(name), needed_by);
}

}  // namespace tenon
