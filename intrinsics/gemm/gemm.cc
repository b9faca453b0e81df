#include "intrinsics/gemm/gemm.h"

#include <bit>

#include "intrinsics/gemm/launch/outputs.h"
#include "intrinsics/gemm/ranking.h"
#include "intrinsics/gemm/rules.h"

namespace tenon::gemm {
namespace {

constexpr size_t kMostRememberedPlans = 1 << 16;

// All that the ranking looks at, besides the sizes.
int64_t Traits(const Problem& problem) {
  const auto alignment = [](const Matrix& matrix) {
    return std::countr_zero(reinterpret_cast<uintptr_t>(matrix.base) | matrix.pitch_bytes | 128);
  };
  // Some plans count an operand's bytes or vectors in 32 bits.
  const auto reach = [](const Matrix& matrix) {
    return SpanBytes(matrix) < kByteReach ? 0 : SpanBytes(matrix) <= kVectorReach ? 1 : 2;
  };
  int64_t traits = 0;
  for (const int small :
       {static_cast<int>(problem.element), static_cast<int>(problem.gate), reach(problem.StoredA()),
        reach(problem.StoredB()), alignment(problem.StoredA()), alignment(problem.StoredB()),
        alignment(problem.StoredC()), alignment(problem.StoredPreActivation())}) {
    traits = traits << 4 | small;
  }
  for (const bool flag :
       {problem.Promotes(), problem.Scaled(), problem.alpha != 0, problem.beta != 0,
        problem.a.k_major, problem.b.k_major, problem.gather != nullptr,
        problem.gather_b != nullptr, problem.scatter != nullptr, problem.group_sizes != nullptr,
        problem.groups_along_k, problem.bias != nullptr, problem.row_weights != nullptr,
        problem.pre_activation != nullptr, problem.a_rows != 0, problem.b_rows != 0}) {
    traits = traits << 1 | (flag ? 1 : 0);
  }
  return traits;
}

void LaunchMultiply(Call& call, const Problem& problem, const Plan& plan) {
  if (plan.width == 0) return LaunchMmaSync(call, problem);
  if (plan.small) return LaunchSmall(call, problem, plan);
  if (plan.tcgen05) return LaunchTcgen05(call, problem);
  LaunchWgmma(call, problem, plan);
}

// The problem is valid.
void Launch(Call& call, Problem problem, const Plan& plan) {
  if (problem.m == 0 || problem.n == 0 || problem.StoredC().rows == 0) return;
  if (const char* reason = WhyUnsupported(problem, plan, call.machine))
    throw Unsupported(std::string(kMessagePrefix) + plan.ToString() + ": " + reason);
  if (problem.alpha == 0 || problem.k == 0) {
    problem.k = 0;
    problem.alpha = 0;
    problem.gather = problem.gather_b = nullptr;
  }
  if (problem.scatter && !problem.distinct_scatter) ResolveScatter(call, problem);
  LaunchMultiply(call, problem, plan);
  if (problem.clear_tail && problem.group_sizes) ClearTail(call, problem);
}

}  // namespace

Gemm::Gemm(tenon_device* device, std::span<const Image> images, uint32_t most_blocks)
    : device_(device), kernels_(device, images), pool_(device) {
  const tenon_device_info info = host::GetInfo(device);
  machine_ = {
      .shared_bytes = info.shared_bytes, .has_wgmma = info.sm == 90, .has_tcgen05 = info.sm == 100};
  if (machine_.has_wgmma)
    CountResidentClusters(kernels_, info.multiprocessors, most_blocks, machine_);
}

std::vector<Plan> Gemm::Plans(const Problem& problem) const {
  Validate(problem);
  return RankPlans(problem, machine_);
}

Plan Gemm::BestPlan(const Problem& problem) {
  Validate(problem);
  const Signature signature = {problem.m, problem.n, problem.k, problem.groups, Traits(problem)};
  const std::scoped_lock lock(plans_mutex_);
  if (const auto found = best_plans_.find(signature); found != best_plans_.end())
    return found->second;
  if (best_plans_.size() == kMostRememberedPlans) best_plans_.clear();
  return best_plans_[signature] = ChoosePlan(problem, machine_);
}

void Gemm::Run(const Problem& problem, const Queue& queue) {
  const Plan plan = BestPlan(problem);
  WithCall(queue, [&](Call& call) { Launch(call, problem, plan); });
}

void Gemm::Run(const Problem& problem, const Plan& plan, tenon_kernel* build) {
  Validate(problem);
  WithCall({}, [&](Call& call) {
    call.build = build;
    Launch(call, problem, plan);
  });
}

size_t Gemm::WorkspaceBytes(const Problem& problem) {
  Workspace tally;
  Call call = {device_, nullptr, machine_, kernels_, tally, nullptr, /*dry_run=*/true};
  Launch(call, problem, BestPlan(problem));
  return tally.bytes();
}

}  // namespace tenon::gemm
