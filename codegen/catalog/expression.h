// The ${...} expressions of catalog entries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/catalog/yaml.h"

namespace tenon {

// The value that each axis has in one variant: a text, or a map with a `name`.
using Bindings = std::vector<std::pair<std::string_view, const Yaml*>>;

// Replaces each ${...} in `text`.
std::string Expand(std::string_view text, const Bindings& bindings);

bool Holds(std::string_view condition, const Bindings& bindings);

// Decimal or 0x hexadecimal. Throws on anything else.
int64_t ParseInteger(std::string_view text);

// "0 2 4", "0..7" or "8..256/8", in any mix.
std::vector<int64_t> ParseIntegers(std::string_view text);

}  // namespace tenon
