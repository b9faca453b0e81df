#include "intrinsics/sim/machine/launch.h"

#include <algorithm>
#include <numeric>

namespace tenon::sim {

tenon_dim3 PointAt(uint64_t index, tenon_dim3 size) {
  if (index < size.x) return {static_cast<uint32_t>(index), 0, 0};
  const uint64_t row = index / size.x;
  return {static_cast<uint32_t>(index % size.x), static_cast<uint32_t>(row % size.y),
          static_cast<uint32_t>(row / size.y)};
}

tenon_dim3 Grid::BlockId(uint32_t serial, uint32_t rank) const {
  const tenon_dim3 outer = PointAt(serial - first_serial, clusters());
  const tenon_dim3 inner = PointAt(rank, cluster);
  return {outer.x * cluster.x + inner.x, outer.y * cluster.y + inner.y,
          outer.z * cluster.z + inner.z};
}

Launch::Launch(LaunchSetting& setting)
    : setting(setting),
      grid(setting.grids.back()),
      program(*grid.program),
      executed(program.code.size()),
      random_(setting.seed) {}

// Clusters start in any order within a wave of as many as fit at once. So one may wait for an
// earlier one, as on a GPU.
std::optional<uint32_t> Launch::TakePendingCluster() {
  if (wave_.empty()) {
    wave_.resize(
        std::min<uint64_t>(setting.resident_clusters, Count(grid.clusters()) - next_wave_));
    std::iota(wave_.begin(), wave_.end(), grid.first_serial + next_wave_);
    next_wave_ += wave_.size();
    for (size_t i = wave_.size(); i > 1; --i) std::swap(wave_[i - 1], wave_[Random(i)]);
  }
  if (wave_.empty()) return std::nullopt;
  const uint32_t serial = wave_.back();
  wave_.pop_back();
  return serial;
}

std::optional<tenon_dim3> Launch::CancelCluster() {
  if (setting.cooperative_workspace != nullptr) return std::nullopt;
  const std::optional<uint32_t> serial = TakePendingCluster();
  if (!serial) return std::nullopt;
  finished_blocks += Count(grid.cluster);
  return grid.BlockId(*serial, 0);
}

}  // namespace tenon::sim
