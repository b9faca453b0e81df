// --skip-unsupported
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using Unsupported = LinkTest;

TEST_F(Unsupported, OnlyKernelsThatStillCallWhatIsMissingAreLeftOut) {
  const std::string input = Clang(R"(
    __attribute__((device, noinline)) void Helper() { tenon_cluster_sync(); }
    TENON_KERNEL void indirect() { Helper(); }
    TENON_KERNEL void direct(uint32_t* out) { *out = tenon_cluster_ctarank(); }
    TENON_KERNEL void guarded() { if (tenon_target_sm() >= 90) tenon_cluster_sync(); })");
  EXPECT_THAT(Refusal(input, {"--arch", "sm_80"}), HasSubstr("tenon_cluster_"));
  EXPECT_THAT(
      Ptx(input, {"--arch", "sm_80", "--skip-unsupported"}),
      ::testing::AllOf(HasSubstr(".entry guarded("), Not(HasSubstr(".entry direct(")),
                       Not(HasSubstr(".entry indirect(")),
                       HasSubstr("// left out direct, which calls tenon_cluster_ctarank\n"),
                       HasSubstr("// left out indirect, which calls tenon_cluster_sync\n")));
  EXPECT_THAT(Ptx(input, {"--arch", "sm_90a", "--skip-unsupported"}),
              ::testing::AllOf(HasSubstr(".entry direct("), Not(HasSubstr("left out"))));
}

}  // namespace
}  // namespace tenon::testing
