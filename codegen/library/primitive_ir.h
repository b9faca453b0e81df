// Prints catalog functions as LLVM IR.
#pragma once

#include <span>
#include <string>

#include "codegen/catalog/checks.h"

namespace tenon {

// A module that defines the primitives and predicated forms, and declares the composites. With
// several targets, a constant is chosen by __nvvm_reflect.
std::string PrimitiveIr(std::span<const Function* const> functions, std::span<const Target> targets,
                        Build build = Build::kPlain);

}  // namespace tenon
