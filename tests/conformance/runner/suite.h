// The registered cases, what a run asks for, and what comes of it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/support/embedded.h"
#include "tests/conformance/case.h"

namespace tenon::embedded {
// "<target>/<name>.ptx.zst", and beside some their "<name>.cubin"
std::span<const EmbeddedFile> ConformanceKernels();
}  // namespace tenon::embedded

namespace tenon::conform {

// Sorted by family and name. Throws if a name is used twice.
const std::vector<Case>& AllCases();

struct Options {
  std::string backend;  // "gpu" or "sim"; empty until it has been chosen
  std::string arch;     // what the simulator is; if empty, each case's own target or else sm_90a
  std::vector<std::string> modules;
  std::string kernel_folder;         // whose PTX replaces the suite's own
  std::vector<std::string> ignored;  // kernels of the modules that are for no case
  int device = 0;
  int jobs = 0;  // 0 is one on a GPU, and one for each core in the simulator
  uint64_t seed = 1;
  uint64_t seeds = 1;
  int timeout_seconds = 0;      // 0 is the back end's default
  bool fatal_warnings = false;  // as they always are for the suite's own kernels
};

enum class Outcome : char { kPassed, kFailed, kSkipped };

struct Result {
  Outcome outcome = Outcome::kPassed;
  std::string message;
  uint64_t seed = 0;
  double seconds = 0;
  std::vector<std::string> kernels;    // that it launched, as module:kernel
  std::vector<std::string> functions;  // that the simulator saw called
  bool device_lost = false;
};

// Thrown by Context::Fail and Context::Skip.
struct Verdict {
  Outcome outcome;
  std::string message;
};

}  // namespace tenon::conform
