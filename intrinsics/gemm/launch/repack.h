// Copies of operands whose rows TMA cannot address.
#pragma once

#include "intrinsics/gemm/launch/launch.h"

namespace tenon::gemm {

// Points the problem at aligned copies of the operands that need them, and says how to make those.
void Redirect(Call& call, Problem& problem, const Plan& plan, RepackJob (&jobs)[2]);

// Returns whether there was anything to launch.
bool LaunchRepack(Call& call, const RepackJob (&jobs)[2]);

}  // namespace tenon::gemm
