// PTX to a cubin, by NVIDIA's assembler. Its notes and spills become warnings.
#pragma once

#include <string>

#include "codegen/link/linker.h"

namespace tenon {

// Runs the ptxas program: the quicker way to assemble once.
std::string AssembleWithPtxas(const std::string& ptx, const std::string& target,
                              const std::string& cuda_path, Warnings& warnings);

// Uses the same assembler inside nvJitLink, which is slow to load and quick from then on.
std::string AssembleInProcess(const std::string& ptx, const std::string& target,
                              const std::string& cuda_path, Warnings& warnings);

}  // namespace tenon
