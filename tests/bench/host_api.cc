// What the host API adds to the driver's own calls, in CPU time.
#include <algorithm>
#include <chrono>
#include <iostream>

#include "intrinsics/host/driver.h"
#include "tests/bench/bench.h"
#include "tests/bench/report.h"

namespace tenon::bench {
namespace {

using host::CheckDriver;
using host::Driver;

// A kernel that does nothing with two tensor maps and `count` integers.
std::string EmptyKernel(size_t count) {
  std::string ptx =
      ".version 8.0\n.target sm_90\n.address_size 64\n"
      ".visible .entry empty(.param .align 64 .b8 a[128], .param .align 64 .b8 b[128]";
  for (size_t i = 0; i < count; ++i) ptx += ", .param .u64 p" + std::to_string(i);
  return ptx + ") { ret; }";
}

void CompareLaunches(Bench& bench, size_t integers) {
  const std::string name = "host/launch with " + std::to_string(2 + integers) + " arguments";
  if (!bench.Selected(name)) return;
  const std::string ptx = EmptyKernel(integers);
  const host::Module module = host::LoadModule(bench.device(), ptx);
  tenon_kernel* kernel = host::GetKernel(module.get(), "empty");
  CUmodule driver_module = nullptr;
  CUfunction function = nullptr;
  CheckDriver(Driver().cuModuleLoadDataEx(&driver_module, ptx.c_str(), 0, nullptr, nullptr),
              "loading");
  CheckDriver(Driver().cuModuleGetFunction(&function, driver_module, "empty"), "looking up");

  const tenon_tensor_map map = {};
  const uint64_t integer = 0;
  std::vector args(2, host::Arg(map));
  args.resize(2 + integers, host::Arg(integer));
  std::vector<void*> values;
  values.reserve(args.size());
  for (const tenon_arg& arg : args) values.push_back(const_cast<void*>(arg.value));

  const tenon_launch_config config = {.grid = {2}, .block = {32}, .cluster = {2}};
  CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value = {.clusterDim = {2, 1, 1}}};
  const CUlaunchConfig driver_config = {2, 1, 1, 32, 1, 1, 0, nullptr, &cluster, 1};
  const auto launch = Driver().cuLaunchKernelEx;
  const auto through_tenon = [&] {
    host::Check(tenon_launch(kernel, &config, args.data(), args.size()));
  };
  CUcontext context = nullptr;
  bench.CompareOnHost(
      {name,
       {{"tenon", through_tenon},
        {"driver",
         [&] {
           CheckDriver(launch(&driver_config, function, values.data(), nullptr), "launching");
         }},
        // A thread with no current context. The time includes taking it away and putting it back.
        {"tenon, no context", [&] {
           Driver().cuCtxPopCurrent(&context);
           through_tenon();
           Driver().cuCtxPushCurrent(context);
         }}}});
  Driver().cuModuleUnload(driver_module);
}

void CompareTensorMaps(Bench& bench, uint32_t rank) {
  const auto memory = host::Allocate<char>(bench.device(), 256);
  const tenon_tensor_map_desc desc = {.element = TENON_ELEMENT_BF16,
                                      .rank = rank,
                                      .base = memory.get(),
                                      .sizes = {4096, 1000, 7, 5, 3},
                                      .pitches = {1 << 13, 1 << 23, 1 << 26, 1 << 29},
                                      .box = {64, 32, 2, 2, 1},
                                      .swizzle_bytes = 128,
                                      .element_strides = {1, 1, 1, 1, 1}};
  CUtensorMap map;
  const auto encode = Driver().cuTensorMapEncodeTiled;
  bench.CompareOnHost(
      {"host/tensor map of rank " + std::to_string(rank),
       {{"tenon", [&] { host::Check(tenon_tensor_map_encode(bench.device(), &desc, &map)); }},
        {"driver", [&] {
           CheckDriver(encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, rank, memory.get(),
                              desc.sizes, desc.pitches, desc.box, desc.element_strides,
                              CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                              CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                       "encoding");
         }}}});
}

}  // namespace

// Medians of interleaved batches, each too short to fill the driver's queue.
void Bench::CompareOnHost(const Comparison& comparison) {
  constexpr int kBatches = 101;
  constexpr int kCalls = 64;
  if (!Selected(comparison.name)) return;
  std::vector<std::vector<double>> times(comparison.contestants.size());
  for (int batch = 0; batch < kBatches; ++batch) {
    for (size_t i = 0; i < times.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < kCalls; ++call) comparison.contestants[i].launch();
      const std::chrono::duration<double, std::micro> span =
          std::chrono::steady_clock::now() - start;
      times[i].push_back(span.count() / kCalls);
      host::Check(tenon_device_synchronize(device()));
    }
  }
  Result& result = results_.emplace_back(Result{comparison.name});
  for (size_t i = 0; i < times.size(); ++i) {
    std::ranges::sort(times[i]);
    result.timings.push_back({comparison.contestants[i].name, "CPU time", times[i][kBatches / 2]});
  }
  std::cerr << FormatResult(result);
}

TENON_BENCH(host) {
  for (const size_t integers : {2, 62}) CompareLaunches(bench, integers);
  for (const uint32_t rank : {2, 5}) CompareTensorMaps(bench, rank);
}

}  // namespace tenon::bench
