// Reference arithmetic for cases. It shares no code with the library or the simulator.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace tenon::conform {

inline float FromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
inline float FromF16(uint16_t bits) { return std::bit_cast<_Float16>(bits); }

// Both round to nearest, ties to even. A NaN becomes the one that NVIDIA's conversions give.
inline uint16_t ToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return __builtin_isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}
inline uint16_t ToF16(float value) {
  return __builtin_isnan(value) ? 0x7FFF : std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

// Where a swizzle of 0, 32, 64 or 128 bytes puts a shared address.
inline uint32_t Swizzle(uint32_t address, uint32_t span) {
  return span == 0 ? address : address ^ (address / 128 % (span / 16) * 16);
}

// A times B transposed, for row-major matrices with `k` columns each.
inline std::vector<float> Multiply(const std::vector<float>& a, const std::vector<float>& b,
                                   size_t k) {
  std::vector<float> c;
  for (size_t row = 0; row < a.size(); row += k) {
    for (size_t column = 0; column < b.size(); column += k) {
      float sum = 0;
      for (size_t i = 0; i < k; ++i) sum += a[row + i] * b[column + i];
      c.push_back(sum);
    }
  }
  return c;
}

// Narrow(values, ToBf16)
inline std::vector<uint16_t> Narrow(const std::vector<float>& values, uint16_t (*round)(float)) {
  std::vector<uint16_t> bits;
  bits.reserve(values.size());
  for (const float value : values) bits.push_back(round(value));
  return bits;
}

}  // namespace tenon::conform
