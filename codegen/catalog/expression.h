// The ${...} expressions of catalog entries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/catalog/scope.h"

namespace tenon {

// Replaces each ${...} in `text`.
std::string Expand(std::string_view text, const Scope& scope);

bool Holds(std::string_view condition, const Scope& scope);

// Decimal or 0x hexadecimal. Throws on anything else.
int64_t ParseInteger(std::string_view text);

// "0 2 4", "0..7" or "8..256/8", in any mix.
std::vector<int64_t> ParseIntegers(std::string_view text);

}  // namespace tenon
