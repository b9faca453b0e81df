#include "intrinsics/gemm/cost.h"

#include <algorithm>
#include <cmath>

namespace tenon::gemm {
namespace {

// Microseconds or shares, fitted to `tenon-bench --sweep` on an H100 SXM.
constexpr double kLaunch = 7.27;
constexpr double kCluster = 0.687;  // more, with clusters
// One step of one tile.
constexpr double kMultiplyColumn = 0.00126;  // for each warpgroup with rows
constexpr double kMultiplyStep = 0.00123;
constexpr double kPromoteStep = 0.0501;
constexpr double kGatherStep = 0.0568;
constexpr double kSharedRow = 4.5e-05;  // for each row that L2 sends, which costs power
constexpr double kReceiveRow = 0.00124;
constexpr double kRequestRow = 0.00165;        // by TMA, at a pitch of whole lines
constexpr double kRequestSectorRow = 0.00194;  // of whole sectors
constexpr double kRequestSplitRow = 0.00273;   // or neither
constexpr double kLoadLatency = 1.26;          // which the stages hide between them
// The share of a step that depends on how busy the whole card is, through its clock.
constexpr double kPowerShare = 0.332;
// One tile.
constexpr double kTile = 0.471;
constexpr double kLastTile = 0.295;     // wasted by a group; less than half, as idle rows cost less
constexpr double kRowStoreTile = 1.44;  // more, without TMA
constexpr double kLastStoreColumn = 0.00835;
constexpr double kSplit = 1.05;
constexpr double kSplitPart = 0.187;
constexpr double kSplitPartColumn = 0.0052;  // for a tile with all its rows
constexpr double kSplitMegabyte = 0.284;
// One megabyte.
constexpr double kDram = 0.389;
constexpr double kDriftMegabytes = 26.1;  // of B in a wave, from which drifting tiles miss L2
constexpr double kDriftShare = 0.436;     // of the repeated reads that then reach DRAM
constexpr double kDynamicShare = 0.577;   // of those, with the work loop
constexpr double kRepack = 0.695;
constexpr double kRepackStart = 1.5;
constexpr double kOverlap = 0.453;      // for the copying warps
constexpr double kOverlapDrag = 0.347;  // on the multiplies beside them
constexpr double kOverlapStart = 5.02;

// The larger, and a little more where the two are close and so do not overlap perfectly.
double Slower(double a, double b) {
  const double a4 = a * a * a * a, b4 = b * b * b * b;
  return std::sqrt(std::sqrt(std::sqrt(a4 * a4 + b4 * b4)));
}

double Megabytes(int64_t rows, int64_t row_bytes) { return 1e-6 * rows * row_bytes; }

double RequestRow(const Matrix& matrix, bool repacked) {
  if (repacked || IsAligned(matrix, 128)) return kRequestRow;
  return IsAligned(matrix, 32) ? kRequestSectorRow : kRequestSplitRow;
}

// What depends only on the problem and the plan.
class Estimate {
 public:
  Estimate(const Problem& problem, const Plan& plan, const Schedule& schedule,
           const Machine& machine)
      : problem_(problem),
        plan_(plan),
        schedule_(schedule),
        machine_(machine),
        resident_(machine.resident_clusters[plan.ClusterSize()]),
        groups_m_(problem.groups_along_k ? 1 : problem.groups),
        groups_k_(problem.groups / groups_m_),
        rows_(std::min<int64_t>(CeilDiv(problem.m, groups_m_), plan.height)),
        a_(Megabytes(problem.m, problem.k * problem.ElementBytes())),
        b_(Megabytes(problem.n * groups_m_, problem.k * problem.ElementBytes())) {}

  double Total() const {
    const double work = Slower(Tiles(), Dram());
    const double copied = RepacksA(problem_, plan_) * a_ + RepacksB(problem_, plan_) * b_;
    const double fixed = kLaunch + (plan_.ClusterSize() > 1) * kCluster + Tail();
    if (copied == 0) return fixed + work;
    if (!plan_.overlap) return fixed + work + kRepackStart + kRepack * copied;
    // The first wave cannot end before its share of the copies, nor the last before them all.
    const double waves = std::max(1.0, Patches() / resident_);
    const double wave_rows =
        std::max<double>(schedule_.band.value, resident_ / schedule_.patch_columns);
    const double first_a = std::min(1.0, wave_rows * plan_.cluster_m * plan_.height / problem_.m);
    const double first_b = std::min(1.0, resident_ / wave_rows / schedule_.patch_columns);
    const double first =
        RepacksA(problem_, plan_) * a_ * first_a + RepacksB(problem_, plan_) * b_ * first_b;
    const double blocks = std::min<double>(schedule_.units, resident_) * plan_.ClusterSize();
    const double rate = kOverlap * machine_.resident_clusters[1] / blocks;
    const double late = Slower(rate * first, work / waves) - work / waves;
    return fixed + kOverlapStart + Slower(work + late + kOverlapDrag * copied, rate * copied);
  }

 private:
  // Groups end in the middle of a patch, on average.
  double Patches() const {
    if (groups_m_ == 1) return schedule_.whole_patches;
    const double rows = 1.0 * problem_.m / (plan_.height * plan_.cluster_m) +
                        (plan_.cluster_m == 1 ? kLastTile : 0.5) * problem_.groups;
    return std::max<double>(rows, std::min(problem_.groups, problem_.m)) * schedule_.patch_columns;
  }

  double Step() const {
    const bool gathers = FusesGather(problem_, plan_);
    const double multiply = kMultiplyColumn * plan_.width * CeilDiv(rows_, 64) + kMultiplyStep +
                            problem_.Promotes() * kPromoteStep + gathers * kGatherStep;
    const double a_row = RequestRow(problem_.StoredA(), RepacksA(problem_, plan_));
    const double b_row = RequestRow(problem_.StoredB(), RepacksB(problem_, plan_));
    const double request = a_row * rows_ / plan_.cluster_n + b_row * plan_.width / plan_.cluster_m;
    const double latency = kLoadLatency / (MakeSharedLayout(problem_, plan_, machine_).stages - 1);
    return Slower(Slower(multiply, latency), Slower(request, kReceiveRow * (rows_ + plan_.width))) +
           kSharedRow * (1.0 * rows_ / plan_.cluster_n + 1.0 * plan_.width / plan_.cluster_m);
  }

  double Tiles() const {
    const double step = Step();
    const double tile = kTile + !StoresByTma(problem_) * kRowStoreTile * rows_ / kTileRows;
    const auto waves = [&](double units, double steps) {
      const double exact = units / resident_;
      const double count = problem_.groups > 1 ? std::max(1.0, exact + 0.5) : std::ceil(exact);
      const double busy = units * plan_.ClusterSize() / machine_.resident_clusters[1];
      return count * tile + (count + (busy - count) * kPowerShare) * steps * step;
    };
    const double k_blocks = 1.0 * schedule_.k_blocks / groups_k_ + (groups_k_ > 1 ? 0.5 : 0);
    return waves(Patches(), k_blocks) +
           waves(SplitUnits(), schedule_.split_k_blocks) * (SplitUnits() > 0);
  }

  double Dram() const {
    return kDram * (a_ + b_ + RereadB() + Megabytes(problem_.m * groups_k_, 2 * problem_.n));
  }

  // A group's last tiles are quicker than the others, so a static schedule's blocks drift apart and
  // each reads B from DRAM for itself.
  double RereadB() const {
    if (groups_m_ == 1) return 0;
    const double readers = Patches() / schedule_.patch_columns / problem_.groups;
    const double wave = b_ / problem_.groups / schedule_.patch_columns * resident_ / readers;
    const double lost =
        std::clamp(wave / kDriftMegabytes - 1, 0.0, 1.0) * (plan_.dynamic ? kDynamicShare : 1);
    return b_ * std::max(0.0, readers - 1) * lost * kDriftShare;
  }

  // What follows the last multiply.
  double Tail() const {
    const double columns = plan_.width * RoundUp(rows_, kWarpRows) / double{kTileRows};
    if (SplitUnits() == 0) return kLastStoreColumn * columns;
    const double parts =
        1e-6 * SplitUnits() * plan_.ClusterSize() * columns * kTileRows * sizeof(float);
    return kLastStoreColumn * columns + kSplitMegabyte * parts +
           kSplit * std::ceil(SplitUnits() / resident_) +
           (schedule_.splits.value - 1) * (kSplitPart + kSplitPartColumn * columns);
  }

  double SplitUnits() const { return schedule_.units - schedule_.whole_patches; }

  const Problem& problem_;
  const Plan& plan_;
  const Schedule& schedule_;
  const Machine& machine_;
  const double resident_;
  const int64_t groups_m_, groups_k_;
  const int64_t rows_;  // of a tile
  const double a_, b_;  // megabytes
};

}  // namespace

double PredictMicroseconds(const Problem& problem, const Plan& plan, const Schedule& schedule,
                           const Machine& machine) {
  return Estimate(problem, plan, schedule, machine).Total();
}

}  // namespace tenon::gemm
