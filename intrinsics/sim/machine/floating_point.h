// The host's floating-point environment, while constants are folded or a kernel runs.
#pragma once

#include <cfenv>

namespace tenon::sim {

// The caller may round otherwise, flush subnormals, or trap on an invalid operation.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

}  // namespace tenon::sim
