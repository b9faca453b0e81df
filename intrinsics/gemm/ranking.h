// Chooses among the plans of a problem, by the cost model.
#pragma once

#include <vector>

#include "intrinsics/gemm/plan.h"

namespace tenon::gemm {

// The plans worth considering, with the lowest predicted time first.
std::vector<Plan> RankPlans(const Problem& problem, const Machine& machine);

// The first of those, found sooner. With none, it is the plainest plan, which WhyUnsupported
// refuses.
Plan ChoosePlan(const Problem& problem, const Machine& machine);

}  // namespace tenon::gemm
