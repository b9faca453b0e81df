// One run of one kernel.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "intrinsics/sim/machine/allocations.h"
#include "intrinsics/sim/machine/cluster.h"
#include "intrinsics/sim/machine/racing_loads.h"
#include "intrinsics/sim/machine/report.h"
#include "intrinsics/sim/machine/uninitialised.h"
#include "intrinsics/sim/program/program.h"

namespace tenon::sim {

inline uint64_t Count(tenon_dim3 size) { return uint64_t{size.x} * size.y * size.z; }
// The point of a box that has this index, with x fastest.
tenon_dim3 PointAt(uint64_t index, tenon_dim3 size);

// A launch's shape. It is kept while later launches may overlap it.
struct Grid {
  tenon_dim3 clusters() const {
    return {blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z};
  }
  uint32_t warps() const { return (Count(threads) + kWarpSize - 1) / kWarpSize; }
  uint32_t shared_end() const { return program->dynamic_shared_offset + dynamic_shared_bytes; }
  tenon_dim3 BlockId(uint32_t serial, uint32_t rank) const;

  std::shared_ptr<const Program> program;
  tenon_dim3 blocks, threads, cluster;  // no side is 0
  bool has_clusters;                    // the launch or the kernel names a cluster size
  uint32_t dynamic_shared_bytes;
  uint32_t first_serial;  // of cluster 0. The others follow in order
};

struct LaunchSetting {
  const std::vector<Grid>& grids;  // the earlier ones that this may overlap, then its own
  std::vector<std::byte> parameters;
  Allocations& allocations;
  const tenon_device_info& device;
  States& overlap_states;  // they last as long as `grids`
  uint32_t resident_clusters;
  const void* cooperative_workspace;  // null unless the launch is cooperative
  uint64_t seed;
  uint64_t id;  // counts the device's launches
  // Called now and then with the blocks that have finished. It may throw.
  std::function<void(uint64_t)> heartbeat;
};

class Launch {
 public:
  explicit Launch(LaunchSetting& setting);

  // Throws a Report.
  void Run();

  // Less than `bound`, as the seed chooses.
  uint32_t Random(uint32_t bound) {
    return uint64_t{static_cast<uint32_t>(random_())} * bound >> 32;
  }
  // Something that another thread could see has changed, so this is no deadlock.
  void Progress() { progressed = true; }
  // Withdraws a cluster that has not started, and gives its first block.
  std::optional<tenon_dim3> CancelCluster();

  LaunchSetting& setting;
  const Grid& grid;
  const Program& program;
  UninitialisedReads uninitialised;
  RacingLoads racing_loads;
  States states;

  std::vector<Report> warnings;
  std::set<std::pair<uint32_t, Fault>> warned;  // by instruction
  std::string printed;
  std::vector<uint8_t> executed;  // by instruction
  uint64_t warp_instructions = 0, thread_instructions = 0, finished_blocks = 0;
  uint64_t nanoseconds = 0;  // slept
  uint64_t polls = 0;        // since the last progress
  bool progressed = false;
  // While a deadlock is suspected, each turn ends at a backward branch.
  bool examining = false;

 private:
  friend class Scheduler;

  std::optional<uint32_t> TakePendingCluster();

  std::mt19937_64 random_;
  std::vector<uint32_t> wave_;  // the next clusters to start, last first
  uint64_t next_wave_ = 0;
};

}  // namespace tenon::sim
