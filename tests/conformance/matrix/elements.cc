#include "tests/conformance/matrix/elements.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

constexpr ElementType kTypes[] = {
    {"f64", 64, -1000, 1000, 11},
    {"f32", 32, -3, 3, 8},
    {"tf32", 32, -3, 3, 8},
    {"f16", 16, -3, 3, 5},
    {"bf16", 16, -3, 3, 8},
    {"e4m3", 8, -3, 3, 4},
    {"e5m2", 8, -3, 3, 5},
    {"e3m2", 8, -3, 3, 3, 2},
    {"e2m3", 8, -3, 3, 2, 2},
    {"e2m1", 8, -3, 3, 2, 4, 2},
    {"packed_e2m1", 4, -3, 3, 2},
    {"b8", 8, 0, 255},
    {"s32", 32, 0, 0},
    {"b16", 16, 0, 65535},
    {"s8", 8, -128, 127},
    {"u8", 8, 0, 255},
    {"s4", 4, -8, 7},
    {"u4", 4, 0, 15},
    {"b1", 1, 0, 1},
};

uint64_t Encode(const ElementType& type, int32_t value) {
  if (type.exponent_bits == 0) return static_cast<uint32_t>(value) & ~0U >> (32 - type.bits);
  if (value == 0) return 0;
  const uint32_t fraction_bits = type.width() - 1 - type.exponent_bits;
  const uint64_t magnitude = std::abs(value);
  const uint64_t exponent = std::bit_width(magnitude) - 1;
  const uint64_t bias = (1U << (type.exponent_bits - 1)) - 1;
  // The leading one adds to the exponent's field.
  return (uint64_t{value < 0} << (type.width() - 1)) + ((exponent + bias - 1) << fraction_bits) +
         (magnitude << (fraction_bits - exponent));
}

}  // namespace

const ElementType& FindElementType(std::string_view name) {
  const auto* type = std::ranges::find(kTypes, name, &ElementType::name);
  if (type == std::end(kTypes)) throw std::logic_error("no oracle for " + std::string(name));
  return *type;
}

std::vector<uint32_t> Pack(const ElementType& type, std::span<const int32_t> values) {
  std::vector<uint32_t> words(values.size() * type.bits / 32, type.name == "tf32" ? 0x1FFF : 0);
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = Encode(type, values[i]) << type.shift;
    words[i * type.bits / 32] |= bits << i * type.bits % 32;
    if (type.bits == 64) words[2 * i + 1] = bits >> 32;
  }
  return words;
}

std::vector<uint8_t> PackWithPadding(std::span<const uint8_t> bytes, uint32_t width,
                                     uint32_t shift) {
  std::vector<uint8_t> packed(bytes.size(), 0xFF);
  for (size_t i = 0; i < bytes.size() * width; ++i) {
    const size_t element = i / width, bit = element / 16 * 128 + i % (16 * width);
    if ((bytes[element] >> (shift + i % width) & 1) == 0) packed[bit / 8] &= ~(1 << bit % 8);
  }
  return packed;
}

uint64_t OperandTile::Descriptor() const {
  const uint64_t mode = swizzle == 0 ? 0 : 8 - std::countr_zero(swizzle);
  return start / 16 | leading_bytes / 16 << 16 | uint64_t{stride_bytes} / 16 << 32 | mode << 62;
}

uint32_t OperandTile::Index(uint32_t mn, uint32_t k, uint32_t bits) const {
  // The tile is made of blocks of eight rows, each row as long as the swizzle or else 16 bytes.
  const uint32_t row = mn_major ? k : mn;
  const uint32_t bit = (mn_major ? mn : k) * bits;
  const uint32_t row_bytes = std::max(swizzle, 16U);
  const bool exchanged = mn_major && swizzle == 0;
  const uint32_t address = start + row / 8 * (exchanged ? leading_bytes : stride_bytes) +
                           bit / 8 / row_bytes * (exchanged ? stride_bytes : leading_bytes) +
                           row % 8 * row_bytes + bit / 8 % row_bytes;
  return (8 * Swizzle(address, swizzle) + bit % 8) / bits;
}

}  // namespace tenon::conform
