// Who gets the library's memory and when it is freed, on a device that has streams and graphs.
#include "intrinsics/gemm/workspace.h"

#include <set>

#include "tests/unit/host/fake_device.h"

namespace tenon::gemm {
namespace {

struct GraphDevice : host::FakeDevice {
  void* Allocate(size_t) override {
    return *live.insert(reinterpret_cast<void*>(++allocations << 32)).first;
  }
  void Free(void* pointer) override { EXPECT_EQ(live.erase(pointer), 1); }
  void Fill(void* pointer, uint8_t, size_t, tenon_stream) override { cleared.insert(pointer); }
  uint64_t StreamId(tenon_stream stream) override { return reinterpret_cast<uintptr_t>(stream); }
  bool IsCapturing(tenon_stream) override { return capture != 0; }
  uint64_t CaptureId(tenon_stream) override { return capture; }
  void HoldForGraph(tenon_stream, const std::shared_ptr<void>& object) override {
    graph.push_back(object);
  }

  uint64_t allocations = 0, capture = 0;
  std::set<void*> live, cleared;
  std::vector<std::shared_ptr<void>> graph;
};

class Pool : public ::testing::Test {
 protected:
  static Queue On(uintptr_t stream) { return {reinterpret_cast<tenon_stream>(stream)}; }
  void* Scratch(uintptr_t stream, size_t bytes) {
    return Workspace(&device_, *pool_, On(stream)).Scratch(bytes);
  }
  void TearDown() override {
    pool_.reset();
    EXPECT_TRUE(device_.live.empty());
  }

  GraphDevice device_;
  std::unique_ptr<MemoryPool> pool_ = std::make_unique<MemoryPool>(&device_);
};

TEST_F(Pool, AGraphKeepsItsMemoryThroughLargerCallsUntilItGoes) {
  void* before = Scratch(1, 1 << 20);
  device_.capture = 1;
  void* captured = Scratch(1, 1 << 20);
  EXPECT_NE(captured, before);
  EXPECT_EQ(Scratch(1, 1000), captured);
  void* larger = Scratch(1, 8 << 20);
  device_.capture = 2;
  EXPECT_NE(Scratch(1, 8 << 20), larger);
  device_.capture = 0;
  Scratch(1, 100 << 20);
  EXPECT_FALSE(device_.live.contains(before));
  EXPECT_THAT(device_.live, ::testing::IsSupersetOf({captured, larger}));
  device_.graph.clear();
  void* last = Scratch(1, 200 << 20);
  EXPECT_EQ(device_.live, std::set{last});
}

TEST_F(Pool, StreamsShareNothingAndOnlyTheLatestAreKept) {
  void* busy = Scratch(1, 100);
  for (uintptr_t stream = 2; stream < 300; ++stream) {
    EXPECT_NE(Scratch(stream, 100), busy);
    EXPECT_EQ(Scratch(1, 100), busy);
  }
  EXPECT_EQ(device_.live.size(), MemoryPool::kMostStreams);
}

TEST_F(Pool, CountersAreClearedOnceAndAgainAfterAFailure) {
  const auto counters = [&] { return Workspace(&device_, *pool_, On(1)).Counters(8); };
  void* first = counters();
  EXPECT_EQ(device_.cleared, std::set{first});
  EXPECT_EQ(counters(), first);
  const auto fail = [&] {
    Workspace workspace(&device_, *pool_, On(1));
    workspace.Counters(8);
    throw std::runtime_error("stopped");
  };
  EXPECT_THROW(fail(), std::runtime_error);
  void* second = counters();
  EXPECT_NE(second, first);
  EXPECT_TRUE(device_.cleared.contains(second));
}

}  // namespace
}  // namespace tenon::gemm
