// Each family of kernels has one function that fills in its parameters and launches it.
#pragma once

#include "intrinsics/gemm/kernels.h"
#include "intrinsics/gemm/plan.h"
#include "intrinsics/gemm/workspace.h"

namespace tenon::gemm {

// What one GEMM is launched with. Launch code touches the device only through this and by encoding
// tensor maps, and takes all its workspace before the launch that writes a result.
struct Call {
  tenon_device* device;
  tenon_stream stream;
  const Machine& machine;
  Kernels& kernels;
  Workspace& workspace;
  tenon_kernel* build = nullptr;  // another compiler's build of the plan's kernel
  bool dry_run = false;           // only to measure the workspace
  // The last launch makes the scatter indices, and lets a programmatic launch start early.
  bool follows_scatter_pass = false;

  template <class... Args>
  void Launch(tenon_kernel* kernel, const tenon_launch_config& config, const Args&... args) const {
    if (!dry_run) host::Launch(kernel, config, args...);
  }
};

// The problem is valid and not empty, and the plan can run it.
void LaunchWgmma(Call& call, Problem problem, const Plan& plan);
void LaunchSmall(Call& call, Problem problem, const Plan& plan);
void LaunchTcgen05(Call& call, Problem problem);
void LaunchMmaSync(Call& call, Problem problem);

// Fills in `resident_clusters`, for at most `most_blocks` blocks.
void CountResidentClusters(Kernels& kernels, uint32_t multiprocessors, uint32_t most_blocks,
                           Machine& machine);

}  // namespace tenon::gemm
