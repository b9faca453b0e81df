// Forms that only Blackwell has. NONE OF THESE HAS RUN ON A GPU. Each is compared with Hopper
// instructions that have, with the CUDA Toolkit's host conversions, or with integer arithmetic.
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "tests/unit/differential/devices.h"
#include "tests/unit/differential/form.h"
#include "tests/unit/differential/values.h"

namespace tenon::differential {
namespace {

constexpr char kTarget[] = "sm_100a";

std::vector<Column> Simulate(const Form& form) {
  return Run(OpenSimulator(kTarget).get(), {&form, 1}, kTarget)[0];
}

// The two patterns have the same choices, and operands of the same kinds.
void ExpectTwins(const std::string& blackwell, const std::string& hopper) {
  const std::vector<std::string> forms = Expand(blackwell), twins = Expand(hopper);
  ASSERT_EQ(forms.size(), twins.size()) << blackwell;
  for (size_t i = 0; i < forms.size(); ++i) {
    const Form twin(twins[i], forms[i]);
    EXPECT_TRUE(Simulate(Form(forms[i])) == Run(OpenSimulator().get(), {&twin, 1})[0]) << forms[i];
  }
}

struct Case {
  bool Has(std::string_view word) const { return text.find(word) != text.npos; }
  // The upper element if `index` is 1.
  double Element(int index) const {
    return kind == "f32" ? ValueOf(kind, inputs[1 - index]) : ValueOf(kind, inputs[0], index);
  }
  double Relu(double value) const { return Has(".relu") && value <= 0 ? 0 : value; }

  std::string_view text, kind;
  std::vector<uint64_t> inputs;
};

// `oracle` gives one element, of `bits` bits, of a result with `count` of them.
void ExpectOracle(const std::string& pattern, uint32_t bits,
                  const std::function<uint32_t(const Case&, int index)>& oracle, int count = 2) {
  for (const std::string& text : Expand(pattern)) {
    const Form form(text);
    const std::vector<Column> inputs = form.Inputs(), results = Simulate(form);
    for (uint32_t i = 0; i < kSamples; ++i) {
      if (IsSkipped(i)) continue;
      Case sample = {text, form.inputs[0]};
      for (const Column& column : inputs) sample.inputs.push_back(column[i]);
      const uint64_t expected = oracle(sample, 0) | (count == 2 ? oracle(sample, 1) << bits : 0);
      ASSERT_EQ(results[0][i], expected) << text << " of " << Describe(inputs, i);
    }
  }
}

TEST(Blackwell, PairsOfSinglesAreTwoSingles) {
  const std::string unpack = "mov.b64 {%t0, %t1}, $f32x2; mov.b64 {%t2, %t3}, $f32x2; ";
  ExpectTwins("<add|sub|mul>.<rn|rz|rm|rp><|.ftz>.f32x2 =f32x2, $f32x2, $f32x2",
              unpack +
                  "<O:add|sub|mul>.<R:rn|rz|rm|rp><F:|.ftz>.f32 %t0, %t0, %t2; "
                  "O.RF.f32 %t1, %t1, %t3; mov.b64 =f32x2, {%t0, %t1}");
  ExpectTwins("fma.<rn|rz|rm|rp><|.ftz>.f32x2 =f32x2, $f32x2, $f32x2, $f32x2",
              unpack +
                  "mov.b64 {%t4, %t5}, $f32x2; fma.<R:rn|rz|rm|rp><F:|.ftz>.f32 %t0, %t0, %t2, %t4;"
                  "fma.RF.f32 %t1, %t1, %t3, %t5; mov.b64 =f32x2, {%t0, %t1}");
}

TEST(Blackwell, MixedPrecisionConvertsFirst) {
  // The twin's conversion comes first, so the half's type must be the first choice in both.
  ExpectTwins(
      ".reg .b16 %h; mov.b16 %h, $<H:f16|bf16>; <add|sub>.<rn|rz|rm|rp><|.sat>.f32.H =f32, %h, "
      "$f32",
      "cvt.f32.<H:f16|bf16> %t0, $H; <add|sub>.<rn|rz|rm|rp><|.sat>.f32 =f32, %t0, $f32");
  ExpectTwins(
      ".reg .b16 %h; mov.b16 %h, $<H:f16|bf16>; fma.<rn|rz|rm|rp><|.sat>.f32.H =f32, %h, $H, $f32",
      "cvt.f32.<H:f16|bf16> %t0, $H; cvt.f32.H %t1, $H;"
      "fma.<rn|rz|rm|rp><|.sat>.f32 =f32, %t0, %t1, $f32");
}

TEST(Blackwell, TheExtremeOfThreeIsTwoOfTwo) {
  ExpectTwins("<min|max><|.ftz><|.NaN>.f32 =f32, $f32, $f32, $f32",
              "<O:min|max><F:|.ftz><K:|.NaN>.f32 %t0, $f32, $f32; OFK.f32 =f32, %t0, $f32");
  ExpectTwins("<min|max><|.NaN>.abs.f32 =f32, $f32, $f32, $f32",
              "abs.f32 %t0, $f32; abs.f32 %t1, $f32; abs.f32 %t2, $f32;"
              "<O:min|max><K:|.NaN>.f32 %t0, %t0, %t1; OK.f32 =f32, %t0, %t2");
}

uint32_t Narrow(const Case& c, int index) {
  const double value = c.Relu(c.Element(index));
  if (c.Has("e2m1")) return __nv_cvt_double_to_fp4(value, __NV_E2M1, cudaRoundNearest);
  if (c.Has("e2m3") || c.Has("e3m2")) {
    return __nv_cvt_double_to_fp6(value, c.Has("e2m3") ? __NV_E2M3 : __NV_E3M2, cudaRoundNearest);
  }
  return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, c.Has("e4m3") ? __NV_E4M3 : __NV_E5M2);
}

TEST(Blackwell, NarrowFormatsAgreeWithTheToolkit) {
  ExpectOracle("cvt.rn.satfinite<|.relu>.e2m1x2.f32 =b8, $f32, $f32", 4, Narrow);
  ExpectOracle("cvt.rn.satfinite<|.relu>.e2m1x2.<T:f16x2|bf16x2> =b8, $T", 4, Narrow);
  ExpectOracle("cvt.rn.satfinite<|.relu>.<e2m3x2|e3m2x2>.f32 =b16, $f32, $f32", 8, Narrow);
  ExpectOracle("cvt.rn.satfinite<|.relu>.<e2m3x2|e3m2x2>.<T:f16x2|bf16x2> =b16, $T", 8, Narrow);
  ExpectOracle("cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.bf16x2 =b16, $bf16x2", 8,
               [](const Case& c, int i) { return std::isnan(c.Element(i)) ? 0x7f : Narrow(c, i); });
  ExpectOracle("cvt.rn<|.relu>.f16x2.<e2m1x2 =b32, $b8|e2m3x2 =b32, $b16|e3m2x2 =b32, $b16>", 16,
               [](const Case& c, int i) {
                 const uint16_t half =
                     c.Has("e2m1")
                         ? __nv_cvt_fp4_to_halfraw(c.inputs[0] >> 4 * i & 0xf, __NV_E2M1).x
                         : __nv_cvt_fp6_to_halfraw(c.inputs[0] >> 8 * i & 0x3f,
                                                   c.Has("e2m3") ? __NV_E2M3 : __NV_E3M2)
                               .x;
                 return c.Has(".relu") && half >= 0x8000 ? 0 : half;
               });
}

TEST(Blackwell, ScalesAgreeWithTheToolkit) {
  ExpectOracle("cvt.<rz|rp><|.satfinite>.ue8m0x2.<f32 =b16, $f32, $f32|bf16x2 =b16, $bf16x2>", 8,
               [](const Case& c, int i) {
                 return __nv_cvt_float_to_e8m0(c.Element(i),
                                               c.Has("satfinite") ? __NV_SATFINITE : __NV_NOSAT,
                                               c.Has(".rz") ? cudaRoundZero : cudaRoundPosInf);
               });
  ExpectOracle("cvt.rn.bf16x2.ue8m0x2 =b32, $b16", 16, [](const Case& c, int i) {
    return __nv_cvt_e8m0_to_bf16raw(c.inputs[0] >> 8 * i).x;
  });
}

TEST(Blackwell, Tf32Saturates) {
  const auto oracle = [](const Case& c, int) -> uint32_t {
    const uint32_t bits = c.inputs[0], magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000) return 0x7fffe000;
    if (c.Has(".relu") && bits != magnitude) return 0;
    const uint32_t rounded = magnitude + (c.Has(".rn") ? 0xfff + (bits >> 13 & 1) : 0);
    return (bits ^ magnitude) | std::min(rounded & ~0x1fffU, 0x7f7fe000U);
  };
  ExpectOracle("cvt.<rn|rz>.satfinite<|.relu>.tf32.f32 =b32, $f32", 32, oracle, 1);
}

TEST(Blackwell, StochasticRoundingAddsTheRandomBits) {
  const auto oracle = [](const Case& c, int i) -> uint32_t {
    const bool is_f16 = c.Has(".f16x2");
    const uint32_t bits = c.inputs[1 - i], infinity = is_f16 ? 0x7c00 : 0x7f80;
    const uint32_t discarded = is_f16 ? 13 : 16;
    uint32_t magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000) return 0x7fff;
    if (c.Has(".relu") && bits != magnitude) return 0;
    if (is_f16) {
      const double size = std::fabs(c.Element(i));
      magnitude = size < 0x1p-14 ? static_cast<uint32_t>(size * 0x1p37) : magnitude - (112 << 23);
    }
    const uint32_t random = (c.inputs[2] >> 16 * i) % (1 << discarded);
    return (bits >> 31 << 15) |
           std::min((magnitude + random) >> discarded, infinity - c.Has("satfinite"));
  };
  ExpectOracle("cvt.rs<|.relu><|.satfinite>.<f16x2|bf16x2>.f32 =b32, $f32, $f32, $b32", 16, oracle);
}

TEST(Blackwell, FixedPointCountsSixtyFourths) {
  const auto scale = [](const Case& c, int i) {
    const int exponent = c.Has("scaled") ? c.inputs.back() >> 8 * i & 0xff : 127;
    return exponent == 0xff ? NAN : std::ldexp(1.0, exponent - 127);
  };
  const auto narrow = [&](const Case& c, int i) -> uint32_t {
    const double value = c.Relu(c.Element(i) / scale(c, i));
    if (std::isnan(value)) return 127;
    int code = -128;
    while (code < 127 &&
           (value * 128 > 2 * code + 1 || (value * 128 == 2 * code + 1 && code % 2))) {
      ++code;
    }
    return code & 0xff;
  };
  const std::string sources = ".s2f6x2.<f32 =b16, $f32, $f32|bf16x2 =b16, $bf16x2>";
  ExpectOracle("cvt.rn.satfinite<|.relu>" + sources, 8, narrow);
  ExpectOracle("cvt.rn.satfinite.scaled::n2::ue8m0" + sources + ", $b16", 8, narrow);
  const auto widen = [&](const Case& c, int i) {
    const double value = static_cast<int8_t>(c.inputs[0] >> 8 * i) / 64.0 * scale(c, i);
    return __nv_bfloat16_raw(__double2bfloat16(c.Relu(value))).x;
  };
  ExpectOracle("cvt.rn<|.relu>.bf16x2.s2f6x2 =b32, $b16", 16, widen);
  ExpectOracle("cvt.rn.scaled::n2::ue8m0.bf16x2.s2f6x2 =b32, $b16, $b16", 16, widen);
}

}  // namespace
}  // namespace tenon::differential
