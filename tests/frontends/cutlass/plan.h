// Between the check, which knows nothing of CUTLASS, and CUTLASS's host code.
#pragma once

#include <cstddef>
#include <vector>

#include "tenon/host.h"

// D = alpha * A * B + beta * C. A is m by k, and B is k by n. C and D are row-major.
struct Problem {
  int m, n, k;
  float alpha, beta;
  void *a, *b, *c, *d;
  void *a_scales, *b_scales;  // null unless it is block-scaled
};

struct Plan {
  tenon_launch_config launch;
  std::vector<std::byte> parameters;
};

// Throws if CUTLASS refuses the problem. Its workspace lasts as long as the device.
Plan MakePlan(tenon_device* device, const Problem& problem);

// Throws the host API's last error.
void Check(tenon_status status);
