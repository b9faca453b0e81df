#include "intrinsics/gemm/plan.h"

#include <gtest/gtest.h>

#include <random>
#include <stdexcept>

#include "intrinsics/gemm/ranking.h"
#include "intrinsics/gemm/small_layout.h"

namespace tenon::gemm {
namespace {

constexpr Machine kH100 = {232448, true, {0, 132, 66, 0, 32, 0, 0, 0, 15}};

// Nothing here touches the memory.
Problem Dense(int64_t m, int64_t n, int64_t k) {
  void* memory = reinterpret_cast<void*>(4096);
  return {.m = m, .n = n, .k = k, .a = {memory, k}, .b = {memory, k}, .c = memory, .c_pitch = n};
}

void ExpectRefused(void (*change)(Problem&), const std::string& message) {
  Problem problem = Dense(64, 32, 16);
  change(problem);
  try {
    Validate(problem);
    ADD_FAILURE() << "accepted, though: " << message;
  } catch (const std::invalid_argument& error) {
    EXPECT_NE(std::string(error.what()).find(message), std::string::npos) << error.what();
  }
}

constexpr int32_t kIndices[1] = {};

TEST(Validate, NamesTheBrokenRule) {
  ExpectRefused([](Problem& p) { p.m = -1; }, "m is -1");
  ExpectRefused([](Problem& p) { p.k = INT64_MAX; }, "k is 9223372036854775807");
  ExpectRefused([](Problem& p) { p.m = p.n = p.c_pitch = 1 << 30; }, "the number of tiles");
  ExpectRefused([](Problem& p) { p.a.pitch = 15; }, "A's pitch is 15, and must be from 16");
  ExpectRefused([](Problem& p) { p.b.k_major = false; }, "B's pitch is 16, and must be from 32");
  ExpectRefused([](Problem& p) { p.c_pitch = INT64_MAX; }, "C's pitch");
  ExpectRefused([](Problem& p) { p.b.base = nullptr; }, "B is null");
  ExpectRefused([](Problem& p) { p.c = reinterpret_cast<void*>(4097); }, "C is not aligned");
  ExpectRefused([](Problem& p) { p.groups = 2; }, "groups is 2");
  ExpectRefused([](Problem& p) { p.element = Element::kE4m3, p.a.k_major = false; }, "fp8");
  ExpectRefused([](Problem& p) { p.gather = kIndices, p.a.k_major = false; }, "a gathered A");
}

Problem Scaled() {
  Problem problem = Dense(64, 32, 16);
  problem.element = Element::kE4m3;
  problem.a.scales = problem.b.scales = reinterpret_cast<const uint8_t*>(4096);
  return problem;
}

TEST(Validate, NamesTheBrokenRuleOfScales) {
  EXPECT_NO_THROW(Validate(Scaled()));
  ExpectRefused([](Problem& p) { p = Scaled(), p.element = Element::kBf16; }, "only e4m3");
  ExpectRefused([](Problem& p) { p = Scaled(), p.a.scales = nullptr; }, "the other needs them");
  ExpectRefused([](Problem& p) { p = Scaled(), p.b.scales += 8; }, "aligned to 16");
  ExpectRefused([](Problem& p) { p = Scaled(), p.gather = kIndices; }, "gathered or grouped");
  ExpectRefused([](Problem& p) { p = Scaled(), p.group_sizes = kIndices; }, "gathered or grouped");
}

TEST(WhyUnsupported, SaysWhatNeedsBlackwell) {
  constexpr Machine kB200 = {.shared_bytes = 232448, .has_tcgen05 = true};
  EXPECT_EQ(RankPlans(Scaled(), kB200), std::vector{kTcgen05});
  EXPECT_EQ(WhyUnsupported(Scaled(), kTcgen05, kB200), nullptr);
  // Hopper's kernels would ignore the scales.
  for (const Plan& plan : {RankPlans(Scaled(), kH100).front(), Plan{128}}) {
    EXPECT_STREQ(WhyUnsupported(Scaled(), plan, kH100), "scales need tcgen05, on sm_100");
  }
  EXPECT_STREQ(WhyUnsupported(Scaled(), kTcgen05, kH100), "this device is not sm_100");
  EXPECT_NE(WhyUnsupported(Scaled(), {.width = 256, .tcgen05 = true}, kB200), nullptr);
}

Problem Gated() {
  Problem problem = Dense(64, 32, 16);
  problem.gate = Gate::kSilu;
  problem.c_pitch = 16;
  return problem;
}

Problem WeightGradient() {
  Problem problem = Dense(16, 16, 16);
  problem.a.k_major = problem.b.k_major = false;
  problem.group_sizes = kIndices;
  problem.groups_along_k = true;
  return problem;
}

TEST(Validate, NamesTheBrokenRuleOfAnEpilogue) {
  EXPECT_NO_THROW(Validate(Gated()));
  ExpectRefused([](Problem& p) { p = Gated(), p.beta = 1; }, "need beta to be 0");
  ExpectRefused([](Problem& p) { p = Gated(), p.n = 31; }, "n must be even");
  ExpectRefused([](Problem& p) { p = Gated(), p.element = Element::kE4m3; }, "bf16 or fp16");
  ExpectRefused([](Problem& p) { p = Gated(), p.a.k_major = false; }, "contiguous along K");
  ExpectRefused([](Problem& p) { p = Gated(), p.b.k_major = false, p.n = 8; }, "multiple of 16");
  ExpectRefused([](Problem& p) { p = Gated(), p.pre_activation = p.c; }, "pre-activation's pitch");
  ExpectRefused([](Problem& p) { p.pre_activation = p.c; }, "only a gate has");
  ExpectRefused([](Problem& p) { p.bias = reinterpret_cast<void*>(4097); }, "bias is not aligned");
}

TEST(Validate, NamesTheBrokenRuleOfGroupsAlongK) {
  EXPECT_NO_THROW(Validate(WeightGradient()));
  ExpectRefused([](Problem& p) { p = WeightGradient(), p.group_sizes = nullptr; }, "group sizes");
  ExpectRefused([](Problem& p) { p = WeightGradient(), p.b.k_major = true; }, "B along N");
  ExpectRefused([](Problem& p) { p = WeightGradient(), p.beta = 1; }, "beta to be 0");
  ExpectRefused([](Problem& p) { p = WeightGradient(), p.scatter = kIndices; }, "scattered");
  ExpectRefused([](Problem& p) { p = WeightGradient(), p.bias = p.c; }, "have no bias");
  ExpectRefused([](Problem& p) { p = WeightGradient(), p.gather = p.gather_b = kIndices; },
                "only one of A and B");
  ExpectRefused([](Problem& p) { p.gather_b = kIndices; }, "only with groups along K");
}

TEST(WhyUnsupported, SaysWhatNeedsWgmma) {
  constexpr Machine kB200 = {.shared_bytes = 232448, .has_tcgen05 = true};
  Problem biased = Dense(64, 32, 16);
  biased.bias = biased.c;
  for (const Problem& problem : {biased, Gated(), WeightGradient()}) {
    EXPECT_EQ(WhyUnsupported(problem, RankPlans(problem, kH100).front(), kH100), nullptr);
    for (const char* reason :
         {WhyUnsupported(problem, kTcgen05, kB200), WhyUnsupported(problem, {}, kH100)}) {
      EXPECT_STREQ(
          reason, "a bias, row weights, a gate and groups along K need the wgmma kernel, on sm_90");
    }
  }
}

TEST(Validate, IgnoresOperandsThatAreNotRead) {
  Problem problem = Dense(8, 8, 8);
  problem.alpha = 0;
  problem.a = problem.b = {};
  EXPECT_NO_THROW(Validate(problem));
}

TEST(WhyUnsupported, RefusesPlansThatCannotRun) {
  Problem problem = Dense(512, 512, 512);
  EXPECT_EQ(WhyUnsupported(problem, {256, 2}, kH100), nullptr);
  for (const Plan& plan : {Plan{100}, {256, 3}, {256, 0}, {256, 4, 2}, {208, 4}, {256, 1, 1, 0}}) {
    EXPECT_NE(WhyUnsupported(problem, plan, kH100), nullptr) << plan.ToString();
  }
  EXPECT_NE(WhyUnsupported(problem, {256}, {101376}), nullptr);
  problem.gather = kIndices;
  EXPECT_NE(WhyUnsupported(problem, {256, 1, 2}, kH100), nullptr);
  EXPECT_NE(WhyUnsupported(problem, {}, kH100), nullptr);
}

TEST(WhyUnsupported, RefusesSmallPlansThatCannotRun) {
  constexpr Plan kGood = {.width = 24, .splits = 6, .height = 72, .small = true, .cluster_k = 2};
  Problem problem = Dense(512, 512, 512);
  EXPECT_EQ(WhyUnsupported(problem, kGood, kH100), nullptr);
  for (const auto& [field, value] : {std::pair{&Plan::width, 136U},
                                     {&Plan::width, 20},
                                     {&Plan::height, 0},
                                     {&Plan::cluster_k, 3},
                                     {&Plan::cluster_k, 4},
                                     {&Plan::cluster_k, 16},
                                     {&Plan::splits, 0},
                                     {&Plan::splits, 258}}) {
    Plan plan = kGood;
    plan.*field = value;
    EXPECT_NE(WhyUnsupported(problem, plan, kH100), nullptr) << plan.ToString();
  }
  EXPECT_NE(WhyUnsupported(Dense(8, 24 << 16, 8), kGood, kH100), nullptr);
  EXPECT_NE(WhyUnsupported(Dense(72 << 16, 8, 8), kGood, kH100), nullptr);
  problem.scatter = kIndices;
  EXPECT_NE(WhyUnsupported(problem, kGood, kH100), nullptr);
}

void ExpectFits(const small::Layout& layout, const Plan& plan) {
  EXPECT_LE((layout.shared_bytes + 1024) * layout.resident, kH100.shared_bytes + 1024);
  EXPECT_LE(32 * (layout.producer_warps + layout.consumer_warps) * layout.resident,
            small::MostThreads(layout.width));
  EXPECT_GE(layout.k_blocks / plan.splits, layout.k_groups);
  EXPECT_GE(layout.stages, layout.tma_warps);
  EXPECT_EQ(layout.copy_warps > 0, layout.operands[0].batches + layout.operands[1].batches > 0);
  if (!layout.refills) return;
  // A warp holds one stage while it waits for its next.
  EXPECT_GE(layout.stages, 2 * layout.k_groups);
  EXPECT_EQ(layout.stages % layout.k_groups + layout.stages % layout.tma_warps, 0U);
}

TEST(RankPlans, EveryPlanFitsAndCoversTheProblem) {
  std::mt19937 engine(1);
  const auto size = [&] { return 1 + engine() % (1 << (engine() % 16)); };
  for (int trial = 0; trial < 400; ++trial) {
    const int64_t unit = trial % 2 == 0 ? 1 : 8;
    Problem problem = Dense(size(), unit * size(), unit * size());
    problem.element = static_cast<Element>(trial % 3);
    problem.beta = trial % 5 == 0;
    if (trial % 3 < 2 && trial % 7 < 3) problem.b = {problem.b.base, problem.n, false};
    const std::vector<Plan> plans = RankPlans(problem, kH100);
    ASSERT_FALSE(plans.empty());
    EXPECT_EQ(ChoosePlan(problem, kH100).ToString(), plans.front().ToString());
    for (const Plan& plan : plans) {
      ASSERT_EQ(WhyUnsupported(problem, plan, kH100), nullptr) << plan.ToString();
      if (plan.small) {
        ExpectFits(small::Layout(problem, plan, kH100), plan);
        ASSERT_FALSE(HasFailure()) << plan.ToString();
        continue;
      }
      const SharedLayout shared = MakeSharedLayout(problem, plan, kH100);
      ASSERT_GE(shared.stages, plan.height > kTileRows ? 3U : 4U);
      ASSERT_LE(kSharedAlignment + shared.control_offset + kControlBytes, kH100.shared_bytes);
      const Schedule schedule = MakeSchedule(problem, plan, kH100);
      const int64_t split_patches =
          (schedule.units - schedule.whole_patches) / schedule.splits.value;
      ASSERT_EQ(schedule.whole_patches + split_patches,
                CeilDiv(problem.m, plan.height * plan.cluster_m) *
                    CeilDiv(problem.n, plan.width * plan.cluster_n));
      // No part of a split is empty.
      ASSERT_LT((schedule.splits.value - 1) * schedule.split_k_blocks, schedule.k_blocks);
    }
  }
}

TEST(Divisor, IsExactOverItsWholeRange) {
  for (uint32_t value = 1; value <= 64; ++value) {
    const uint32_t largest = (1U << 31) / value;
    for (uint32_t near = 0; near < 200; ++near) {
      ASSERT_EQ(Divisor::Of(value).Into(near), near / value);
      ASSERT_EQ(Divisor::Of(value).Into(largest - near), (largest - near) / value);
    }
  }
}

TEST(ChoosePlan, GivesSmallAndThinProblemsToTheSmallKernel) {
  for (const Problem& problem :
       {Dense(1, 1, 1), Dense(200, 304, 400), Dense(3, 5000, 3008), Dense(7000, 24, 2048)})
    EXPECT_TRUE(ChoosePlan(problem, kH100).small) << problem.m;
  EXPECT_TRUE(ChoosePlan(Dense(3, 8000, 3008), kH100).swapped);
  EXPECT_FALSE(ChoosePlan(Dense(4000, 4000, 4096), kH100).small);
}

TEST(RankPlans, FillsTheMachine) {
  EXPECT_GE(RankPlans(Dense(8192, 8192, 8192), kH100).front().width, 192U);
  EXPECT_GT(RankPlans(Dense(128, 512, 65536), kH100).front().splits, 4U);
  EXPECT_TRUE(RankPlans(Dense(8191, 8191, 8191), kH100).front().overlap);
}

}  // namespace
}  // namespace tenon::gemm
