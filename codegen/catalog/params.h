// The `params` and `result` of a catalog entry.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "codegen/catalog/model.h"

namespace tenon {

// Lower-case letters, digits and underscores, starting with a letter.
bool IsIdentifier(std::string_view text);

const Type& FindType(std::string_view name);

// "inout f32[4] d, u64 a, imm(0..7) options"
std::vector<Param> ParseParams(std::string_view text);

const Param* FindParam(std::span<const Param> params, std::string_view name);

}  // namespace tenon
