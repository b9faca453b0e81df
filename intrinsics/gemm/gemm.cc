#include "intrinsics/gemm/gemm.h"

#include <bit>
#include <stdexcept>

#include "intrinsics/gemm/launch/launch.h"

namespace tenon::gemm {

Gemm::Gemm(tenon_device* device, std::span<const Image> images, tenon_stream stream,
           uint32_t most_blocks)
    : device_(device), stream_(stream), kernels_(device, images), workspace_(device, stream) {
  const tenon_device_info info = host::GetInfo(device);
  machine_ = {
      .shared_bytes = info.shared_bytes, .has_wgmma = info.sm == 90, .has_tcgen05 = info.sm == 100};
  if (machine_.has_wgmma)
    CountResidentClusters(kernels_, info.multiprocessors, most_blocks, machine_);
}

std::vector<Plan> Gemm::Plans(const Problem& problem) const {
  Validate(problem);
  if (problem.m == 0 || problem.n == 0) return {Plan{}};
  return RankPlans(problem, machine_);
}

void Gemm::Run(const Problem& problem) {
  const auto alignment = [](const Matrix& matrix) {
    return std::countr_zero(reinterpret_cast<uintptr_t>(matrix.base) | matrix.pitch_bytes | 128);
  };
  Validate(problem);
  // All that the ranking looks at.
  const Signature signature = {problem.m,
                               problem.n,
                               problem.k,
                               problem.groups,
                               problem.ElementBytes(),
                               problem.Promotes(),
                               problem.Scaled(),
                               problem.beta != 0,
                               problem.a.k_major,
                               problem.b.k_major,
                               problem.gather != nullptr,
                               problem.scatter != nullptr,
                               problem.group_sizes != nullptr,
                               alignment(problem.StoredA()),
                               alignment(problem.StoredB()),
                               alignment(problem.StoredC())};
  auto found = best_plans_.find(signature);
  if (found == best_plans_.end())
    found = best_plans_.emplace(signature, Plans(problem).front()).first;
  Run(problem, found->second);
}

void Gemm::Run(const Problem& given, const Plan& plan, tenon_kernel* build) {
  Validate(given);
  if (given.m == 0 || given.n == 0 || given.StoredC().rows == 0) return;
  if (const char* reason = WhyUnsupported(given, plan, machine_)) {
    throw std::invalid_argument("GEMM: " + plan.ToString() + ": " + reason);
  }
  Problem problem = given;
  if (problem.alpha == 0 || problem.k == 0) {
    problem.k = 0;
    problem.alpha = 0;
    problem.gather = nullptr;
  }
  workspace_.Reset();
  Call call = {device_, stream_, machine_, kernels_, workspace_, build};
  if (plan.width == 0) return LaunchMmaSync(call, problem);
  if (plan.tcgen05) return LaunchTcgen05(call, problem);
  LaunchWgmma(call, problem, plan);
}

}  // namespace tenon::gemm
