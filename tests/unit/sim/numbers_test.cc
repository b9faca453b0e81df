#include "intrinsics/sim/numbers.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

namespace tenon::sim {
namespace {

TEST(Numbers, F16AgreesWithTheCompiler) {
  std::mt19937 random(1);
  for (int i = 0; i < 100000; ++i) {
    // Few low bits, so that ties are common.
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(random() & 0xfffff801));
    if (std::isnan(value)) continue;
    const auto expected = static_cast<_Float16>(value);
    ASSERT_EQ(Encode(Element::kF16, value), std::bit_cast<uint16_t>(expected)) << value;
    ASSERT_EQ(Decode(Element::kF16, std::bit_cast<uint16_t>(expected)), float{expected});
  }
}

TEST(Numbers, EveryNarrowValueSurvivesARoundTrip) {
  for (const Element element : {Element::kF16, Element::kBf16, Element::kE4m3, Element::kE5m2,
                                Element::kE2m3, Element::kE3m2, Element::kE2m1}) {
    for (uint32_t bits = 0; bits < 1U << Bits(element); ++bits) {
      const float value = Decode(element, bits);
      if (!std::isnan(value)) ASSERT_EQ(Encode(element, value), bits);
    }
  }
}

TEST(Numbers, OverflowFollowsTheFormatAndTheRounding) {
  const auto round = [](Element element, double value, Rounding rounding, bool saturate) {
    return Decode(element, Encode(element, value, rounding, saturate));
  };
  EXPECT_EQ(round(Element::kE4m3, 1e9, Rounding::kNearestEven, true), 448);
  EXPECT_EQ(round(Element::kE5m2, -INFINITY, Rounding::kNearestEven, true), -57344);
  EXPECT_EQ(round(Element::kE2m1, 100, Rounding::kUp, false), 6);
  EXPECT_EQ(round(Element::kF16, 1e9, Rounding::kTowardZero, false), 65504);
  EXPECT_EQ(round(Element::kF16, -1e9, Rounding::kDown, false), -INFINITY);
  EXPECT_EQ(round(Element::kTf32, 1 + 0x1p-11, Rounding::kNearestAway, false), 1 + 0x1p-10);
  EXPECT_EQ(round(Element::kTf32, 1 + 0x1p-11, Rounding::kNearestEven, false), 1);
  EXPECT_EQ(Decode(Element::kS4, 0x1f), -1);
  EXPECT_EQ(Decode(Element::kU8, 0x1ff), 255);
}

}  // namespace
}  // namespace tenon::sim
