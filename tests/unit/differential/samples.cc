#include "tests/unit/differential/samples.h"

#include <algorithm>
#include <iterator>
#include <string>

namespace tenon::differential {
namespace {

uint64_t Mask(uint32_t bits) { return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; }

bool IsFloat(std::string_view kind) { return kind[0] == 'f' || kind.starts_with("bf"); }
std::string_view HalfOf(std::string_view pair) { return pair.substr(0, pair.size() - 2); }

struct Layout {
  explicit Layout(std::string_view kind)
      : bits(BitsOfKind(kind)),
        mantissa(kind == "f16"    ? 10
                 : kind == "bf16" ? 7
                 : kind == "f32"  ? 23
                                  : 52),
        bias(static_cast<int64_t>(Mask(bits - mantissa - 2))) {}

  uint32_t bits, mantissa;
  int64_t bias;
};

uint64_t FloatEdge(const Layout& layout, uint32_t index) {
  const uint64_t unit = uint64_t{1} << layout.mantissa;
  const uint64_t one = layout.bias * unit, infinity = (2 * layout.bias + 1) * unit;
  // The first NaN is the one that a tensor copy fills halves with. The second signals.
  const uint64_t edges[] = {0,
                            1,
                            unit - 1,
                            unit,
                            unit + 1,
                            one - unit,
                            one - 2,
                            one - 1,
                            one,
                            one + 1,
                            one + unit / 2,
                            one + unit + unit / 4,
                            infinity - 1,
                            infinity,
                            infinity + unit - 9,
                            infinity + unit / 4 + 5};
  return edges[index / 2] | uint64_t{index % 2} << (layout.bits - 1);
}

uint64_t IntegerEdge(uint32_t bits, uint32_t index) {
  const uint64_t edges[] = {0,          1,          2,          0x7f,          0x80,     0xff,
                            0x100,      0x7fff,     0x8000,     0xffff,        0x800000, 0x1000001,
                            0x7f80ff01, 0x80000000, 0xffffffff, Mask(bits - 1)};
  return index % 2 == 0 ? edges[index / 2] : ~edges[index / 2];
}

// Often a tie, or next to one, at some place.
uint64_t Digits(uint32_t bits, Random& random) {
  uint64_t digits = random() % 4 == 0 ? ~uint64_t{0} : random();
  if (random() % 3 != 0) {
    const uint32_t cut = random() % (bits + 1);
    digits &= ~Mask(cut);
    if (random() % 2 == 0) digits += random() % 3 - 1;
  }
  return digits & Mask(bits);
}

uint64_t FloatSample(const Layout& layout, Random& random) {
  // Where some format overflows, or its subnormals start or end.
  constexpr int kBoundaries[] = {-1023, -150, -134, -127, -127, -64, -25, -17, -15, -10, -7,
                                 7,     8,    15,   16,   23,   31,  32,  52,  63,  64,  127};
  int64_t exponent = 0;
  switch (random() % 4) {
    case 0:
      return random();
    case 1:
      exponent = static_cast<int64_t>(random() % 10) - 4;
      break;
    default:
      exponent = kBoundaries[random() % std::size(kBoundaries)];
      if (random() % 2 == 0) exponent += static_cast<int64_t>(random() % 5) - 2;
  }
  const uint64_t field = std::clamp<int64_t>(exponent + layout.bias, 0, 2 * layout.bias);
  const uint64_t sign = random() % 2 << (layout.bits - 1);
  return sign | field << layout.mantissa | Digits(layout.mantissa, random);
}

uint64_t Unmasked(std::string_view kind, Random& random) {
  const uint32_t bits = BitsOfKind(kind);
  if (kind.ends_with("x2")) {
    const uint64_t low = Sample(HalfOf(kind), random);
    return Sample(HalfOf(kind), random) << bits / 2 | low;
  }
  if (kind == "lane") return random() % 32;
  if (random() % 8 == 0) return Edge(kind, random() % kEdges);
  if (kind == "count") return random() % 70;
  if (IsFloat(kind)) return FloatSample(Layout(kind), random);
  if (random() % 2 == 0) return random();
  const uint64_t magnitude = Digits(1 + random() % bits, random);
  return random() % 2 == 0 ? magnitude : -magnitude;
}

}  // namespace

uint32_t BitsOfKind(std::string_view kind) {
  if (kind == "pred") return 1;
  if (kind == "count" || kind == "lane") return 32;
  const uint32_t bits = std::stoi(std::string(kind.substr(kind.find_first_of("1368"))));
  return kind.ends_with("x2") ? 2 * bits : bits;
}

uint64_t Edge(std::string_view kind, uint32_t index) {
  constexpr uint32_t kCounts[kEdges] = {
      0,  1,  2,  3,  7,  8,   9,   15,  16,  17,  23,  24,      30,      31,       32,  33,
      40, 62, 63, 64, 65, 127, 128, 255, 256, 257, 288, 0x10000, 0x10001, 1U << 31, ~1U, ~0U};
  const uint32_t bits = BitsOfKind(kind);
  if (kind == "count") return kCounts[index];
  if (kind == "lane") return index;
  if (kind.ends_with("x2")) {
    return Edge(HalfOf(kind), (index + 11) % kEdges) << bits / 2 | Edge(HalfOf(kind), index);
  }
  return (IsFloat(kind) ? FloatEdge(Layout(kind), index) : IntegerEdge(bits, index)) & Mask(bits);
}

uint64_t Sample(std::string_view kind, Random& random) {
  return Unmasked(kind, random) & Mask(BitsOfKind(kind));
}

uint64_t Hash(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace tenon::differential
