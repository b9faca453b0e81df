// The harness of tenon-bench. Each source file in this folder registers suites of comparisons:
//
//   TENON_BENCH(copy) {
//     if (!bench.Selected("copy/aligned")) return;
//     tenon_kernel* kernel = bench.GetKernel("copy", "copy_tiles");  // kernels/copy.cc
//     bench.Compare({.name = "copy/aligned",
//                    .contestants = {{"tenon", launch, check}, {"driver", launch_peer}},
//                    .bytes = 2.0 * size});
//   }
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host_cxx.h"

namespace tenon::bench {

struct Contestant {
  std::string name;
  // Queues all the work that the result needs on the default stream, and does not wait.
  std::function<void()> launch;
  // Optional. Runs once before the timing: launches as it needs to, and throws on a wrong result.
  std::function<void()> check;
  // Optional. Runs before each timed launch, after the L2 flush and outside the timed span.
  std::function<void()> prepare;
  // Optional. What was chosen at run time, for the report.
  std::string note;
};

struct Comparison {
  // "group/case". The summary gives each group's geometric mean.
  std::string name;
  // Ratios are each other contestant's time over the first one's, so above 1 the first is faster.
  std::vector<Contestant> contestants;
  // The work of one launch, for rates in the report. Either may be zero.
  double flops = 0;
  double bytes = 0;
};

struct Timing {
  std::string name;
  std::string note;
  double microseconds;
};

struct Result {
  std::string name;
  std::vector<Timing> timings;
  double flops;
  double bytes;
};

class Bench {
 public:
  Bench();

  tenon_device* device() const { return device_.get(); }
  const std::vector<Result>& results() const { return results_; }

  // Whether --filter keeps this comparison. Ask before setting it up.
  bool Selected(std::string_view name) const;
  // `file` is the stem of a source in kernels/: a .cc is built by Clang and Tenon, a .cu by nvcc.
  tenon_kernel* GetKernel(const std::string& file, const std::string& name);

  // Checks, times and reports.
  void Compare(const Comparison& comparison);
  // Reports the CPU time of each contestant's `launch` instead. Defined in host_api.cc.
  void CompareOnHost(const Comparison& comparison);
  // Median microseconds of each contestant, interleaved, with the L2 flushed before each launch.
  // Rounds repeat for about `milliseconds`, and at least `least_rounds` times.
  std::vector<double> Time(std::span<const Contestant> contestants, int least_rounds,
                           double milliseconds);

 private:
  std::vector<double> TimeRounds(std::span<const Contestant> contestants, int rounds,
                                 double rest_microseconds);

  host::Device device_;
  size_t flush_bytes_;
  host::Memory<char> flush_;
  std::map<std::string, host::Module> modules_;
  std::vector<Result> results_;
};

using Suite = void (*)(Bench&);
std::map<std::string, Suite>& Suites();

}  // namespace tenon::bench

#define TENON_BENCH(name)                                                \
  static void TenonBench_##name(::tenon::bench::Bench& bench);           \
  [[maybe_unused]] static const bool tenon_bench_registered_##name =     \
      ::tenon::bench::Suites().emplace(#name, TenonBench_##name).second; \
  static void TenonBench_##name(::tenon::bench::Bench& bench)
