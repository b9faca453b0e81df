// How to run a problem.
#pragma once

#include <array>
#include <string>

#include "intrinsics/gemm/variants.h"

namespace tenon::gemm {

constexpr uint32_t kLargestCluster = 8;

struct Machine {
  uint32_t shared_bytes = 0;
  bool has_wgmma = false;
  std::array<uint32_t, kLargestCluster + 1> resident_clusters = {};  // by cluster size
  bool has_tcgen05 = false;
};

struct Plan {
  uint32_t width = 0;  // of a tile; 0 chooses the mma.sync kernel, which ignores the rest
  uint32_t cluster_m = 1, cluster_n = 1;
  uint32_t splits = 1;  // along K, of the tiles that do not fill the last wave
  // Copy the operand to an aligned pitch first. One that is not aligned is always copied,
  // except by the small kernel.
  bool repack_a = false, repack_b = false;
  // Copy inside the GEMM, behind its multiplies, instead of in a kernel before it.
  bool overlap = false;
  // Take work from the launch-control loop, which pays with groups, or when another kernel holds
  // multiprocessors.
  bool dynamic = false;
  bool tcgen05 = false;  // only in kTcgen05
  uint32_t height = kTileRows;
  // The small kernel, which also reads `splits`. Its height and width are multiples of 8, to 128.
  bool small = false;
  bool swapped = false;    // the tile's height runs along N, and its width along M
  uint32_t cluster_k = 1;  // how many of the splits are added up in a cluster's shared memory

  uint32_t ClusterSize() const { return cluster_m * cluster_n; }
  std::string ToString() const;
  bool operator==(const Plan&) const = default;
};

// The Blackwell kernel's one plan.
constexpr Plan kTcgen05 = {
    .width = 128, .cluster_m = 2, .cluster_n = 2, .dynamic = true, .tcgen05 = true};

bool RepacksA(const Problem& problem, const Plan& plan);
bool RepacksB(const Problem& problem, const Plan& plan);
// Whether the kernel's producers gather an operand straight into shared memory.
bool FusesGather(const Problem& problem, const Plan& plan);

// Why the plan cannot run the problem, or null.
const char* WhyUnsupported(const Problem& problem, const Plan& plan, const Machine& machine);

// The parts of the kernel's parameters that need no device.
Schedule MakeSchedule(const Problem& problem, const Plan& plan, const Machine& machine);
SharedLayout MakeSharedLayout(const Problem& problem, const Plan& plan, const Machine& machine);

// The rows and columns of C that the first `waves` waves of tiles lie within. They may pass its
// end.
struct Extent {
  int64_t rows, columns;
};
Extent ExtentOfWaves(int64_t waves, const Schedule& schedule, const Plan& plan,
                     const Machine& machine);

// Fills in which strips are copied when, for the jobs that `overlap` already has.
void OrderCopies(const Schedule& schedule, const Plan& plan, const Machine& machine,
                 InlineRepack& overlap);

}  // namespace tenon::gemm
