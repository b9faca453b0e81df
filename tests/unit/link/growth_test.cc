// Forced unrolling and inlining must not blow a small program up.
#include "codegen/support/text.h"
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using Growth = LinkTest;

constexpr char kRank[] = R"(
  for (int i = 0; i < 256; ++i) {
    int below = 0;
    for (int j = 0; j < 256; ++j) below += values[j] < values[i];
    out[i] = below;
  })";

TEST_F(Growth, NestedLoopsOverAPlainArrayStayLoops) {
  const std::string ptx = Ptx(Clang(Cat(R"(
    TENON_KERNEL void k(const float* in, float* out) {
      float values[256];
      for (int i = 0; i < 256; ++i) values[i] = in[tenon_tid_x() * 256 + i];)",
                                        kRank, "}")));
  EXPECT_LT(Count(ptx, "setp."), 300);
}

TEST_F(Growth, NestedLoopsOverAFragmentStopAtTheBudget) {
  const RunResult result = Link(Clang(Cat(R"(
    TENON_KERNEL void k(float* out) {
      float values[256];
      for (int i = 0; i < 256; ++i) values[i] = out[i];
      tenon_wgmma_fence_f32(values, 256);)",
                                          kRank, "}")));
  EXPECT_THAT(result.err, HasSubstr("keeps a fragment"));
  EXPECT_LT(Count(result.out, "setp."), 1000);
}

// As in a language whose arrays are values.
TEST_F(Growth, ArrayThatTakesAFragmentsValuesIsUnrolledToo) {
  EXPECT_THAT(AssembledPtx(Clang(WgmmaSource(R"(
    float scaled[32];
    for (int i = 0; i < 32; ++i) scaled[i] = d[i] * n;
    for (int i = 0; i < 32; ++i) {
      if (i < n) out[i * 128] = __builtin_expf(scaled[i]) / __builtin_logf(scaled[i]);
    })"))),
              Not(HasSubstr(".local")));
}

// f0 calls Tenon, and each other calls the one before it `calls` times.
std::string Levels(int levels, int calls) {
  std::string ir = R"(declare i32 @tenon_ld_shared_u32(i32)
    define i32 @f0(i32 %x) { %y = call i32 @tenon_ld_shared_u32(i32 %x)  ret i32 %y })";
  for (int level = 1; level <= levels; ++level) {
    Append(ir, "\ndefine i32 @f", level, "(i32 %x0) {\n");
    for (int i = 0; i < calls; ++i) {
      Append(ir, "%x", i + 1, " = call i32 @f", level - 1, "(i32 %x", i, ")\n");
    }
    Append(ir, "%y = mul i32 %x", calls, ", %x0\nret i32 %y }");
  }
  return KernelIr(Cat("%y = call i32 @f", levels, "(i32 %n)\nstore i32 %y, ptr %out"), ir);
}

TEST_F(Growth, LongChainOfHelpersIsInlined) {
  const std::string ptx = Ptx(Levels(300, 1));
  EXPECT_THAT(ptx, Not(HasSubstr("call")));
  EXPECT_EQ(Count(ptx, "ld.shared"), 1);
}

TEST_F(Growth, TreeOfHelpersIsInlinedOnlySoFar) {
  EXPECT_EQ(Count(Ptx(Levels(6, 2)), "ld.shared"), 64);
  EXPECT_LT(Count(Ptx(Levels(30, 2)), "ld.shared"), 20'000);
}

}  // namespace
}  // namespace tenon::testing
