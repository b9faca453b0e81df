// Tenon's sums and maxima against those of CUB and cooperative groups, inside one row softmax.
#include "tests/bench/kernels/softmax.h"

#include <cmath>
#include <random>
#include <stdexcept>

#include "tests/bench/bench.h"

namespace tenon::bench {
namespace {

constexpr uint32_t kBlockThreads = 256;

void CheckRow(const float* in, const std::vector<float>& out) {
  double sum = 0;
  for (size_t i = 0; i < out.size(); ++i) sum += std::exp(in[i]);
  for (size_t i = 0; i < out.size(); ++i) {
    if (!(std::fabs(out[i] * sum / std::exp(in[i]) - 1) < 1e-5)) {
      throw std::runtime_error("the softmax is wrong in column " + std::to_string(i));
    }
  }
}

void CompareSoftmax(Bench& bench, const std::string& group, uint32_t threads, uint32_t blocks) {
  const size_t columns = threads * kSoftmaxValues;
  const size_t count = size_t{blocks} * kBlockThreads * kSoftmaxValues;
  const std::string name =
      "softmax/" + group + " " + std::to_string(count / columns) + "x" + std::to_string(columns);
  if (!bench.Selected(name)) return;
  tenon_device* device = bench.device();
  std::vector<float> values(count);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  for (float& value : values) value = std::uniform_real_distribution(-8.0F, 8.0F)(random);
  const auto in = host::Allocate<float>(device, count);
  const auto out = host::Allocate<float>(device, count);
  host::Check(tenon_memory_copy(device, in.get(), values.data(), count * sizeof(float), nullptr));
  const tenon_launch_config config = {
      .grid = {blocks},
      .block = {kBlockThreads},
      .cluster = {threads > kBlockThreads ? threads / kBlockThreads : 0},
      .shared_bytes = TENON_REDUCE_SCRATCH_BYTES};
  const auto contestant = [&](const char* label, const char* file) -> Contestant {
    const auto launch = [&, kernel = bench.GetKernel(file, "softmax_" + group)] {
      host::Launch(kernel, config, in.get(), out.get());
    };
    return {label, launch, [&, launch] {
              host::Check(tenon_memory_fill(device, out.get(), 0, count * sizeof(float), nullptr));
              launch();
              std::vector<float> last(columns);
              host::Check(tenon_memory_copy(device, last.data(), out.get() + count - columns,
                                            columns * sizeof(float), nullptr));
              CheckRow(&values[count - columns], last);
            }};
  };
  bench.Compare({.name = name,
                 .contestants = {contestant("tenon", "softmax"), contestant("cub", "softmax_cub")},
                 .bytes = 2.0 * count * sizeof(float)});
}

}  // namespace

TENON_BENCH(softmax) {
  for (const uint32_t blocks : {128, 16384}) {
    CompareSoftmax(bench, "warp", 32, blocks);
    CompareSoftmax(bench, "block", 256, blocks);
    CompareSoftmax(bench, "cluster", 1024, blocks);
  }
}

}  // namespace tenon::bench
