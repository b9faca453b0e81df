// One tenon_gemm under many threads, streams and graphs.
#include <thread>

#include "intrinsics/host/driver.h"
#include "tests/unit/gemm/library.h"

namespace tenon::gemm {
namespace {

#define DRIVER(name, ...) host::CheckDriver(TENON_DRIVER_FUNCTION(name)(__VA_ARGS__), #name)

// Odd pitches take copies of the operands, and a long K takes partial sums and counters.
TEST_P(Library, ThreadsShareItOnTheirOwnStreamsAndOnOne) {
  const int rounds = GetParam() ? 200 : 1, k = GetParam() ? 8191 : 259;
  std::vector<Product> products;
  std::vector<tenon_stream> streams(4);
  for (size_t i = 0; i < streams.size(); ++i) {
    products.push_back(MakeProduct(130 + 10 * i, 65, k));
    if (i >= 2) host::Check(tenon_stream_create(device_.get(), &streams[i]));
  }
  const auto work = [&](size_t i) {
    for (int round = 0; round < rounds; ++round) {
      ASSERT_EQ(Run(products[i].desc, nullptr, streams[i]), "ok");
      if (round % 20 == 0) ASSERT_EQ(Read(products[i].c), products[i].expected);
    }
    host::Check(tenon_stream_destroy(device_.get(), streams[i]));
  };
  std::vector<std::jthread> threads;
  threads.reserve(streams.size());
  for (size_t i = 0; i < streams.size(); ++i) threads.emplace_back(work, i);
}

TEST_P(Library, AReplayAfterLargerCallsWritesOnlyItsOwnMemory) {
  if (!GetParam()) GTEST_SKIP() << "the simulator has no graphs; see workspace_test.cc";
  const Product small = MakeProduct(300, 65, 4095), large = MakeProduct(900, 129, 8191);
  tenon_stream handle = nullptr;
  host::Check(tenon_stream_create(device_.get(), &handle));
  auto* const stream = static_cast<CUstream>(handle);
  CUcontext context = nullptr;
  DRIVER(cuStreamGetCtx, stream, &context);
  const host::ContextScope scope(context);

  // These first calls also load the kernels, and the second outgrows the first's workspace.
  CUgraph graph = nullptr;
  DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  ASSERT_EQ(Run(small.desc, nullptr, stream), "ok");
  ASSERT_EQ(Run(large.desc, nullptr, stream), "ok");
  DRIVER(cuStreamEndCapture, stream, &graph);
  CUgraphExec executable = nullptr;
  DRIVER(cuGraphInstantiate, &executable, graph, 0);
  DRIVER(cuGraphDestroy, graph);

  const Product larger = MakeProduct(2000, 65, 8191);
  for (const Product* product : {&small, &larger})
    ASSERT_EQ(Run(product->desc, nullptr, stream), "ok");
  // These take the place of whatever has been freed.
  const std::vector<char> pattern(2 << 20, 'x');
  std::vector<Array<char>> bystanders;
  bystanders.reserve(32);
  for (int i = 0; i < 32; ++i) bystanders.push_back(Upload(pattern));
  for (int replay = 0; replay < 3; ++replay) {
    host::Check(tenon_memory_fill(device_.get(), small.c.get(), 0, 2 * small.c.count, stream));
    DRIVER(cuGraphLaunch, executable, stream);
    EXPECT_EQ(Read(small.c), small.expected);
    EXPECT_EQ(Read(large.c), large.expected);
  }
  for (const Array<char>& bystander : bystanders) EXPECT_TRUE(bystander.Read() == pattern);
  DRIVER(cuGraphExecDestroy, executable);
  host::Check(tenon_stream_destroy(device_.get(), stream));
}

}  // namespace
}  // namespace tenon::gemm
