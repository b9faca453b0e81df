#include "tests/bench/gemm_workload.h"

#include <cmath>
#include <stdexcept>

#include "absl/strings/str_format.h"
#include "tests/bench/kernels/gemm_data.h"

namespace tenon::bench {
namespace {

constexpr int64_t kGuardBytes = 1 << 16;
constexpr int64_t kSamples = 1 << 15;
constexpr uint64_t kSeedA = 11, kSeedB = 12, kSeedC = 13;
constexpr tenon_launch_config kWholeDevice = {.grid = {2048}, .block = {256}};

int64_t Bytes(const gemm::Matrix& matrix) { return matrix.rows * matrix.pitch_bytes; }

// Sums of K products of standard normal values spread as the root of K. The tensor cores keep
// about 14 bits of an fp8 sum, and round towards zero.
double Tolerance(const gemm::Problem& problem) {
  const int bits = problem.element != gemm::Element::kE4m3 ? 9 : problem.fast_accumulate ? 3 : 7;
  return std::ldexp(std::abs(problem.alpha) * std::sqrt(problem.k), -bits) + 1e-4;
}

}  // namespace

GemmWorkload::GemmWorkload(Bench& bench, const gemm::Problem& shape, const Routing& routing)
    : bench_(bench), problem_(shape), findings_(AllocateGuarded(sizeof(Findings))) {
  problem_.gather = Upload(routing.gather);
  problem_.scatter = Upload(routing.scatter);
  problem_.group_sizes = Upload(routing.group_sizes);
  problem_.a.pitch = problem_.StoredA().columns;
  problem_.b.pitch = problem_.StoredB().columns;
  problem_.c_pitch = problem_.n;
  problem_.a.base = AllocateGuarded(Bytes(problem_.StoredA()));
  problem_.b.base = AllocateGuarded(Bytes(problem_.StoredB()));
  problem_.c = AllocateGuarded(Bytes(problem_.StoredC()));
  Fill(problem_.StoredA(), problem_.element, kSeedA);
  Fill(problem_.StoredB(), problem_.element, kSeedB);
}

void GemmWorkload::Check(const std::function<void()>& launch, double slack) const {
  tenon_device* device = bench_.device();
  const gemm::Matrix c = problem_.StoredC();
  char* allocation = static_cast<char*>(c.base) - kGuardBytes;
  const int64_t allocation_bytes = Bytes(c) + 2 * kGuardBytes;
  host::Check(tenon_memory_fill(device, allocation, kPoisonByte, allocation_bytes, nullptr));
  host::Check(tenon_memory_fill(device, findings_, 0, sizeof(Findings), nullptr));
  const bool f16 = problem_.element == gemm::Element::kF16;
  if (problem_.beta != 0) Fill(c, f16 ? gemm::Element::kF16 : gemm::Element::kBf16, kSeedC);
  launch();
  host::Launch(bench_.GetKernel("gemm_data", "check"), kWholeDevice,
               CheckArguments{problem_, reinterpret_cast<uint16_t*>(allocation),
                              allocation_bytes / 2, kSamples, slack * Tolerance(problem_), kSeedC,
                              static_cast<Findings*>(findings_)});
  Findings findings;
  host::Check(tenon_memory_copy(device, &findings, findings_, sizeof(findings), nullptr));
  if (findings.unwritten != 0) {
    throw std::runtime_error(absl::StrFormat("%d elements are not finite", findings.unwritten));
  }
  if (const int64_t extra = findings.written - problem_.m * problem_.n; extra != 0) {
    throw std::runtime_error(absl::StrFormat("%d words outside C were written", extra));
  }
  if (findings.wrong != 0) {
    throw std::runtime_error(absl::StrFormat("%d of %d samples are wrong: (%d, %d) is %g, not %g",
                                             findings.wrong, kSamples, findings.row,
                                             findings.column, findings.actual, findings.expected));
  }
}

char* GemmWorkload::AllocateGuarded(int64_t bytes) {
  const size_t size = bytes + 2 * kGuardBytes;
  char* memory = allocations_.emplace_back(host::Allocate<char>(bench_.device(), size)).get();
  host::Check(tenon_memory_fill(bench_.device(), memory, kPoisonByte, size, nullptr));
  return memory + kGuardBytes;
}

const int32_t* GemmWorkload::Upload(const std::vector<int32_t>& values) {
  if (values.empty()) return nullptr;
  const size_t bytes = values.size() * sizeof(int32_t);
  char* memory = AllocateGuarded(bytes);
  host::Check(tenon_memory_copy(bench_.device(), memory, values.data(), bytes, nullptr));
  return reinterpret_cast<int32_t*>(memory);
}

void GemmWorkload::Fill(const gemm::Matrix& matrix, gemm::Element element, uint64_t seed) const {
  host::Launch(bench_.GetKernel("gemm_data", "fill"), kWholeDevice, matrix,
               static_cast<uint32_t>(element), seed);
}

}  // namespace tenon::bench
