// The GEMMs' host side.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "intrinsics/gemm/launch/launch.h"

namespace tenon::gemm {

// Any thread may use it, for any stream.
class Gemm {
 public:
  // The wgmma kernels use at most `most_blocks` multiprocessors.
  Gemm(tenon_device* device, std::span<const Image> images, uint32_t most_blocks = UINT32_MAX);

  // Best first, by the cost model. To autotune, time the first few.
  std::vector<Plan> Plans(const Problem& problem) const;

  // Queues the work. Throws std::invalid_argument for a bad problem or plan, before C is written.
  void Run(const Problem& problem, const Queue& queue = {});
  // `build` replaces the plan's kernel with another compiler's build of it.
  void Run(const Problem& problem, const Plan& plan, tenon_kernel* build = nullptr);

  size_t WorkspaceBytes(const Problem& problem);
  const Machine& machine() const { return machine_; }

  // Calls `launch(call)`, with a workspace that lasts for the kernels that it launches.
  void WithCall(const Queue& queue, const auto& launch) {
    Workspace workspace(device_, pool_, queue);
    Call call = {device_, queue.stream, machine_, kernels_, workspace};
    launch(call);
  }

 private:
  using Signature = std::array<int64_t, 5>;

  Plan BestPlan(const Problem& problem);

  tenon_device* device_;
  Machine machine_;
  Kernels kernels_;
  MemoryPool pool_;
  std::mutex plans_mutex_;
  std::map<Signature, Plan> best_plans_;  // ranking takes longer than a small GEMM
};

}  // namespace tenon::gemm
