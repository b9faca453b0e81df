// Runs cases on several workers, ahead of GoogleTest, which asks for the results in order.
#pragma once

#include <deque>
#include <map>

#include "tests/conformance/runner/worker.h"

namespace tenon::conform {

class Pool {
 public:
  // Chooses the back end and the other defaults, and starts the first worker, or throws as it does.
  explicit Pool(Options options);

  const Options& options() const { return options_; }
  const std::string& device_name() const { return device_name_; }
  const std::string& target() const { return target_; }
  const std::vector<std::string>& defined_cases() const { return defined_cases_; }

  // Indices are into AllCases().
  void Queue(size_t index) { queue_.push_back(index); }
  // Of the first seed that did not pass, or of the last. A twin passes if any seed breaks it.
  Result Await(size_t index);

 private:
  struct Slot {
    std::unique_ptr<Worker> worker;
    bool busy = false;
    size_t index = 0;
    uint64_t seed = 0;
    double seconds = 0;
  };

  void StartQueued();
  void Start(Slot& slot);
  Slot& NextToFinish();
  void Finish(Slot& slot);

  Options options_;
  std::string device_name_;
  std::string target_;
  std::vector<std::string> defined_cases_;
  std::vector<Slot> slots_;
  std::deque<size_t> queue_;
  std::map<size_t, Result> results_;
};

}  // namespace tenon::conform
