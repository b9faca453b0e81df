// What tests/unit/differential cannot show: refusals, shared registers and the caller's own
// floating-point environment.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cfenv>

#include "tests/unit/sim/simulator.h"

namespace tenon::sim {
namespace {

using ::testing::HasSubstr;

constexpr tenon_launch_config kOneThread = {.grid = {1}, .block = {1}};

// Of a body that leaves it in %r0.
uint32_t Result(const std::string& body) {
  Simulator simulator(KernelOf(body + "; st.global.b32 [%out], %r0;"));
  EXPECT_EQ(simulator.Run(0, kOneThread), "") << body;
  return simulator.out[0];
}

TEST(Arithmetic, RefusesWhatPtxForbids) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"mul.u32 %r0, %t, %t", "needs one of .lo .hi .wide"},
      {"mul.wide.u64 %d0, %out, %out", ".wide takes 16 or 32 bits"},
      {"add.b32 %r0, %t, %t", "needs one of .u16"},
      {"add.sat.u32 %r0, %t, %t", ".sat"},
      {"add.u32 %r0, %t, %out", "has 64 bits"},
      {"add.u32 %r0, %t", "too few operands"},
      {"fma.f32 %r0, %t, %t, %t", "needs a rounding modifier"},
      {"add.rz.f16x2 %r0, %t, %t", "rounds only by .rn"},
      {"add.ftz.f64 %d0, %out, %out", ".ftz"},
      {"add.f32x2 %d0, %out, %out", "needs sm_100"},
      {"max.f32 %r0, %t, %t, %t", "needs sm_100"},
      {"setp.lo.s32 %p0, %t, %t", "needs one of .eq"},
      {"lop3.or.b32 %r0, %t, %t, %t, 1, %first", "must be d|p"},
      {"mov.b64 %d0, {%t, %t, %t}", "the size of its type"},
      {"mov.b64 {%r0, %r1}, {%t, %t}", "the size of its type"},
      {"cvt.s32.f32 %r0, %t", "integer rounding modifier"},
      {"cvt.f32.f64 %r0, %out", "needs a rounding modifier"},
      {"cvt.rn.f32 %r0, %t", "a destination type and a source type"},
      {"cvt.rn.e4m3x2.f32 %r0, %t, %t", "needs .satfinite"},
      {"cvt.rn.f16x2.bf16x2 %r0, %t", "no conversion from .bf16x2 to .f16x2"},
      {"cvt.rn.satfinite.e2m1x2.f32 %r0, %t, %t", "needs sm_100"},
      {"cvt.rs.satfinite.e4m3x4.f32 %r0, {%t, %t, %t, %t}, %t", "no model of stochastic rounding"},
      {"vadd.u32.u32.u32 %r0, %t.b4, %t", "no selector .b4"},
      {"vadd4.u32.u32.u32 %r0, %t.b3218, %t, %t", "no selector .b3218"},
      {"atom.global.and.f32 %r0, [%out], %t", ".and does not take .f32"},
  };
  for (const auto& [instruction, why] : kCases) {
    Simulator simulator(KernelOf(std::string(instruction) + ";"));
    EXPECT_THAT(simulator.Run(0, kOneThread), HasSubstr(why)) << instruction;
  }
}

TEST(Arithmetic, ReadsItsInputsBeforeItWrites) {
  EXPECT_EQ(Result("mov.b32 %r0, 7; mov.b32 %r1, 9; mov.v2.b32 {%r0, %r1}, {%r1, %r0};"
                   "mad.lo.u32 %r0, %r0, 10, %r1"),
            97);
  EXPECT_EQ(Result("mov.pred %p0, 1; setp.ne.and.u32 %p0|%p1, %t, 0, %p0; selp.b32 %r0, 1, 2, %p1"),
            1);
  EXPECT_EQ(Result("mov.b32 %r0, -1; add.cc.u32 %r0, %r0, %r0; addc.u32 %r0, %r0, 0"), ~0U);
}

TEST(Arithmetic, NeitherUsesNorChangesTheCallersRounding) {
  constexpr char kTiny[] = "0f33000000";  // a quarter of the last bit of 1
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(Result(std::string("add.f32 %r0, 1.0, ") + kTiny), 0x3f800000);
  EXPECT_EQ(Result(std::string("sub.rm.f32 %r0, 1.0, ") + kTiny), 0x3f7fffff);
  EXPECT_EQ(Result(std::string("add.rp.f32 %r1, 1.0, 1.0; add.f32 %r0, %r1, ") + kTiny),
            0x40000000);
  // A decimal constant is rounded when the kernel is decoded.
  EXPECT_EQ(Result("mov.f32 %r0, 0.7"), 0x3f333333);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

}  // namespace
}  // namespace tenon::sim
