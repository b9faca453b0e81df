#include "tests/gemm/cost.h"

#include <algorithm>

namespace tenon::gemm {

double PredictMicroseconds(const Problem& problem, const Plan& plan, const Schedule& schedule,
                           const Machine& machine) {
  const double resident = machine.resident_clusters[plan.ClusterSize()];
  const double rows = problem.m <= 64 ? 64 : 128;
  const double loaded =
      (std::min<double>(rows, problem.m) / plan.cluster_n + 1.0 * plan.width / plan.cluster_m);
  const double tensor = std::max(plan.width * rows / 32, 2 * (rows + plan.width) * 0.9);
  const double step = (std::max(tensor, loaded * 128 / 45) + 0.15 * loaded + 20) / 1700;
  const double split_units = schedule.units - schedule.whole_patches;
  const int64_t whole = schedule.whole_patches - (problem.groups - 1) * schedule.patch_columns / 2;
  const double waves = CeilDiv(whole, resident);
  const double split_waves = CeilDiv(split_units, resident);
  double time = waves * (schedule.k_steps * step + 0.3) +
                split_waves * (CeilDiv(schedule.k_steps, schedule.splits) * step + 1);
  const double bytes =
      (problem.m + problem.n * problem.groups) * problem.k * problem.ElementBytes() +
      2.0 * problem.m * problem.n;
  time = std::max(time, bytes / 2.8e6) + 0.1 * std::min(time, bytes / 2.8e6);
  const double share = std::min<double>(problem.m + 15, 128) / 128 * plan.width / 256;
  if (split_units > 0) time += 1.5 + schedule.splits * (0.4 + 1.2 * share);
  return 4 + time + 1.5 * share;
}

}  // namespace tenon::gemm
