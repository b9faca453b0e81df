// wgmma and mma.sync through the bitcode and the CUDA header, against inline PTX under each
// compiler.
#include <algorithm>

#include "tests/bench/bench.h"

namespace tenon::bench {
namespace {

struct Instruction {
  std::string name;
  uint32_t ones;   // a register of them
  uint32_t depth;  // of K, in one trip
};

void CompareRates(Bench& bench, const Instruction& instruction, uint32_t trips) {
  const std::string name = "matrix/" + instruction.name + " x " + std::to_string(trips);
  if (!bench.Selected(name)) return;
  const tenon_launch_config config = {.grid = {host::GetInfo(bench.device()).multiprocessors},
                                      .block = {512},
                                      .shared_bytes = 9216};
  const size_t threads = config.grid.x * config.block.x;
  const size_t bytes = threads * sizeof(float);
  const auto out = host::Allocate<float>(bench.device(), threads);
  const float products = 32.0F * instruction.depth * trips;  // in each thread
  const auto contestant = [&](const char* route, const char* file) -> Contestant {
    tenon_kernel* kernel = bench.GetKernel(file, route + ("_" + instruction.name));
    const auto launch = [&, kernel] {
      host::Launch(kernel, config, out.get(), instruction.ones, trips);
    };
    const auto check = [&, launch] {
      host::Check(tenon_memory_fill(bench.device(), out.get(), 0, bytes, nullptr));
      launch();
      std::vector<float> totals(threads);
      host::Check(tenon_memory_copy(bench.device(), totals.data(), out.get(), bytes, nullptr));
      if (std::ranges::count(totals, products) != std::ssize(totals)) {
        throw std::runtime_error("a thread's total is wrong");
      }
    };
    return {route, launch, check};
  };
  bench.Compare({.name = name,
                 .contestants = {contestant("bitcode", "matrix_rate"),
                                 contestant("clang_inline", "matrix_rate"),
                                 contestant("header", "matrix_rate_nvcc"),
                                 contestant("nvcc_inline", "matrix_rate_nvcc")},
                 .flops = 2.0 * products * threads});
}

}  // namespace

TENON_BENCH(matrix_rate) {
  for (const uint32_t trips : {8, 2048}) {
    CompareRates(bench, {"wgmma", 0x38383838, 128}, trips);
    CompareRates(bench, {"mma", 0x3F803F80, 32}, trips);
  }
}

}  // namespace tenon::bench
