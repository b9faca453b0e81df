// The GPU back end against the real driver. Without a GPU, only the refusal is tested.
#include <random>
#include <thread>

#include "intrinsics/host/driver.h"
#include "tests/unit/host/fake_device.h"

#define DRIVER(name, ...) ASSERT_EQ(TENON_DRIVER_FUNCTION(name)(__VA_ARGS__), CUDA_SUCCESS)

namespace tenon::host {
namespace {

constexpr std::string_view kPtx = R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry add(.param .u64 sum, .param .u32 amount) {
  .reg .u64 address;
  .reg .u32 value;
  ld.param.u64 address, [sum];
  ld.param.u32 value, [amount];
  red.add.u32 [address], value;
  ret;
}
.visible .entry pairs() .reqnctapercluster 2 { ret; }
)";

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  Driver().cuCtxGetCurrent(&context);
  return context;
}

TEST(NoGpu, IsAStatusAndAMessage) {
  tenon_device* device = nullptr;
  EXPECT_ERROR(tenon_device_open(tenon_device_count(), &device), TENON_ERROR_NO_DEVICE, "driver");
}

class Gpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (tenon_device_count() == 0) GTEST_SKIP() << "there is no GPU";
    static tenon_device* const shared = OpenDevice(0).release();
    device = shared;
    if (GetInfo(device).sm < 90) GTEST_SKIP() << "the GPU has no clusters";
    module = LoadModule(device, kPtx);
    add = GetKernel(module.get(), "add");
    sum = Allocate<uint32_t>(device, 1);
    Check(tenon_memory_fill(device, sum.get(), 0, 4, nullptr));
  }

  uint32_t Sum(tenon_stream stream = nullptr) const {
    uint32_t value = 0;
    Check(tenon_memory_copy(device, &value, sum.get(), 4, stream));
    return value;
  }

  tenon_device* device = nullptr;
  Module module;
  tenon_kernel* add = nullptr;
  Memory<uint32_t> sum;
};

TEST_F(Gpu, LaunchesFromManyThreadsAndLeavesNoContextCurrent) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) Launch(add, {.grid = {2}, .block = {5}}, sum.get(), 3u);
      EXPECT_EQ(CurrentContext(), nullptr);
    });
  }
  threads.clear();
  EXPECT_EQ(Sum(), 4 * 100 * 10 * 3);
}

TEST_F(Gpu, NeedsNoOptInForTheLargestLaunch) {
  const tenon_launch_config config = {
      .grid = {16}, .block = {1}, .cluster = {16}, .shared_bytes = GetInfo(device).shared_bytes};
  Launch(add, config, sum.get(), 1u);
  for (const uint32_t flags : {TENON_LAUNCH_PROGRAMMATIC, TENON_LAUNCH_COOPERATIVE}) {
    Launch(add, {.grid = {2}, .block = {1}, .flags = flags}, sum.get(), 100u);
  }
  EXPECT_EQ(Sum(), 416);
  const tenon_occupancy occupancy = GetOccupancy(add, config);
  EXPECT_EQ(occupancy.blocks_per_multiprocessor, 1);
  EXPECT_GT(occupancy.clusters, 0);
  EXPECT_LE(occupancy.clusters, GetInfo(device).multiprocessors / 16);
}

TEST_F(Gpu, ChecksALaunchAgainstTheKernel) {
  const tenon_launch_config config = {.grid = {3}, .block = {1}};
  const uint32_t zero = 0;
  const tenon_arg args[] = {Arg(device), Arg(device)};
  const tenon_arg extra[] = {Arg(device), Arg(zero), Arg(zero)};
  // Before a right launch, and after one.
  for (int round = 0; round < 2; ++round) {
    EXPECT_INVALID(tenon_launch(add, &config, nullptr, 0), "arg_count is 0; add takes 2");
    EXPECT_INVALID(tenon_launch(add, &config, args, 1), "arg_count is 1; add takes 2");
    EXPECT_INVALID(tenon_launch(add, &config, extra, 3), "arg_count is 3; add takes 2");
    EXPECT_INVALID(tenon_launch(add, &config, args, 2), "args[1].size is 8; add takes 4 bytes");
    Launch(add, config, sum.get(), zero);
  }
  tenon_kernel* pairs = GetKernel(module.get(), "pairs");
  EXPECT_INVALID(tenon_launch(pairs, &config, nullptr, 0), "multiple of the cluster, 2x1x1");
  Launch(pairs, {.grid = {4}, .block = {1}});
  EXPECT_EQ(Sum(), 0);
}

TEST_F(Gpu, TakesPtxAsEditorsSaveItAndReportsItsErrors) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : kPtx) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  Launch(GetKernel(LoadModule(device, windows).get(), "add"), {.grid = {1}, .block = {1}},
         sum.get(), 9u);
  EXPECT_EQ(Sum(), 9);
  const std::string broken = std::string(kPtx) + ".entry bad() { frobnicate; }";
  tenon_module* loaded = nullptr;
  EXPECT_ERROR(tenon_module_load(device, broken.data(), broken.size(), &loaded),
               TENON_ERROR_INVALID_MODULE, "line 13");
}

TEST_F(Gpu, WorksInTheCallersContextStreamAndMemory) {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr memory = 0;
  DRIVER(cuCtxCreate, &context, nullptr, 0, 0);
  DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  DRIVER(cuMemAlloc, &memory, 4);
  DRIVER(cuMemsetD32Async, memory, 40, 1, stream);
  {
    const Device borrowed = OpenDevice(TENON_CURRENT_CONTEXT);
    const Module own = LoadModule(borrowed.get(), kPtx);
    Launch(GetKernel(own.get(), "add"), {.grid = {1}, .block = {1}, .stream = stream}, memory, 2u);
    uint32_t value = 0;
    Check(tenon_memory_copy(borrowed.get(), &value, reinterpret_cast<void*>(memory), 4, stream));
    EXPECT_EQ(value, 42);
  }
  // The primary context's kernel runs, and the caller's context is current afterwards.
  Launch(add, {.grid = {1}, .block = {1}}, sum.get(), 5u);
  EXPECT_EQ(Sum(), 5);
  EXPECT_EQ(CurrentContext(), context);
  DRIVER(cuCtxDestroy, context);
}

TEST_F(Gpu, LaunchesIntoAGraphThatKeepsStateAlive) {
  tenon_stream handle = nullptr;
  Check(tenon_stream_create(device, &handle));
  const auto stream = static_cast<CUstream>(handle);
  EXPECT_NE(device->StreamId(stream), device->StreamId(nullptr));
  EXPECT_FALSE(device->IsCapturing(stream));

  DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_TRUE(device->IsCapturing(stream));
  const Memory<char> allocated_in_capture = Allocate<char>(device, 16);
  const auto state = std::make_shared<int>();
  device->HoldForGraph(stream, state);
  Launch(add, {.grid = {1}, .block = {1}, .stream = stream}, sum.get(), 7u);
  CUgraph graph = nullptr;
  DRIVER(cuStreamEndCapture, stream, &graph);

  CUcontext context = nullptr;
  DRIVER(cuStreamGetCtx, stream, &context);
  const ContextScope scope(context);
  CUgraphExec executable = nullptr;
  DRIVER(cuGraphInstantiate, &executable, graph, 0);
  DRIVER(cuGraphDestroy, graph);
  DRIVER(cuGraphLaunch, executable, stream);
  DRIVER(cuGraphLaunch, executable, stream);
  EXPECT_EQ(Sum(stream), 14);
  EXPECT_EQ(state.use_count(), 2);
  DRIVER(cuGraphExecDestroy, executable);
  Check(tenon_stream_destroy(device, stream));
  for (int i = 0; i < 2000 && state.use_count() > 1; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(state.use_count(), 1);
}

// Mostly legal, so that about one rule at a time is broken.
tenon_tensor_map_desc RandomDesc(std::mt19937& random, const void* base) {
  const auto pick = [&](std::initializer_list<int64_t> usual, std::initializer_list<int64_t> rare) {
    const auto& values = random() % 24 == 0 ? rare : usual;
    return values.begin()[random() % values.size()];
  };
  tenon_tensor_map_desc desc = {.element = static_cast<tenon_element>(1 + random() % 13),
                                .load_only = 1};
  desc.rank = 1 + random() % 5;
  desc.base = static_cast<const char*>(base) + pick({0, 32}, {8, 16});
  desc.swizzle_bytes = pick({0, 0, 32, 64, 128}, {0});
  desc.interleave_bytes = pick({0}, {16, 32});
  desc.nan_fill = pick({0}, {1});
  for (uint32_t i = 0; i < 5; ++i) {
    desc.sizes[i] = pick({1, 7, 64, 1000}, {0, 1ll << 32, (1ll << 32) + 1});
    if (i > 0) desc.pitches[i - 1] = pick({32, 4096, 1 << 30}, {0, 8, 16, 1ll << 40});
    desc.box[i] = i == 0 ? pick({4, 16, 32}, {0, 3, 256, 272}) : pick({1, 2, 9}, {0, 256, 257});
    desc.element_strides[i] = i == 0 ? 1 : pick({1, 1, 2}, {8, 9});
  }
  if (random() % 3 == 0) {
    desc.im2col = {desc.box[0], static_cast<uint32_t>(pick({1, 64}, {1024, 1025}))};
    desc.box[0] = 0;
    for (uint32_t i = 0; i < 3; ++i) {
      desc.im2col.lower_corner[i] = pick({0, -1, -3}, {1, 15, -17, -129});
      desc.im2col.upper_corner[i] = pick({0, 2}, {-1, -7, 16, 128});
    }
  }
  return desc;
}

TEST_F(Gpu, AgreesWithTheDriverOnWhichTensorMapsAreLegal) {
  std::mt19937 random(1);
  int accepted = 0;
  int disagreements = 0;
  for (int i = 0; i < 50'000 && disagreements < 12; ++i) {
    const tenon_tensor_map_desc desc = RandomDesc(random, sum.get());
    std::string ours = "ok";
    std::string driver = "ok";
    try {
      ValidateTensorMap(desc, device->info);
    } catch (const Error& error) {
      ours = error.what();
    }
    try {
      device->EncodeTensorMap(desc);
    } catch (const Error& error) {
      driver = error.what();
    }
    accepted += ours == "ok";
    if ((ours == "ok") == (driver == "ok")) continue;
    // The driver documents the first of these rules without checking it, and checks the others
    // loosely.
    if (::testing::Value(ours, ::testing::ContainsRegex("32-byte swizzle|image's sides|must fit")))
      continue;
    ++disagreements;
    using ::testing::PrintToString;
    ADD_FAILURE() << "Tenon: " << ours << "; driver: " << driver << "; rank " << desc.rank
                  << ", bits " << ElementBits(desc.element) << ", sizes "
                  << PrintToString(desc.sizes) << ", pitches " << PrintToString(desc.pitches)
                  << ", box " << PrintToString(desc.box) << ", strides "
                  << PrintToString(desc.element_strides) << ", interleave " << desc.interleave_bytes
                  << ", swizzle " << desc.swizzle_bytes << ", window " << desc.im2col.channels
                  << " x " << desc.im2col.pixels << PrintToString(desc.im2col.lower_corner)
                  << PrintToString(desc.im2col.upper_corner);
  }
  EXPECT_GT(accepted, 10'000);
}

}  // namespace
}  // namespace tenon::host
