// The work loop against a static schedule, a block for each piece, and a hand-written counter.
#include <algorithm>
#include <random>

#include "tenon/launch_control.h"
#include "tests/bench/bench.h"

namespace tenon::bench {
namespace {

struct Shape {
  const char* name;
  uint32_t pieces;
  uint32_t rows;  // of 4 KB
  // A piece takes 2^n steps, for a random n in this range.
  uint32_t least_log_steps, most_log_steps;
};

void CompareSchedules(Bench& bench, const Shape& shape) {
  tenon_device* device = bench.device();
  std::mt19937 random(shape.pieces);
  std::uniform_int_distribution log_steps(shape.least_log_steps, shape.most_log_steps);
  std::vector<uint32_t> steps(shape.pieces);
  for (uint32_t& count : steps) count = 1U << log_steps(random);
  const auto device_steps = host::Allocate<uint32_t>(device, steps.size());
  host::Check(
      tenon_memory_copy(device, device_steps.get(), steps.data(), 4 * steps.size(), nullptr));
  const size_t floats = size_t{shape.pieces} * shape.rows * 1024;
  const auto data = host::Allocate<float>(device, floats);
  const auto counter = host::Allocate<uint32_t>(device, 1);

  const auto contestant = [&](const char* name, const char* kernel_name, uint32_t threads,
                              bool full_grid, const std::function<void*()>& state) {
    tenon_kernel* kernel = bench.GetKernel("work_loop", kernel_name);
    tenon_launch_config config = {.grid = {shape.pieces}, .block = {threads}, .shared_bytes = 256};
    if (!full_grid) host::SetWorkGrid(kernel, shape.pieces, config);
    const auto launch = [&, kernel, config, state] {
      host::Launch(kernel, config, data.get(), device_steps.get(), shape.rows, shape.pieces,
                   state());
    };
    const auto check = [&, launch] {
      host::Check(tenon_memory_fill(device, data.get(), 0, 4 * floats, nullptr));
      launch();
      std::vector<float> result(floats);
      host::Check(tenon_memory_copy(device, result.data(), data.get(), 4 * floats, nullptr));
      if (std::ranges::count(result, 1.0F) != std::ssize(result)) {
        throw std::runtime_error("a piece did not run exactly once");
      }
    };
    return Contestant{name, launch, check};
  };
  const auto fresh = [&] { return host::ClcState(device); };
  const auto none = []() -> void* { return nullptr; };
  const auto cleared = [&]() -> void* {
    host::Check(tenon_memory_fill(device, counter.get(), 0, 4, nullptr));
    return counter.get();
  };
  bench.Compare(
      {.name = shape.name,
       .contestants = {contestant("tenon", "work_loop", 256, false, fresh),
                       contestant("scheduler warp", "scheduler_warp", 288, false, fresh),
                       contestant("full grid", "work_loop", 256, true, fresh),
                       contestant("requests", "requests", 256, true, fresh),
                       contestant("static", "in_turn", 256, false, none),
                       contestant("block per piece", "in_turn", 256, true, none),
                       contestant("plain counter", "plain_counter", 256, false, cleared)}});
}

}  // namespace

TENON_BENCH(work_loop) {
  for (const Shape& shape :
       {Shape{"work_loop/100 small", 100, 1, 0, 0}, Shape{"work_loop/20000 small", 20000, 1, 0, 0},
        Shape{"work_loop/3000 large", 3000, 8, 6, 6},
        Shape{"work_loop/5000 uneven", 5000, 2, 3, 12}}) {
    if (bench.Selected(shape.name)) CompareSchedules(bench, shape);
  }
  if (!bench.Selected("work_loop_host/state")) return;
  tenon_device* device = bench.device();
  const auto counter = host::Allocate<uint32_t>(device, 1);
  bench.CompareOnHost({"work_loop_host/state",
                       {{"tenon", [&] { host::ClcState(device); }},
                        {"clearing a counter", [&] {
                           host::Check(tenon_memory_fill(device, counter.get(), 0, 4, nullptr));
                         }}}});
}

}  // namespace tenon::bench
