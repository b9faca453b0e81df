// What `tenon run` shows while it runs: reports, and the progress of a long launch.
#pragma once

#include <llvm/Support/JSON.h>

#include <chrono>
#include <set>
#include <string>

#include "tenon/sim.h"

namespace tenon::run {

class Monitor {
 public:
  Monitor() = default;
  ~Monitor() { ClearProgress(); }
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  // `seed` is that of the simulator's first launch.
  void Watch(tenon_device* simulator, uint64_t seed);
  // Prints a report, unless an earlier launch gave the same one.
  void Add(const tenon_sim_report& report);
  void ClearProgress();

  size_t warnings() const { return warnings_; }
  const llvm::json::Array& reports() const { return reports_; }

 private:
  using Clock = std::chrono::steady_clock;

  void ShowProgress(const char* kernel, uint64_t finished, uint64_t blocks);

  uint64_t seed_ = 0;
  size_t warnings_ = 0;
  std::set<std::string> seen_;
  llvm::json::Array reports_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_progress_ = start_ + std::chrono::seconds(2);
  bool has_progress_line_ = false;
};

// JSON is UTF-8, and a file's name need not be.
inline llvm::json::Value JsonText(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

}  // namespace tenon::run
