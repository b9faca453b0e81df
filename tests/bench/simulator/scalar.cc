// Kernels with no matrix instructions. An instruction counts once for each thread that runs it.
#include <bit>
#include <cmath>
#include <random>

#include "tests/bench/simulator/workload.h"

namespace tenon::bench {
namespace {

constexpr uint32_t kBlock = 256;

// Less than `bound`, so that sums of them are exact.
template <class T>
std::vector<T> WholeNumbers(size_t count, uint32_t bound) {
  std::minstd_rand random(count + bound);
  std::vector<T> values(count);
  for (T& value : values) value = random() % bound;
  return values;
}

void Arithmetic(Simulation& simulation) {
  constexpr uint32_t kBlocks = 64, kSteps = 20000;
  std::vector<uint32_t> out(kBlocks * kBlock);
  tenon_kernel* kernel = simulation.GetKernel("scalar", "arithmetic");
  simulation.Time(
      [&] { host::Launch(kernel, {{kBlocks}, {kBlock}}, simulation.Lend(out), kSteps); });
  uint32_t state = out.size() - 1;
  float sum = 0;
  for (uint32_t i = 0; i < kSteps; ++i) {
    state = state * 1664525 + 1013904223;
    sum = std::fma(sum, 0.5F, static_cast<float>(state >> 24));
  }
  Simulation::Check(out.back() == (state ^ std::bit_cast<uint32_t>(sum)));
}

void Stream(Simulation& simulation) {
  constexpr uint32_t kCount = 1 << 24;
  std::vector<float> x = WholeNumbers<float>(kCount, 100), y = x;
  tenon_kernel* kernel = simulation.GetKernel("scalar", "stream");
  simulation.Time([&] {
    host::Launch(kernel, {{1024}, {kBlock}}, simulation.Lend(y), simulation.Lend(x), kCount);
  });
  for (uint32_t i = 0; i < kCount; ++i) Simulation::Check(y[i] == 3 * x[i]);
}

void Gemm(Simulation& simulation) {
  constexpr uint32_t kSize = 384, kTile = 16;
  std::vector<float> a = WholeNumbers<float>(kSize * kSize, 7);
  std::vector<float> b = WholeNumbers<float>(kSize * kSize, 9), c(kSize * kSize);
  tenon_kernel* kernel = simulation.GetKernel("scalar", "gemm");
  simulation.Time([&] {
    host::Launch(kernel, {{kSize / kTile, kSize / kTile}, {kTile, kTile}}, simulation.Lend(c),
                 simulation.Lend(a), simulation.Lend(b), kSize);
  });
  for (uint32_t i = 0; i < c.size(); ++i) {
    float sum = 0;
    for (uint32_t k = 0; k < kSize; ++k) sum += a[i / kSize * kSize + k] * b[k * kSize + i % kSize];
    Simulation::Check(c[i] == sum);
  }
}

void Histogram(Simulation& simulation) {
  constexpr uint32_t kCount = 1 << 23;
  std::vector<uint8_t> values = WholeNumbers<uint8_t>(kCount, kBlock);
  std::vector<uint32_t> bins(kBlock), expected(kBlock);
  tenon_kernel* kernel = simulation.GetKernel("scalar", "histogram");
  simulation.Time([&] {
    host::Launch(kernel, {{256}, {kBlock}}, simulation.Lend(bins), simulation.Lend(values), kCount);
  });
  for (const uint8_t value : values) ++expected[value];
  Simulation::Check(bins == expected);
}

void Divergent(Simulation& simulation) {
  constexpr uint32_t kBlocks = 1024;
  std::vector<uint32_t> out(kBlocks * kBlock);
  tenon_kernel* kernel = simulation.GetKernel("scalar", "divergent");
  simulation.Time([&] { host::Launch(kernel, {{kBlocks}, {kBlock}}, simulation.Lend(out)); });
  for (uint64_t i = 0; i < out.size(); ++i) {
    uint32_t steps = 0;
    for (uint64_t n = i + 1; n != 1; ++steps) {
      if (n % 2 == 1) n = 3 * n + 1;
      n >>= std::countr_zero(n);
    }
    Simulation::Check(out[i] == steps);
  }
}

template <uint32_t kBlocks>
void CountBlocks(Simulation& simulation) {
  std::vector<uint32_t> total = {0}, one = {1};
  tenon_kernel* kernel = simulation.GetKernel("scalar", "count_blocks");
  simulation.Time([&] {
    host::Launch(kernel, {{kBlocks}, {64}}, simulation.Lend(total), simulation.Lend(one));
  });
  Simulation::Check(total[0] == kBlocks);
}

const Workloads workloads = {
    {"scalar/arithmetic", Arithmetic},
    {"scalar/stream", Stream},
    {"scalar/tiled gemm", Gemm},
    {"scalar/histogram", Histogram},
    {"scalar/divergent", Divergent},
    {"blocks/10000", CountBlocks<10'000>},
    {"blocks/1000000", CountBlocks<1'000'000>},
};

}  // namespace
}  // namespace tenon::bench
