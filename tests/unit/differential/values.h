// What a floating-point operand's bits mean, without the simulator's help.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace tenon::differential {

// Of element `index`, if the kind is a pair of halves.
inline long double ValueOf(std::string_view kind, uint64_t bits, int index = 0) {
  if (kind == "f64") return std::bit_cast<double>(bits);
  if (kind == "f32") return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const uint16_t half = bits >> 16 * index;
  if (kind.starts_with("bf16")) return std::bit_cast<float>(uint32_t{half} << 16);
  return static_cast<float>(std::bit_cast<_Float16>(half));
}

}  // namespace tenon::differential
