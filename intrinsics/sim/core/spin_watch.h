// Interrupts a kernel that spins on its own volatile load, and so never calls the simulator.
#pragma once

#include <ctime>

namespace tenon::sim {

// While it lives, a CPU-time timer samples this host thread with SIGVTALRM. Two samples in a row
// inside the kernel's module, with the same registers and no Tenon call between, are a loop that
// only another thread can end. Where it is cut makes no difference, so a seed still replays.
class SpinWatch {
 public:
  explicit SpinWatch(void (*kernel)());
  SpinWatch(const SpinWatch&) = delete;
  ~SpinWatch();

 private:
  timer_t timer_ = {};
};

}  // namespace tenon::sim
