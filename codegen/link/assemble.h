// PTX to a cubin.
#pragma once

#include <string>

#include "codegen/link/linker.h"

namespace tenon {

// Runs ptxas, whose notes and spills become warnings. nvJitLink would save the process, but it
// assembles PTX as relocatable code, in which ptxas drops `setmaxnreg`.
std::string Assemble(const std::string& ptx, const std::string& target, const LinkOptions& options,
                     Warnings& warnings);

}  // namespace tenon
