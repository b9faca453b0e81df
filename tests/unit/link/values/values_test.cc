// Linking must keep what a program means.
#include <complex>
#include <numeric>
#include <random>

#include "tests/unit/link/values/device.h"

namespace tenon::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAreArray;

constexpr tenon_launch_config kOneThread = {.grid = {1}, .block = {1}};

std::vector<int> Counting(size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class Atomics : public OnDevice {
 protected:
  static constexpr tenon_launch_config kContended = {.grid = {4}, .block = {32}};
  static constexpr size_t kThreads = 128;

  template <typename T>
  void CheckUpdates() {
    using Unsigned = std::make_unsigned_t<T>;
    std::mt19937_64 random(1);
    std::vector<T> values(kThreads);
    for (T& value : values) value = static_cast<T>(random());
    // Narrow atomics work on whole words, so the last two cells fill one up.
    std::vector<T> expected = {0, 0, -1, 0, 0, 0, 0, -1, 0, 0, 0, 0};
    const Array cells = Copy(expected), in = Copy(values), replaced = Zeros<T>(kThreads);
    Launch("update_" + std::to_string(8 * sizeof(T)), kContended, cells.get(), in.get(),
           replaced.get());
    for (const T value : values) {
      expected[0] = static_cast<Unsigned>(expected[0]) + static_cast<Unsigned>(value);
      expected[1] = static_cast<Unsigned>(expected[1]) - static_cast<Unsigned>(value);
      expected[2] &= value | 0x55;
      expected[3] |= value & 0x55;
      expected[4] ^= value;
      expected[5] = std::min(expected[5], value);
      expected[6] = std::max(expected[6], value);
      expected[7] = std::min<Unsigned>(expected[7], value);
      expected[8] = std::max<Unsigned>(expected[8], value);
    }
    expected[9] = cells.Read()[9];
    EXPECT_EQ(cells.Read(), expected);
    // The exchanges pass each value on exactly once.
    std::vector<T> passed = replaced.Read();
    passed.push_back(expected[9]);
    values.push_back(0);
    EXPECT_THAT(passed, UnorderedElementsAreArray(values));
  }

  template <typename T>
  void CheckSum(const std::string& kernel, T start, T step) {
    const Array sum = Copy<T>({start}), in = Copy(std::vector(kThreads, step));
    const Array before = Zeros<T>(kThreads);
    Launch(kernel, kContended, sum.get(), in.get(), before.get());
    std::vector<T> partial_sums(kThreads);
    for (size_t i = 0; i < kThreads; ++i) partial_sums[i] = start + step * i;
    EXPECT_THAT(sum.Read(), ElementsAre(start + step * kThreads));
    EXPECT_THAT(before.Read(), UnorderedElementsAreArray(partial_sums));
  }
};

TEST_F(Atomics, SpinLockProtectsACounter) {
  Load("atomics");
  const Array lock = Zeros<int>(1), total = Zeros<int>(1);
  // The simulator finds a missing order in any round.
  const int rounds = host::GetInfo(device).is_simulator ? 2 : 100;
  Launch("locked", {.grid = {132}, .block = {1}}, lock.get(), total.get(), rounds);
  EXPECT_THAT(total.Read(), ElementsAre(132 * rounds));
}

TEST_F(Atomics, LastBlockSeesEveryPart) {
  Load("atomics");
  constexpr int kRounds = 20;
  const Array arrived = Zeros<int>(1), parts = Zeros<int>(1024), sums = Zeros<int>(kRounds);
  std::vector<int> expected;
  for (int round = 0; round < kRounds; ++round) {
    Launch("last_block_adds_up", {.grid = {1024}, .block = {1}}, arrived.get(), parts.get(),
           sums.get(), round);
    expected.push_back(1024 * (round + 1));
  }
  EXPECT_EQ(sums.Read(), expected);
}

TEST_F(Atomics, EachOperationOnEachWidth) {
  Load("atomics");
  CheckUpdates<int8_t>();
  CheckUpdates<int16_t>();
  CheckUpdates<int32_t>();
  CheckUpdates<int64_t>();
}

TEST_F(Atomics, NoUpdateOfAnotherBlocksMemoryIsLost) {
  Load("atomics");
  std::mt19937_64 random(1);
  std::vector<int64_t> values(kThreads), expected = {0, -1, 0, 0, 0, -1, 0};
  for (int64_t& value : values) {
    value = static_cast<int64_t>(random());
    expected[2] ^= value;
    expected[3] = std::min(expected[3], value);
    expected[4] = std::max(expected[4], value);
    expected[5] = static_cast<int64_t>(std::min<uint64_t>(expected[5], value));
    expected[6] = static_cast<int64_t>(std::max<uint64_t>(expected[6], value));
  }
  const Array cells = Copy<int64_t>({-1, 0, 0, 0, 0, -1, 0}), in = Copy(values);
  // The simulator's atomics are right, and it warns of those that a GPU's would not be.
  ::testing::internal::CaptureStderr();
  Launch("update_peer", {.grid = {4}, .block = {32}, .cluster = {4}, .shared_bytes = 128},
         cells.get(), in.get());
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(cells.Read(), expected);
}

TEST_F(Atomics, SumsOfFloatsKeepSubnormals) {
  Load("atomics");
  constexpr float kTiny = std::numeric_limits<float>::denorm_min();
  CheckSum("add_float", 1.0F, 0.5F);
  CheckSum("add_float", 0.0F, kTiny);
  CheckSum("add_float", kTiny, 0.0F);
  CheckSum("add_double", 0.0, std::numeric_limits<double>::denorm_min());
}

using Restrict = OnDevice;

TEST_F(Restrict, ReadAfterABarrierSeesAnotherThreadsWrite) {
  Load("restrict");
  std::vector<int> expected = Counting(128);
  for (int& word : expected) word ^= 32;
  for (const char* kernel : {"swap_in_kernel", "swap_in_helper", "swap_by_clangs_barrier"}) {
    const Array words = Copy(Counting(128)), out = Zeros<int>(128);
    Launch(kernel, {.grid = {1}, .block = {128}}, words.get(), out.get());
    EXPECT_EQ(out.Read(), expected) << kernel;
  }
}

TEST_F(Restrict, ReadStaysInALoopWithBarriers) {
  Load("restrict");
  const Array words = Copy(Counting(129));
  Launch("shift", {.grid = {1}, .block = {128}}, words.get(), 5);
  std::vector<int> expected = Counting(129);
  for (int& word : expected) word = std::min(word + 5, 128);
  EXPECT_EQ(words.Read(), expected);
}

TEST_F(Restrict, ReadAfterTheGridWaitSeesTheEarlierGridsWrite) {
  Load("restrict");
  const Array words = Zeros<int>(32), out = Zeros<int>(32);
  for (int value = 1; value <= 5; ++value) {
    Launch("write_late", {.grid = {1}, .block = {32}}, words.get(), value);
    Launch("read_after_wait",
           {.grid = {1}, .block = {32}, .shared_bytes = 32, .flags = TENON_LAUNCH_PROGRAMMATIC},
           words.get(), out.get());
    EXPECT_THAT(out.Read(), Each(2 * value));
  }
}

using SeveralInputs = OnDevice;

TEST_F(SeveralInputs, EachKeepsItsFlushToZeroMode) {
  constexpr float kTiny = std::numeric_limits<float>::denorm_min();
  for (const char* program : {"modes", "modes_reversed"}) {
    Load(program);
    const Array out = Zeros<float>(3);
    Launch("flushing", kOneThread, out.get(), kTiny);
    EXPECT_THAT(out.Read(), ElementsAre(0, 0, 2 * kTiny)) << program;
    Launch("exact", kOneThread, out.get(), kTiny);
    EXPECT_THAT(out.Read(), ElementsAre(-1, 3 * kTiny, 2 * kTiny)) << program;
  }
}

TEST_F(SeveralInputs, OverridingAWeakAliasLeavesWhatItNamed) {
  Load("symbols");
  const Array out = Zeros<int>(5);
  Launch("aliases", kOneThread, out.get());
  EXPECT_THAT(out.Read(), ElementsAre(11, 110, 11, 1, 2));
}

using Variables = OnDevice;

TEST_F(Variables, ConstructorOfConstantsRunsAtLinkTime) {
  Load("symbols");
  const Array out = Zeros<int>(1);
  Launch("constructor", kOneThread, out.get());
  EXPECT_THAT(out.Read(), ElementsAre(42));
}

TEST_F(Variables, OddTypesHaveTheirInitialValues) {
  Load("variables");
  const Array out = Zeros<uint8_t>(20);
  Launch("initial_values", kOneThread, out.get());
  EXPECT_THAT(out.Read(),
              ElementsAre(1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 5, 6, 0, 7, 0x85, 0, 0x3C));
}

TEST_F(Variables, SharedZerosAreZeroInEveryLaunch) {
  Load("variables");
  const Array out = Zeros<int>(64);
  for (int launch = 0; launch < 200; ++launch) {
    Launch("count_from_zero", {.grid = {1}, .block = {64}}, out.get());
  }
  EXPECT_THAT(out.Read(), Each(32));
}

TEST_F(Variables, NamesThatPtxCannotSpell) {
  Load("variables");
  const Array out = Zeros<int>(2);
  Launch("odd_names", {.grid = {1}, .block = {2}, .shared_bytes = 8}, out.get());
  EXPECT_THAT(out.Read(), ElementsAre(200, 100));
}

using Instructions = OnDevice;

TEST_F(Instructions, LargeLoadHappensBeforeALaterStore) {
  Load("legalize");
  for (const auto& [kernel, count] : {std::pair{"copy_vector", 32}, {"copy_array", 2000}}) {
    const Array words = Copy(Counting(count)), out = Zeros<int>(count);
    Launch(kernel, kOneThread, words.get(), out.get());
    EXPECT_EQ(out.Read(), Counting(count)) << kernel;
  }
}

TEST_F(Instructions, MoveBetweenAddressSpaces) {
  Load("legalize");
  const Array in = Copy(Counting(16)), out = Zeros<int>(16);
  Launch("move_through_shared", kOneThread, in.get(), out.get(), uint64_t{64});
  EXPECT_EQ(out.Read(), Counting(16));
}

TEST_F(Instructions, FloatToOneBit) {
  Load("legalize");
  const Array out = Zeros<int>(1);
  for (const float x : {0.0F, 0.5F, 1.0F}) {
    Launch("float_to_bit", kOneThread, out.get(), x);
    EXPECT_THAT(out.Read(), ElementsAre(static_cast<int>(x)));
  }
}

// Each is just past halfway between two bfloats, and exactly halfway once it is a float.
TEST_F(Instructions, IntegerToBfloatRoundsOnce) {
  Load("legalize");
  const Array out = Zeros<uint16_t>(2);
  Launch("integers_to_bfloat", kOneThread, out.get(), (1 << 30) + (1 << 22) + 1,
         -((int64_t{1} << 62) + (int64_t{1} << 54) + 1));
  EXPECT_THAT(out.Read(), ElementsAre(0x4E81, 0xDE81));
}

using CLibrary = OnDevice;

TEST_F(CLibrary, Printf) {
  Load("c_library");
  ::testing::internal::CaptureStdout();
  Launch("print", kOneThread, -3, 0.25F);
  const tenon_status status = tenon_device_synchronize(device);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "-3 0.25 text x 1099511627776\n");
  EXPECT_EQ(status, TENON_OK);
}

TEST_F(CLibrary, Abs) {
  Load("c_library");
  const Array out = Zeros<int64_t>(2);
  Launch("magnitudes", kOneThread, out.get(), -5);
  EXPECT_THAT(out.Read(), ElementsAre(5, int64_t{5} << 32));
}

TEST_F(CLibrary, UndefinedWeakSymbolsAreNull) {
  Load("c_library");
  const Array out = Zeros<int>(2);
  Launch("undefined_weak", kOneThread, out.get());
  EXPECT_THAT(out.Read(), ElementsAre(7, 8));
}

TEST_F(CLibrary, ComplexArithmetic) {
  Load("c_library");
  using Double = std::complex<double>;
  const Array z = Copy<Double>({{3, 4}, {1, -1}, 0, 0, 0, 0});
  Launch("complex_double", kOneThread, z.get());
  EXPECT_EQ(z.Read(), (std::vector<Double>{{3, 4}, {1, -1}, {7, 1}, {-0.5, 3.5}, {3, -4}, 5}));

  using Float = std::complex<float>;
  const auto compute = [&](Float a, Float b) {
    const Array both = Copy<Float>({a, b, 0, 0});
    Launch("complex_float", kOneThread, both.get());
    return std::pair(both.Read()[2], both.Read()[3]);
  };
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kHuge = 0x1p127F;
  EXPECT_EQ(compute({kHuge, kHuge}, {kHuge, kHuge}).second, Float(1, 0));
  EXPECT_EQ(compute({1, 1}, 0).second, Float(kInfinity, kInfinity));
  EXPECT_EQ(compute({1, 1}, {kInfinity, kInfinity}).second, Float(0, 0));
  EXPECT_EQ(compute({kInfinity, kInfinity}, {0, 1}).first, Float(-kInfinity, kInfinity));
}

}  // namespace
}  // namespace tenon::testing
