// A child process that runs cases, so that a hang or a fault takes down only itself.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <span>

#include "tests/conformance/runner/suite.h"

namespace tenon::conform {

class Worker {
 public:
  using Clock = std::chrono::steady_clock;

  // Returns when the child has opened its device, or throws the child's host::Error. The calling
  // process must never have used CUDA, which does not survive a fork.
  explicit Worker(const Options& options);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  const std::string& device_name() const { return device_name_; }
  const std::string& target() const { return target_; }
  // With a frontend's modules: the cases whose kernel they define.
  const std::vector<std::string>& defined_cases() const { return defined_cases_; }

  // `index` is into AllCases().
  void Start(size_t index, uint64_t seed);
  int socket() const { return socket_; }
  Clock::time_point deadline() const { return started_ + timeout_; }
  static int MillisecondsUntil(Clock::time_point deadline);
  // Waits for the result until the deadline. After one with `device_lost`, this worker is finished.
  Result Finish();

 private:
  bool WaitUntil(Clock::time_point deadline) const;
  // Ends the child, and says how it ended.
  std::string Stop();

  pid_t process_ = 0;
  int socket_ = -1;
  std::shared_ptr<char> note_;  // shared with the child
  std::chrono::seconds timeout_;
  Clock::time_point started_;
  std::string device_name_;
  std::string target_;
  std::vector<std::string> defined_cases_;
};

}  // namespace tenon::conform
