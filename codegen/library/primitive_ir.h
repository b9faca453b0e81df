// Prints catalog functions as LLVM IR.
#pragma once

#include <span>
#include <string>

#include "codegen/catalog/model.h"

namespace tenon {

// A module that defines the primitives and predicated forms, and declares the composites.
std::string PrimitiveIr(std::span<const Function* const> functions, const Target& target);

}  // namespace tenon
