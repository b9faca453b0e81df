// The cost model of the wgmma kernel.
#include <algorithm>

#include "intrinsics/gemm/cost.h"

namespace tenon::gemm {
namespace {

// What depends only on the problem and the plan.
class Estimate {
 public:
  Estimate(const Problem& problem, const Plan& plan, const Schedule& schedule,
           const Machine& machine, const Costs& costs)
      : problem_(problem),
        plan_(plan),
        schedule_(schedule),
        machine_(machine),
        costs_(costs),
        repacks_a_(RepacksA(problem, plan)),
        repacks_b_(RepacksB(problem, plan)),
        resident_(machine.resident_clusters[plan.ClusterSize()]),
        groups_m_(problem.groups_along_k ? 1 : problem.groups),
        groups_k_(problem.groups / groups_m_),
        rows_(std::min<int64_t>(CeilDiv(problem.m, groups_m_), plan.height)),
        a_(Megabytes(problem.m, problem.k * problem.ElementBytes())),
        b_(Megabytes(problem.n * groups_m_, problem.k * problem.ElementBytes())) {}

  double Total() const {
    const double work = Slowest(Tiles(), Dram());
    const double copied = repacks_a_ * a_ + repacks_b_ * b_;
    const double fixed = costs_.launch + (plan_.ClusterSize() > 1) * costs_.cluster + Tail();
    if (copied == 0) return fixed + work;
    if (!plan_.overlap) return fixed + work + PredictRepack(problem_, plan_, costs_);
    // The first wave cannot end before its share of the copies, nor the last before them all.
    const double waves = std::max(1.0, Patches() / resident_);
    const double wave_rows = std::max<double>(schedule_.band, resident_ / schedule_.patch_columns);
    const double first_a = std::min(1.0, wave_rows * plan_.cluster_m * plan_.height / problem_.m);
    const double first_b = std::min(1.0, resident_ / wave_rows / schedule_.patch_columns);
    const double first = repacks_a_ * a_ * first_a + repacks_b_ * b_ * first_b;
    const double blocks = std::min<double>(schedule_.units, resident_) * plan_.ClusterSize();
    const double rate = costs_.overlap * machine_.resident_clusters[1] / blocks;
    const double late = Slowest(rate * first, work / waves) - work / waves;
    return fixed + costs_.overlap_start +
           Slowest(work + late + costs_.overlap_drag * copied, rate * copied);
  }

 private:
  // Groups end in the middle of a patch, on average.
  double Patches() const {
    if (groups_m_ == 1) return schedule_.whole_patches;
    const double rows = 1.0 * problem_.m / (plan_.height * plan_.cluster_m) +
                        (plan_.cluster_m == 1 ? costs_.last_tile : 0.5) * problem_.groups;
    return std::max<double>(rows, std::min(problem_.groups, problem_.m)) * schedule_.patch_columns;
  }

  // For TMA to ask for `size` of an operand's M or N. Where those are contiguous it loads whole
  // boxes, and each tile's start must be aligned too.
  double Request(const Matrix& matrix, bool k_major, bool repacked, int64_t size,
                 int64_t tile) const {
    const uintptr_t rows =
        repacked ? 0 : reinterpret_cast<uintptr_t>(matrix.base) | matrix.pitch_bytes;
    const uintptr_t bits = rows | (k_major ? 0 : 2 * tile);
    const double row = bits % 128 == 0  ? costs_.request_row
                       : bits % 32 == 0 ? costs_.request_sector_row
                                        : costs_.request_split_row;
    return row * (k_major ? size : RoundUp(size, kBoxElements));
  }

  double KBlock() const {
    const bool gathers = FusesGather(problem_, plan_);
    const double multiply = costs_.multiply_column * plan_.width * CeilDiv(rows_, 64) +
                            costs_.multiply_k_block + problem_.Promotes() * costs_.promote_k_block +
                            gathers * costs_.gather_k_block;
    const double request =
        Request(problem_.StoredA(), problem_.a.k_major, repacks_a_, rows_, plan_.height) /
            plan_.cluster_n +
        Request(problem_.StoredB(), problem_.b.k_major, repacks_b_, plan_.width, plan_.width) /
            plan_.cluster_m;
    const double latency =
        costs_.load_latency / (MakeSharedLayout(problem_, plan_, machine_).stages - 1);
    const double columns = problem_.b.k_major ? plan_.width : RoundUp(plan_.width, kBoxElements);
    return Slowest(multiply, latency, request, costs_.receive_row * (rows_ + columns)) +
           costs_.request_share * request;
  }

  // What a tile's stores add to the time of ones that go by TMA, behind the multiplies.
  double Stores() const {
    const Matrix c = problem_.StoredC();
    const bool vectors = IsAligned(c) && (c.columns % 8 == 0 || c.columns > 4 * plan_.width);
    const double path = !vectors           ? costs_.row_store_tile
                        : problem_.scatter ? costs_.scatter_tile
                                           : 0;
    return path * rows_ / kTileRows + (plan_.height > kTileRows) * costs_.tall_tile;
  }

  double Tiles() const {
    const double k_block = KBlock();
    const double tile = costs_.tile + Stores();
    const auto waves = [&](double units, double k_blocks) {
      const double exact = units / resident_;
      const double count = problem_.groups > 1 ? std::max(1.0, exact + 0.5) : std::ceil(exact);
      const double busy = units * plan_.ClusterSize() / machine_.resident_clusters[1];
      return count * tile + (count + (busy - count) * costs_.power_share) * k_blocks * k_block;
    };
    const double k_blocks = 1.0 * schedule_.k_blocks / groups_k_ + (groups_k_ > 1 ? 0.5 : 0);
    const bool uneven = problem_.groups > 1 && !plan_.dynamic && Patches() > 2 * resident_;
    return waves(Patches(), k_blocks) * (1 + uneven * costs_.uneven_share) +
           waves(SplitUnits(), schedule_.split_k_blocks) * (SplitUnits() > 0);
  }

  double Dram() const { return PredictDram(problem_, costs_) + costs_.dram * RereadB(); }

  // A group's last tiles are quicker than the others, so a static schedule's blocks drift apart and
  // each reads B from DRAM for itself.
  double RereadB() const {
    if (groups_m_ == 1) return 0;
    const double readers = Patches() / schedule_.patch_columns / problem_.groups;
    const double wave = b_ / problem_.groups / schedule_.patch_columns * resident_ / readers;
    const double lost = std::clamp(wave / costs_.drift_megabytes - 1, 0.0, 1.0) *
                        (plan_.dynamic ? costs_.dynamic_share : 1);
    return b_ * std::max(0.0, readers - 1) * lost * costs_.drift_share;
  }

  // What follows the last multiply.
  double Tail() const {
    const double columns = plan_.width * RoundUp(rows_, kWarpRows) / double{kTileRows};
    if (SplitUnits() == 0) return costs_.last_store_column * columns;
    const double parts =
        1e-6 * SplitUnits() * plan_.ClusterSize() * columns * kTileRows * sizeof(float);
    return costs_.last_store_column * columns + costs_.split_megabyte * parts +
           costs_.split * std::ceil(SplitUnits() / resident_) +
           (schedule_.splits.value - 1) * (costs_.split_part + costs_.split_part_column * columns);
  }

  double SplitUnits() const { return schedule_.units - schedule_.whole_patches; }

  const Problem& problem_;
  const Plan& plan_;
  const Schedule& schedule_;
  const Machine& machine_;
  const Costs& costs_;
  const bool repacks_a_, repacks_b_;
  const double resident_;
  const int64_t groups_m_, groups_k_;
  const int64_t rows_;  // of a tile
  const double a_, b_;  // megabytes
};

}  // namespace

double PredictRepack(const Problem& problem, const Plan& plan, const Costs& costs) {
  const auto copy = [&](const Matrix& matrix, bool gathered, int64_t gathered_rows) {
    const int64_t rows = gathered ? gathered_rows : matrix.rows;
    const int64_t bytes = matrix.columns * problem.ElementBytes();
    return Slowest(costs.repack * Megabytes(rows, RoundUp(bytes, kKBlockBytes)),
                   costs.repack_block * CeilDiv(rows, kRepackRows) * CeilDiv(bytes, kRepackBytes));
  };
  double time = costs.repack_start;
  if (RepacksA(problem, plan))
    time += copy(problem.StoredA(), problem.gather, problem.a.k_major ? problem.m : problem.k);
  if (RepacksB(problem, plan)) time += copy(problem.StoredB(), problem.gather_b, problem.k);
  return time;
}

double PredictDram(const Problem& problem, const Costs& costs) {
  const int64_t groups_m = problem.groups_along_k ? 1 : problem.groups;
  return costs.dram *
             Megabytes(problem.m + problem.n * groups_m, problem.k * problem.ElementBytes()) +
         costs.dram_write * Megabytes(problem.m * (problem.groups / groups_m), 2 * problem.n);
}

double PredictWgmma(const Problem& problem, const Plan& plan, const Schedule& schedule,
                    const Machine& machine, const Costs& costs) {
  return Estimate(problem, plan, schedule, machine, costs).Total();
}

}  // namespace tenon::gemm
