#include "intrinsics/gemm/ranking.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "intrinsics/gemm/cost.h"

namespace tenon::gemm {
namespace {

constexpr Costs kCosts;

// Predicts each plan worth considering. With `best_only`, it skips those that cannot win.
class Search {
 public:
  Search(const Problem& problem, const Machine& machine, bool best_only)
      : problem_(problem), machine_(machine), best_only_(best_only) {
    if (!small::WhyUnsupported(problem)) TrySmall();
    TryWgmma();
  }

  std::vector<Plan> Ranking() const {
    std::vector<Plan> plans;
    plans.reserve(found_.size());
    for (const auto& [time, plan] : found_) plans.push_back(plan);
    return plans;
  }

 private:
  void Add(double time, const Plan& plan) {
    if (time >= limit_) return;
    found_.emplace(time, plan);
    if (best_only_) limit_ = time;
  }

  void TryWgmma() {
    const double least = kCosts.launch + PredictDram(problem_, kCosts);
    const std::string_view kind = KindOf(problem_);
    for (const Variants& row : kVariants) {
      for (const uint32_t width : row.widths) {
        if (row.kind != kind || width == 0 || least >= limit_) break;
        for (const auto& [m, n] : {std::pair{1U, 1U}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}}) {
          // Every block of the first cluster has something to do.
          if (problem_.m > row.height * (m - 1) && problem_.n > width * (n - 1))
            TryOptions({.width = width, .cluster_m = m, .cluster_n = n, .height = row.height});
        }
      }
    }
  }

  // Every choice of how operands and tiles arrive, with no two that do the same thing.
  void TryOptions(Plan plan) {
    // TMA takes twice as long over rows that start in the middle of a 32-byte sector.
    const bool a = RepacksA(problem_, plan), b = RepacksB(problem_, plan);
    const bool may_repack_a = !a && (problem_.gather || !IsAligned(problem_.StoredA(), 32));
    const bool may_repack_b = !b && (problem_.gather_b || !IsAligned(problem_.StoredB(), 32));
    for (uint32_t options = 0; options < 16; ++options) {
      plan.repack_a = options & 1, plan.repack_b = options & 2;
      plan.dynamic = options & 4, plan.overlap = options & 8;
      if ((plan.repack_a && !may_repack_a) || (plan.repack_b && !may_repack_b) ||
          (plan.dynamic && problem_.groups == 1) ||
          (plan.overlap && !a && !b && !plan.repack_a && !plan.repack_b)) {
        continue;
      }
      if (!WhyUnsupported(problem_, plan, machine_)) TrySplits(plan);
    }
  }

  // The whole tiles, and the best way to split those of the last wave.
  void TrySplits(Plan plan) {
    const Schedule whole = MakeSchedule(problem_, plan, machine_);
    const double whole_time = PredictWgmma(problem_, plan, whole, machine_, kCosts);
    Add(whole_time, plan);
    const uint32_t resident = machine_.resident_clusters[plan.ClusterSize()];
    const uint32_t last_wave = whole.units % resident;
    const double busy = 1.0 * whole.units / RoundUp(whole.units, resident);
    const double least = kCosts.launch + kCosts.split + (whole_time - kCosts.launch) * busy;
    if (problem_.group_sizes || last_wave == 0 || least >= limit_) return;
    std::pair best = {kNever, plan};
    for (const uint32_t splits : {2, 3, 4, 5, 6, 8, 12, 16}) {
      if (splits * last_wave > 3 * resident) break;
      plan.splits = splits;
      const Schedule schedule = MakeSchedule(problem_, plan, machine_);
      if (schedule.splits.value != splits) continue;
      const double time = PredictWgmma(problem_, plan, schedule, machine_, kCosts);
      if (time < best.first) best = {time, plan};
    }
    Add(best.first, best.second);
  }

  // The sides of tiles that divide the operand evenly. Along a contiguous M or N, only whole lines
  // load quickly.
  std::vector<uint32_t> Sides(bool is_b, bool left) const {
    const int64_t size = is_b ? problem_.n : problem_.m;
    const bool k_major = small::Stored(problem_, is_b).k_major;
    std::vector<uint32_t> sides;
    for (const uint32_t most : {16, 32, 48, 64, 96, 128}) {
      if (!k_major && (!std::has_single_bit(most) || (left && most < 64))) continue;
      const uint32_t side =
          k_major || size <= most ? RoundUp(CeilDiv(size, CeilDiv(size, most)), 8) : most;
      if (sides.empty() || side > sides.back()) sides.push_back(side);
    }
    return sides;
  }

  void TrySmall() {
    const uint32_t multiprocessors = machine_.resident_clusters[1];
    // Beyond a wave of its largest tiles, only a thin problem does well without multicast.
    constexpr int64_t kTile = small::kLargestTile;
    if (std::min(problem_.m, problem_.n) > 4 * kTile &&
        problem_.m * problem_.n > multiprocessors * kTile * kTile)
      return;
    for (const bool swapped : {false, true}) {
      const auto [rows, columns] =
          swapped ? std::pair(problem_.n, problem_.m) : std::pair(problem_.m, problem_.n);
      const std::vector<uint32_t> heights = Sides(swapped, true), widths = Sides(!swapped, false);
      for (const uint32_t height : heights) {
        for (const uint32_t width : widths) {
          const int64_t tiles = CeilDiv(rows, height) * CeilDiv(columns, width);
          // Small tiles are only for filling the device.
          if (tiles > 2 * multiprocessors &&
              (height < heights.back() / 2 || width < widths.back() / 2))
            continue;
          TrySmallSplits({.width = width, .height = height, .small = true, .swapped = swapped},
                         tiles);
        }
      }
    }
  }

  // In one cluster, or in as many as fill the device.
  void TrySmallSplits(Plan plan, int64_t tiles) {
    const int64_t k_blocks = CeilDiv(problem_.k, small::kBlockK);
    for (uint32_t size = 1; size <= kLargestCluster; size *= 2) {
      const int64_t clusters = machine_.resident_clusters[size];
      if (size > 1 && (size > k_blocks || tiles > 2 * clusters)) break;
      plan.splits = plan.cluster_k = size;
      TryRepacks(plan);
      // Adding up through global memory takes as long as many k-blocks.
      const int64_t most =
          std::min({clusters / tiles, k_blocks / (4 * size), int64_t{small::kMostSplits / size}});
      for (const int64_t count : {most, most / 2}) {
        if (count < 2) break;
        // No more than it takes to make the longest that short.
        plan.splits = RoundUp(CeilDiv(k_blocks, CeilDiv(k_blocks, size * count)), size);
        TryRepacks(plan);
      }
    }
  }

  void TryRepacks(Plan plan) {
    if (small::WhyUnsupported(problem_, plan, machine_)) return;
    const small::Layout layout(problem_, plan, machine_);
    Add(PredictSmall(problem_, plan, layout, machine_, kCosts), plan);
    plan.repack_a = layout.operands[plan.swapped].alignment < 16;
    plan.repack_b = layout.operands[!plan.swapped].alignment < 16;
    if (plan.repack_a || plan.repack_b) Add(Predict(problem_, plan, machine_, kCosts), plan);
  }

  static constexpr double kNever = std::numeric_limits<double>::infinity();

  const Problem& problem_;
  const Machine& machine_;
  const bool best_only_;
  double limit_ = kNever;
  std::multimap<double, Plan> found_;
};

std::vector<Plan> Rank(const Problem& problem, const Machine& machine, bool best_only) {
  if (problem.m == 0 || problem.n == 0) return {Plan{}};
  if (machine.has_tcgen05) return {kTcgen05};
  if (!machine.has_wgmma || problem.Scaled()) return {Plan{}};
  return Search(problem, machine, best_only).Ranking();
}

}  // namespace

std::vector<Plan> RankPlans(const Problem& problem, const Machine& machine) {
  return Rank(problem, machine, /*best_only=*/false);
}

Plan ChoosePlan(const Problem& problem, const Machine& machine) {
  const std::vector<Plan> plans = Rank(problem, machine, /*best_only=*/true);
  return plans.empty() ? Plan{} : plans.front();
}

}  // namespace tenon::gemm
