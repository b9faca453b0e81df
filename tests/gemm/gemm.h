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
std::span<const EmbeddedFile> GemmForSimulator();  // in tenon_gemm_sim
}  // namespace tenon::embedded

namespace tenon::gemm {

// Runs problems in order on one stream, whose workspace it owns.
class Gemm {
 public:
  // The persistent kernels use at most `most_blocks` multiprocessors.
  Gemm(tenon_device* device, std::span<const EmbeddedFile> images, tenon_stream stream = nullptr,
       uint32_t most_blocks = UINT32_MAX);

  // Best first, by the cost model. To autotune, time the first few.
  std::vector<Plan> Plans(const Problem& problem) const;

  // Queues the work. Throws std::invalid_argument for a bad problem or plan, before any launch.
  void Run(const Problem& problem) { Run(problem, Plans(problem).front()); }
  // `build` replaces the plan's kernel with another compiler's build of it.
  void Run(const Problem& problem, const Plan& plan, tenon_kernel* build = nullptr);

 private:
  // Device memory that grows on demand, and starts as zeros.
  struct Scratch {
    host::Memory<char> memory;
    size_t bytes = 0;
  };

  void* Reserve(Scratch& scratch, size_t bytes);
  tenon_kernel* Kernel(const std::string& image, const std::string& name);
  void RunMmaSync(const Problem& problem);
  void RunWgmma(const Problem& problem, const Plan& plan, bool follows_repack, tenon_kernel* build);
  // Points the problem at aligned copies of its operands, and returns whether it made any.
  bool Repack(Problem& problem, const Plan& plan);

  tenon_device* device_;
  std::span<const EmbeddedFile> images_;
  tenon_stream stream_;
  Machine machine_;
  std::map<std::string, host::Module> modules_;
  Scratch packed_a_, packed_b_, partial_sums_, arrivals_;
};

}  // namespace tenon::gemm
