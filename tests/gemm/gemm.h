// The GEMMs' host side.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "codegen/support/embedded.h"
#include "tenon/host_cxx.h"
#include "tests/gemm/plan.h"

namespace tenon::embedded {
std::span<const EmbeddedFile> GemmForGpu();        // in the library tenon_gemm
std::span<const EmbeddedFile> GemmForSimulator();  // in tenon_gemm_sim, compressed
}  // namespace tenon::embedded

namespace tenon::gemm {

// Runs problems in order on one stream, whose workspace it owns.
class Gemm {
 public:
  // The wgmma kernels use at most `most_blocks` multiprocessors.
  Gemm(tenon_device* device, std::span<const EmbeddedFile> images, tenon_stream stream = nullptr,
       uint32_t most_blocks = UINT32_MAX);

  // Best first, by the cost model. To autotune, time the first few.
  std::vector<Plan> Plans(const Problem& problem) const;

  // Queues the work. Throws std::invalid_argument for a bad problem or plan, before any launch.
  void Run(const Problem& problem);
  // `build` replaces the plan's kernel with another compiler's build of it.
  void Run(const Problem& problem, const Plan& plan, tenon_kernel* build = nullptr);

 private:
  using Signature = std::array<int64_t, 16>;

  // Device memory that grows on demand, and starts as zeros.
  struct Scratch {
    host::Memory<char> memory;
    size_t bytes = 0;
  };

  void* Reserve(Scratch& scratch, size_t bytes);
  tenon_kernel* Kernel(const std::string& image, const std::string& name);
  // On a GPU without wgmma, the driver compiles the image's PTX.
  tenon_kernel* PortableKernel(const std::string& image, const std::string& name);
  void RunMmaSync(Problem problem);
  void RunWgmma(Problem problem, const Plan& plan, tenon_kernel* build);
  void RunTcgen05(Problem problem, tenon_kernel* build);
  // Points the problem at aligned copies of the operands that need them, and says how to make
  // those.
  void Redirect(Problem& problem, const Plan& plan, RepackJob (&jobs)[2]);
  // Returns whether there was anything to launch.
  bool LaunchRepack(const RepackJob (&jobs)[2]);
  void PrepareOverlap(const Plan& plan, Params& params);

  tenon_device* device_;
  std::span<const EmbeddedFile> images_;
  tenon_stream stream_;
  Machine machine_;
  std::map<std::string, host::Module> modules_;
  std::map<Signature, Plan> best_plans_;  // ranking takes longer than a small GEMM
  Scratch packed_[2], partial_sums_, arrivals_, overlap_words_;
};

}  // namespace tenon::gemm
