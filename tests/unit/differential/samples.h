// Operands: edge cases, and seeded random values that favour the places where rounding is hard.
#pragma once

#include <cstdint>
#include <random>
#include <string_view>

namespace tenon::differential {

// Its sequence is the same in every standard library, unlike those of the distributions.
using Random = std::mt19937_64;

constexpr uint32_t kEdges = 32;

// A kind is a PTX type, or "count" for a number of bits, or "lane" for 0 to 31. A predicate has 1.
uint32_t BitsOfKind(std::string_view kind);
uint64_t Edge(std::string_view kind, uint32_t index);
uint64_t Sample(std::string_view kind, Random& random);

// FNV-1a
uint64_t Hash(std::string_view bytes);

}  // namespace tenon::differential
