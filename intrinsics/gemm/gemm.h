// The GEMMs' host side.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "intrinsics/gemm/kernels.h"
#include "intrinsics/gemm/plan.h"
#include "intrinsics/gemm/workspace.h"

namespace tenon::gemm {

// Runs problems in order on one stream, whose workspace it owns.
class Gemm {
 public:
  // The wgmma kernels use at most `most_blocks` multiprocessors.
  Gemm(tenon_device* device, std::span<const Image> images, tenon_stream stream = nullptr,
       uint32_t most_blocks = UINT32_MAX);

  // Best first, by the cost model. To autotune, time the first few.
  std::vector<Plan> Plans(const Problem& problem) const;

  // Queues the work. Throws std::invalid_argument for a bad problem or plan, before any launch.
  void Run(const Problem& problem);
  // `build` replaces the plan's kernel with another compiler's build of it.
  void Run(const Problem& problem, const Plan& plan, tenon_kernel* build = nullptr);

 private:
  using Signature = std::array<int64_t, 16>;

  tenon_device* device_;
  tenon_stream stream_;
  Machine machine_;
  Kernels kernels_;
  Workspace workspace_;
  std::map<Signature, Plan> best_plans_;  // ranking takes longer than a small GEMM
};

}  // namespace tenon::gemm
