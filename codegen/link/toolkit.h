// Finds the CUDA Toolkit.
#pragma once

#include <string>
#include <string_view>

namespace tenon {

// The path of a file in the Toolkit. That is `cuda_path`, or else the first of $CUDA_HOME,
// $CUDA_PATH, NVIDIA's packages beside this installation, the one whose ptxas is on $PATH, and
// /usr/local/cuda. Throws if the file is missing.
std::string ToolkitFile(const std::string& cuda_path, std::string_view file,
                        std::string_view needed_by);

// The same for a shared library.
std::string ToolkitLibrary(const std::string& cuda_path, std::string_view name,
                           std::string_view needed_by);

}  // namespace tenon
