// The library as LTO-IR, which NVIDIA's compilers link where others link bitcode.
#pragma once

#include <span>
#include <string>

#include "codegen/catalog/checks.h"

namespace tenon {

// Compiles the CUDA header with the Toolkit's NVRTC, and exports these functions.
std::string CompileLtoIr(const Catalog& catalog, const Target& target,
                         std::span<const Function* const> functions, const std::string& cuda_path,
                         Build build);

}  // namespace tenon
