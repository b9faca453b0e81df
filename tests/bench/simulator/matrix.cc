// The project's GEMM, with the plan that it would choose.
#include <bit>
#include <random>

#include "intrinsics/gemm/gemm.h"
#include "tests/bench/simulator/workload.h"

namespace tenon::bench {
namespace {

// Sums of their products are exact in a float.
constexpr float kValues[] = {-2, -1, 0, 1, 2};
constexpr uint8_t kE4m3Values[] = {0xc0, 0xb8, 0x00, 0x38, 0x40};

uint16_t ToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class T, uint32_t kSize, bool kUsesWgmma>
void Multiply(Simulation& simulation) {
  // A and then B, both along K.
  std::minstd_rand random(1);
  std::vector<uint8_t> picks(2 * kSize * kSize);
  std::vector<T> operands(picks.size());
  for (size_t i = 0; i < picks.size(); ++i) {
    picks[i] = random() % std::size(kValues);
    operands[i] = sizeof(T) == 1 ? kE4m3Values[picks[i]] : ToBf16(kValues[picks[i]]);
  }
  std::vector<uint16_t> c(kSize * kSize);
  const T* a = simulation.Lend(operands);
  const gemm::Problem problem = {
      .element = sizeof(T) == 1 ? gemm::Element::kE4m3 : gemm::Element::kBf16,
      .m = kSize,
      .n = kSize,
      .k = kSize,
      .a = {a, kSize},
      .b = {a + kSize * kSize, kSize},
      .c = simulation.Lend(c),
      .c_pitch = kSize};
  gemm::Gemm gemm(simulation.device(), embedded::GemmForSimulator());
  simulation.Time([&] { kUsesWgmma ? gemm.Run(problem) : gemm.Run(problem, gemm::Plan()); });

  for (uint32_t sample = 0; sample < 4096; ++sample) {
    const uint32_t row = random() % kSize, column = random() % kSize;
    float sum = 0;
    for (uint32_t k = 0; k < kSize; ++k) {
      sum += kValues[picks[row * kSize + k]] * kValues[picks[(kSize + column) * kSize + k]];
    }
    Simulation::Check(c[row * kSize + column] == ToBf16(sum));
  }
}

const Workloads workloads = {
    {"gemm/wgmma bf16 2048", Multiply<uint16_t, 2048, true>},
    {"gemm/wgmma fp8 2048", Multiply<uint8_t, 2048, true>},
    {"gemm/mma bf16 1024", Multiply<uint16_t, 1024, false>},
};

}  // namespace
}  // namespace tenon::bench
