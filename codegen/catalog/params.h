// The `params` and `result` of a catalog entry.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "codegen/catalog/model.h"
#include "codegen/catalog/scope.h"

namespace tenon {

// Lower-case letters, digits and underscores, starting with a letter.
bool IsIdentifier(std::string_view text);

const Type& FindType(std::string_view name);

struct Signature {
  std::vector<Param> params;
  std::vector<Axis> immediates;  // in the same order, and with numbers for names
};

// "inout f32[4] d, u64 a, imm(0..7) options"
Signature ParseParams(std::string_view text, const Scope& scope);

const Param* FindParam(std::span<const Param> params, std::string_view name);

}  // namespace tenon
