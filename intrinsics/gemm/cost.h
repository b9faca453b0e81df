// The cost model: how many microseconds a plan takes, from a cold L2.
#pragma once

#include <cmath>

#include "intrinsics/gemm/costs.h"
#include "intrinsics/gemm/small_layout.h"

namespace tenon::gemm {

// The part that no plan of the wgmma kernel avoids.
double PredictDram(const Problem& problem, const Costs& costs);
// The kernel that repacks operands before either of the others.
double PredictRepack(const Problem& problem, const Plan& plan, const Costs& costs);
double PredictWgmma(const Problem& problem, const Plan& plan, const Schedule& schedule,
                    const Machine& machine, const Costs& costs);
double PredictSmall(const Problem& problem, const Plan& plan, const small::Layout& layout,
                    const Machine& machine, const Costs& costs);

inline double Predict(const Problem& problem, const Plan& plan, const Machine& machine,
                      const Costs& costs) {
  if (!plan.small)
    return PredictWgmma(problem, plan, MakeSchedule(problem, plan, machine), machine, costs);
  return PredictSmall(problem, plan, small::Layout(problem, plan, machine), machine, costs);
}

// The largest, and a little more where others are close to it and so do not overlap it perfectly.
double Slowest(auto... times) {
  const auto square = [](double x) { return x * x; };
  return std::sqrt(std::sqrt(std::sqrt((square(square(square(times))) + ...))));
}

inline double Megabytes(int64_t rows, int64_t row_bytes) { return 1e-6 * rows * row_bytes; }

}  // namespace tenon::gemm
