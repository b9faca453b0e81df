#include "tenon/launch_control.h"

#include <atomic>
#include <cstring>
#include <set>
#include <thread>
#include <utility>

#include "tests/unit/host/fake_device.h"

namespace tenon::host {
namespace {

// A stream's handle is its id, and the test plays the graphs.
struct GraphDevice : FakeDevice {
  ~GraphDevice() override { launch_control.reset(); }

  void* Allocate(size_t bytes) override { return std::malloc(bytes); }
  void Free(void* pointer) override { std::free(pointer); }
  void Fill(void* to, uint8_t value, size_t bytes, tenon_stream) override {
    std::memset(to, value, bytes);
    ++fills;
  }
  uint64_t StreamId(tenon_stream stream) override {
    Require(capture == 0, "the driver refuses this during a capture");
    return reinterpret_cast<uintptr_t>(stream);
  }
  bool IsCapturing(tenon_stream) override { return capture != 0; }
  uint64_t CaptureId(tenon_stream) override { return capture; }
  void HoldForGraph(tenon_stream, const std::shared_ptr<void>& object) override {
    graph.push_back(object);
  }

  uint64_t capture = 0;
  std::atomic<int> fills = 0;
  std::vector<std::shared_ptr<void>> graph;
};

// Each launch finds zeros, and leaves something else.
std::set<void*> Take(tenon_device& device, uintptr_t stream, int count) {
  std::set<void*> states;
  for (int i = 0; i < count; ++i) {
    void* state = ClcState(&device, reinterpret_cast<tenon_stream>(stream));
    EXPECT_EQ(std::exchange(*static_cast<uint64_t*>(state), 7), 0);
    states.insert(state);
  }
  return states;
}

TEST(LaunchControl, StreamsShareNoStateAndReuseTheirOwn) {
  GraphDevice device;
  std::vector<std::set<void*>> by_stream(100);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (size_t first = 0; first < 4; ++first) {
      threads.emplace_back([&, first] {
        for (size_t i = first; i < 100; i += 4) by_stream[i] = Take(device, i, 1000);
      });
    }
  }
  std::set<void*> all;
  for (std::set<void*>& states : by_stream) all.merge(states);
  EXPECT_EQ(all.size(), 100 * 512);
  EXPECT_EQ(device.fills, 100 * 4);
}

TEST(LaunchControl, EachThreadsDefaultStreamHasItsOwnStates) {
  GraphDevice device;
  std::set<void*> all = Take(device, 0, 600);
  const size_t own = all.size();
  std::jthread([&] { all.merge(Take(device, 0, 600)); }).join();
  EXPECT_EQ(all.size(), 2 * own);
}

TEST(LaunchControl, AGraphClearsItsStatesAndKeepsThemUntilItIsDestroyed) {
  GraphDevice device;
  std::set<void*> all = Take(device, 1, 256);
  device.capture = 1;
  const std::set<void*> first = Take(device, 1, 512);
  auto first_graph = std::exchange(device.graph, {});
  all.insert(first.begin(), first.end());
  // Each of these graphs has a fill of its own, although one batch would hold both.
  for (device.capture = 2; device.capture < 4; ++device.capture) all.merge(Take(device, 1, 10));
  EXPECT_EQ(all.size(), 256 + 512 + 20);
  EXPECT_EQ(device.fills, 1 + 2 + 2);
  first_graph.clear();
  EXPECT_EQ(Take(device, 2, 512), first);
}

struct WorkGrid : testing::Test {
  struct Kernel : FakeKernel {
    tenon_occupancy Occupancy(const tenon_launch_config&) override { return {1, resident}; }
    uint32_t resident = 66;
  };

  WorkGrid() { kernel.device = &device; }
  std::vector<uint32_t> Grid(uint32_t pieces, tenon_dim3 cluster = {}, uint32_t flags = 0) {
    tenon_launch_config config = {.block = {128}, .cluster = cluster, .flags = flags};
    SetWorkGrid(&kernel, pieces, config);
    const tenon_dim3 grid = ValidateLaunch(kernel, config).grid;
    return {grid.x, grid.y, grid.z};
  }

  FakeDevice device;
  Kernel kernel;
};

using testing::ElementsAre;

TEST_F(WorkGrid, HopperLaunchesWhatIsResident) {
  EXPECT_THAT(Grid(0), ElementsAre(0, 1, 1));
  EXPECT_THAT(Grid(65), ElementsAre(65, 1, 1));
  EXPECT_THAT(Grid(5000, {2, 3, 2}), ElementsAre(132, 3, 2));
  kernel.cluster = {4, 1, 2};
  EXPECT_THAT(Grid(5), ElementsAre(20, 1, 2));
}

TEST_F(WorkGrid, BlackwellLaunchesEveryPieceThatAGridCanHold) {
  device.info.sm = 100;
  EXPECT_THAT(Grid(5000, {2}), ElementsAre(10000, 1, 1));
  EXPECT_THAT(Grid(INT32_MAX), ElementsAre((1 << 28) - 1, 1, 1));
  EXPECT_THAT(Grid(INT32_MAX, {16}), ElementsAre(INT32_MAX - 15, 1, 1));
}

TEST_F(WorkGrid, ACooperativeLaunchIsResidentOnBlackwellToo) {
  device.info.sm = 100;
  EXPECT_THAT(Grid(5000, {2}, TENON_LAUNCH_COOPERATIVE), ElementsAre(132, 1, 1));
}

TEST_F(WorkGrid, RefusesWhatCannotRun) {
  tenon_launch_config config = {.block = {128}};
  void* state = &config;
  EXPECT_INVALID(tenon_work_set_grid(&kernel, 1U << 31, &config), "pieces is 2147483648");
  EXPECT_INVALID(tenon_work_set_grid(nullptr, 1, &config), "kernel is null");
  EXPECT_INVALID(tenon_work_set_grid(&kernel, 1, nullptr), "config is null");
  kernel.resident = 0;
  EXPECT_INVALID(tenon_work_set_grid(&kernel, 1, &config), "no cluster of");
  EXPECT_INVALID(tenon_clc_get_state(&device, nullptr, nullptr), "state is null");
  EXPECT_ERROR(tenon_clc_get_state(&device, nullptr, &state), TENON_ERROR_OUT_OF_MEMORY, "memory");
  EXPECT_EQ(state, nullptr);
}

}  // namespace
}  // namespace tenon::host
