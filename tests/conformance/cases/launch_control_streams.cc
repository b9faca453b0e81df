// Launches that overlap on a GPU, on streams and in graphs, keep their states apart.
#include <future>

#include "intrinsics/host/driver.h"
#include "tenon/launch_control.h"
#include "tests/conformance/cases/work.h"

#define DRIVER(name, ...) host::CheckDriver(TENON_DRIVER_FUNCTION(name)(__VA_ARGS__), #name)

namespace tenon::conform {
namespace {

class Stream {
 public:
  explicit Stream(Context& c) : device_(c.device()) {
    host::Check(tenon_stream_create(device_, &stream_));
    DRIVER(cuStreamGetCtx, get(), &context_);
  }
  Stream(const Stream&) = delete;
  ~Stream() { tenon_stream_destroy(device_, stream_); }

  CUstream get() const { return static_cast<CUstream>(stream_); }
  CUcontext context() const { return context_; }

 private:
  tenon_device* device_;
  tenon_stream stream_ = nullptr;
  CUcontext context_ = nullptr;
};

// Only the executable is kept, as PyTorch does.
class Graph {
 public:
  Graph(const Stream& stream, const std::function<void()>& launches) : scope_(stream.context()) {
    CUgraph graph = nullptr;
    DRIVER(cuStreamBeginCapture, stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    launches();
    DRIVER(cuStreamEndCapture, stream.get(), &graph);
    DRIVER(cuGraphInstantiate, &executable_, graph, 0);
    DRIVER(cuGraphDestroy, graph);
  }
  Graph(const Graph&) = delete;
  ~Graph() { TENON_DRIVER_FUNCTION(cuGraphExecDestroy)(executable_); }

  void Replay(const Stream& stream) const { DRIVER(cuGraphLaunch, executable_, stream.get()); }

 private:
  host::ContextScope scope_;
  CUgraphExec executable_ = nullptr;
};

TENON_CASE(launch_control, two_streams, "2,000 random launches, on two streams at once.",
           .kernel = "launch_control_slots", .backends = kGpuOnly) {
  const Stream streams[] = {Stream(c), Stream(c)};
  Workloads workloads(c, 200);
  for (int batch = 0; batch < 10; ++batch) {
    workloads.Clear();
    for (int i = 0; i < 200; ++i) workloads.LaunchRandom(streams[i % 2].get());
    workloads.ExpectRuns(1);
  }
}

TENON_CASE(launch_control, programmatic_launches,
           "1,000 random launches on one stream, each of which lets the next start at once.",
           .kernel = "launch_control_slots", .backends = kGpuOnly) {
  const Stream stream(c);
  Workloads workloads(c, 1000);
  workloads.Clear();
  for (int i = 0; i < 1000; ++i) workloads.LaunchRandom(stream.get(), TENON_LAUNCH_PROGRAMMATIC);
  workloads.ExpectRuns(1);
}

TENON_CASE(launch_control, two_graphs,
           "Two graphs of 20 random launches are captured on one stream, then replayed at once and "
           "beside new launches on that stream. Later graphs inherit the earlier ones' states.",
           .kernel = "launch_control_slots", .backends = kGpuOnly) {
  constexpr uint32_t kReplays = 10;
  const Stream captured(c), first(c), second(c);
  Workloads in_graphs(c, 40), beside(c, kReplays);
  const auto launches = [&] {
    for (int i = 0; i < 20; ++i) in_graphs.LaunchRandom(captured.get());
  };
  for (int round = 0; round < 5; ++round) {
    in_graphs.Clear();
    beside.Clear();
    const Graph a(captured, launches), b(captured, launches);
    for (uint32_t i = 0; i < kReplays; ++i) {
      a.Replay(i % 2 == 0 ? first : second);
      b.Replay(i % 2 == 0 ? second : first);
      beside.LaunchRandom(captured.get());
    }
    in_graphs.ExpectRuns(kReplays);
    beside.ExpectRuns(1);
  }
}

TENON_CASE(launch_control, break_then_launch,
           "1,000 programmatic launches on one stream each leave their loop by `break`.",
           .kernel = "work_break", .backends = kGpuOnly) {
  const Stream stream(c);
  const auto counts = c.Input(std::vector<uint32_t>(5000));
  const auto count = c.Input<uint32_t>({700});
  for (int i = 0; i < 1000; ++i) {
    host::Launch(c.Kernel(),
                 {.grid = {300},
                  .block = {32},
                  .shared_bytes = TENON_WORK_BYTES,
                  .stream = stream.get(),
                  .flags = TENON_LAUNCH_PROGRAMMATIC},
                 counts.data(), host::ClcState(c.device(), stream.get()), 5000U, count.data());
  }
  c.Expect(counts, Tabulate<uint32_t>(5000, [](size_t i) { return i < 700 ? 1000 * 32 : 0; }));
}

TENON_CASE(launch_control, break_then_replay,
           "A graph's launches leave their loops early, at a count that changes between replays. "
           "300 have the host's states, and one the caller's own.",
           .kernel = "work_break", .backends = kGpuOnly) {
  const Stream stream(c);
  tenon_kernel* kernels[] = {c.Kernel(), c.Kernel("work_limited"), c.Kernel("work_skipped")};
  const auto counts = c.Output<uint32_t>(5000);
  const auto count = c.Output<uint32_t>(1);
  const auto own = c.Input<uint64_t>({0});
  const Graph graph(stream, [&] {
    tenon_launch_config config = {
        .grid = {300}, .block = {32}, .shared_bytes = TENON_WORK_BYTES, .stream = stream.get()};
    host::Launch(kernels[0], config, counts.data(), own.data(), 5000U, count.data());
    for (int i = 0; i < 300; ++i) {
      // Only work_break lets the next launch start early, and the first of these follows a fill.
      config.flags = i % 3 != 2 ? TENON_LAUNCH_PROGRAMMATIC : 0;
      host::Launch(kernels[i % 3], config, counts.data(), host::ClcState(c.device(), stream.get()),
                   5000U, count.data());
    }
  });
  for (const uint32_t wanted : {700, 700, 0, 5000, 1, 4999, 700}) {
    c.Note(wanted, " pieces");
    counts.Fill(0);
    count.Write({wanted});
    graph.Replay(stream);
    c.Expect(counts, Tabulate<uint32_t>(5000, [&](size_t i) { return i < wanted ? 301 * 32 : 0; }));
  }
}

TENON_CASE(launch_control, per_thread_streams,
           "One thread's long launch runs while three others make 600 each, all on per-thread "
           "default streams. They ask for states with that stream's handle, and then with null.",
           .kernel = "work_simple", .backends = kGpuOnly) {
  constexpr uint32_t kLong = 50000, kShort = 20, kLaunches = 600;
  tenon_kernel* kernel = c.Kernel();
  for (const tenon_stream handle : {tenon_stream{CU_STREAM_PER_THREAD}, tenon_stream{}}) {
    const auto counts = c.Input(std::vector<uint32_t>(kLong));
    host::Check(tenon_device_synchronize(c.device()));
    const auto launch = [&](uint32_t pieces, uint32_t launches) {
      for (uint32_t i = 0; i < launches; ++i) {
        host::Launch(kernel,
                     {.grid = {4},
                      .block = {32},
                      .shared_bytes = TENON_WORK_BYTES,
                      .stream = CU_STREAM_PER_THREAD},
                     counts.data(), host::ClcState(c.device(), handle), pieces, 8U, 1U);
      }
    };
    launch(kLong, 1);
    std::future<void> others[3];
    for (auto& other : others) other = std::async(std::launch::async, launch, kShort, kLaunches);
    for (auto& other : others) other.get();
    host::Check(tenon_device_synchronize(c.device()));
    c.Expect(counts, Tabulate<uint32_t>(kLong, [](size_t i) {
               return 32 * (i < kShort ? 1 + 3 * kLaunches : 1);
             }));
  }
}

TENON_CASE(launch_control, first_state_in_capture,
           "A device's first state is allocated while a graph is being captured.",
           .kernel = "work_simple", .backends = kGpuOnly) {
  const Stream stream(c);
  const host::ContextScope scope(stream.context());
  const host::Device fresh = host::OpenDevice();
  tenon_kernel* kernel = c.Kernel();
  const auto counts = c.Input(std::vector<uint32_t>(5000));
  const Graph graph(stream, [&] {
    host::Launch(
        kernel,
        {.grid = {300}, .block = {32}, .shared_bytes = TENON_WORK_BYTES, .stream = stream.get()},
        counts.data(), host::ClcState(fresh.get(), stream.get()), 5000U, 0U, 1U);
  });
  for (int i = 0; i < 3; ++i) graph.Replay(stream);
  c.Expect(counts, std::vector<uint32_t>(5000, 3 * 32));
}

}  // namespace
}  // namespace tenon::conform
