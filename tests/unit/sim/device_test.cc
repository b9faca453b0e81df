// The simulator as a device: scheduling, arguments, the record of calls, and bad input.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <random>
#include <set>
#include <thread>

#include "tests/unit/sim/simulator.h"

namespace tenon::sim {
namespace {

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

std::vector<uint32_t> Order(uint64_t seed) {
  Simulator simulator("kernels", {.multiprocessors = 1});
  auto* trace = simulator.Allocate<uint32_t>(1 + 50 * 40);
  EXPECT_EQ(simulator.Run("record_order", seed, {.grid = {50}, .block = {40}}, trace), "");
  return {trace + 1, trace + 1 + trace[0]};
}

TEST(Schedule, ASeedChoosesAnOrderOfAllThreadsAndReplaysIt) {
  std::set<uint32_t> first_blocks, first_threads;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const std::vector<uint32_t> order = Order(seed);
    EXPECT_EQ(order, Order(seed));
    ASSERT_EQ(order.size(), 2000);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), 2000);
    first_blocks.insert(order[0] / 40);
    first_threads.insert(order[0] % 40);
  }
  EXPECT_GT(first_blocks.size(), 8);
  EXPECT_GT(first_threads.size(), 8);
}

TEST(Schedule, HostThreadsSimulateSideBySide) {
  std::vector<uint32_t> theirs;
  std::thread other([&] { theirs = Order(7); });
  const std::vector<uint32_t> mine = Order(7);
  other.join();
  EXPECT_EQ(mine, theirs);
}

TEST(Schedule, SpinsOnGlobalMemoryMakeProgress) {
  Simulator simulator("kernels");
  for (const uint32_t sleeps : {0, 1}) {
    auto* baton = simulator.Allocate<uint32_t>(1);
    EXPECT_EQ(simulator.Run("relay", 1, {.grid = {6}, .block = {1}}, baton, sleeps), "");
    EXPECT_EQ(*baton, 6);
  }
}

TEST(Schedule, ASpinThatNothingEndsIsADeadlock) {
  Simulator simulator("kernels", {.multiprocessors = 1});
  auto* baton = simulator.Allocate<uint32_t>(1);
  *baton = 3;
  const std::string report =
      simulator.Run("relay", 0, {.grid = {3}, .block = {1}, .shared_bytes = 200000}, baton, 1U);
  EXPECT_CONTAINS(report, "threads 0 to 0 spin in tenon_nanosleep");
  EXPECT_CONTAINS(report, "2 more blocks cannot start");
}

TEST(Schedule, TryWaitGivesUp) {
  Simulator simulator("kernels");
  auto* tries = simulator.Allocate<uint32_t>(1);
  EXPECT_EQ(simulator.Run("give_up", 0, {.grid = {1}, .block = {1}, .shared_bytes = 8}, tries), "");
  EXPECT_EQ(*tries, 100);
}

TEST(Schedule, BarriersDoNotWaitForThreadsThatHaveExited) {
  Simulator simulator("kernels");
  for (uint64_t seed = 0; seed < 16; ++seed) {
    auto* count = simulator.Allocate<uint32_t>(1);
    EXPECT_EQ(
        simulator.Run("leave_early", seed, {.grid = {4}, .block = {100}, .cluster = {2}}, count),
        "");
    EXPECT_EQ(*count, 4 * 34);
  }
}

TEST(Schedule, MemoryFollowsTheResidentBlocks) {
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "the sanitizer holds on to freed memory";
#endif
  Simulator simulator("kernels");
  const auto peak_after = [&](uint32_t blocks) {
    auto* count = simulator.Allocate<uint32_t>(1);
    EXPECT_EQ(simulator.Run("count_blocks", 0,
                            {.grid = {blocks}, .block = {64}, .shared_bytes = 100000}, count),
              "");
    EXPECT_EQ(*count, blocks);
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const long few = peak_after(64);
  // All resident at once, their shared memory alone would take 400 MB.
  EXPECT_LT(peak_after(4096) - few, 20 << 10);
}

TEST(Launch, PassesEveryKindOfArgument) {
  Simulator simulator("kernels");
  auto* sum = simulator.Allocate<double>(1);
  struct {
    uint64_t values[3];
  } triple = {{0, 0, 4}};
  tenon_tensor_map first = {}, second = {};
  first.opaque[15] = 16;
  second.opaque[0] = 1024;
  EXPECT_EQ(simulator.Run("add_arguments", 0, {.grid = {1}, .block = {70}}, sum, -1, 2.5F, triple,
                          8.25, first, uint64_t{32}, 64U, 128U, 256U, 512U, second),
            "");
  EXPECT_EQ(*sum, 2045.75);
}

TEST(Launch, RefusesAStructThatTheCpuMightPassInRegisters) {
  struct {
    float x, y;
  } pair = {};
  EXPECT_CONTAINS(Simulator("kernels").Run("record_order", 0, {.grid = {1}, .block = {1}}, pair),
                  "args[0] is a struct of 8 bytes");
}

TEST(Launch, NamesAFunctionThatTheTargetLacks) {
  Simulator simulator("kernels", {.target = "sm_80"});
  EXPECT_CONTAINS(simulator.Run("leave_early", 0, {.grid = {1}, .block = {32}},
                                simulator.Allocate<uint32_t>(1)),
                  "tenon_cluster_sync does not exist on sm_80");
}

TEST(Launch, NamesAFunctionThatHasNoModel) {
  Simulator simulator("kernels", {.target = "sm_100a"});
  EXPECT_CONTAINS(simulator.Run("call_unmodelled", 0, {.grid = {1}, .block = {32}},
                                simulator.Allocate<uint32_t>(2)),
                  "no model of tenon_ldmatrix_m16n16_x1_trans_b4x16_p64");
}

std::vector<std::string> TakeCalls(tenon_device* device) {
  std::vector<std::string> names;
  host::Check(tenon_sim_take_calls(
      device,
      [](const char* name, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      },
      &names));
  return names;
}

TEST(Device, RecordsCallsBetweenComposites) {
  Simulator simulator("kernels");
  EXPECT_EQ(
      simulator.Run("next_stage", 0, {.grid = {1}, .block = {1}}, simulator.Allocate<uint32_t>(1)),
      "");
  EXPECT_EQ(TakeCalls(simulator.device()),
            (std::vector<std::string>{"tenon_pipeline_full_barrier", "tenon_pipeline_stage"}));
  EXPECT_TRUE(TakeCalls(simulator.device()).empty());
}

TEST(Device, NamesTheCauseOfBadInput) {
  tenon_device* device = nullptr;
  const tenon_sim_options options = {.target = "sm_75"};
  EXPECT_EQ(tenon_sim_open(&options, &device), TENON_ERROR_INVALID_ARGUMENT);
  EXPECT_CONTAINS(tenon_last_error(), "sm_75; it must be one of sm_80");

  Simulator simulator("kernels");
  tenon_module* module = nullptr;
  EXPECT_EQ(tenon_module_load(simulator.device(), ".version 8.0", 12, &module),
            TENON_ERROR_INVALID_MODULE);
  EXPECT_CONTAINS(tenon_last_error(), "shared object");
  tenon_kernel* kernel = nullptr;
  EXPECT_EQ(tenon_module_get_kernel(simulator.module(), "abort", &kernel), TENON_ERROR_NOT_FOUND);
  EXPECT_EQ(tenon_memory_fill(simulator.device(), simulator.Allocate<char>(8), 0, 9, nullptr),
            TENON_ERROR_INVALID_ARGUMENT);
  EXPECT_CONTAINS(tenon_last_error(), "room for 8 bytes");
}

TEST(Tma, ClipsAndStridesEveryAxis) {
  Simulator simulator("kernels");
  auto* from = simulator.Allocate<uint32_t>(12 * 5 * 3);
  auto* to = simulator.Allocate<uint32_t>(8 * 3 * 2);
  for (uint32_t i = 0; i < 12 * 5 * 3; ++i) from[i] = i + 1;
  tenon_tensor_map_desc source = {TENON_ELEMENT_U32, 3, from, {12, 5, 3}, {48, 240}, {8, 5, 2}, 32};
  source.element_strides[1] = 2;
  const tenon_tensor_map_desc target = {TENON_ELEMENT_U32, 3,         to, {8, 3, 2},
                                        {32, 96},          {8, 3, 2}, 32};
  for (const auto& [x, y, z] : {std::array{0, 0, 0}, {-4, -1, -1}, {8, 2, 2}, {12, 0, 0}}) {
    ASSERT_EQ(simulator.Run("move_box", 0, {.grid = {1}, .block = {1}, .shared_bytes = 1024},
                            host::EncodeTensorMap(simulator.device(), source),
                            host::EncodeTensorMap(simulator.device(), target), x, y, z, 192U),
              "");
    for (int i = 0; i < 8 * 3 * 2; ++i) {
      const int u = x + i % 8, v = y + i / 8 % 3 * 2, w = z + i / 24;
      const bool inside = u >= 0 && u < 12 && v >= 0 && v < 5 && w >= 0 && w < 3;
      ASSERT_EQ(to[i], inside ? 1 + u + 12 * (v + 5 * w) : 0) << x << " " << i;
    }
  }
}

TEST(Wgmma, APipelinedGemmIsExactOnEverySeed) {
  constexpr uint32_t kSize = 256;
  Simulator simulator("kernels");
  auto* a = simulator.Allocate<uint16_t>(kSize * kSize);
  auto* b = simulator.Allocate<uint16_t>(kSize * kSize);
  // Sums of at most 256 ones are exact in bf16.
  const auto narrow = [](float value) -> uint16_t { return std::bit_cast<uint32_t>(value) >> 16; };
  const auto widen = [](uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); };
  std::mt19937 random(1);
  for (uint16_t* matrix : {a, b}) {
    std::generate_n(matrix, kSize * kSize, [&] { return narrow(random() % 3 - 1.0F); });
  }
  std::vector<uint16_t> expected(kSize * kSize);
  for (uint32_t i = 0; i < kSize * kSize; ++i) {
    float sum = 0;
    for (uint32_t k = 0; k < kSize; ++k) {
      sum += widen(a[i / kSize * kSize + k]) * widen(b[i % kSize * kSize + k]);
    }
    expected[i] = narrow(sum);
  }
  for (uint64_t seed = 0; seed < 8; ++seed) {
    auto* c = simulator.Allocate<uint16_t>(kSize * kSize);
    ASSERT_EQ(
        simulator.Run(
            "gemm", seed,
            {.grid = {2, 2}, .block = {288}, .cluster = {2}, .shared_bytes = (128 << 10) + 48},
            simulator.Map(a, kSize, kSize, 64), simulator.Map(b, kSize, kSize, 64),
            simulator.Map(c, kSize, kSize, 64), kSize),
        "");
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), c)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tenon::sim
