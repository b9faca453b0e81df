// The cost model.
#pragma once

#include "intrinsics/gemm/plan.h"

namespace tenon::gemm {

double PredictMicroseconds(const Problem& problem, const Plan& plan, const Schedule& schedule,
                           const Machine& machine);

}  // namespace tenon::gemm
