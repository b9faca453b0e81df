#include "intrinsics/sim/machine/multiprocessors.h"

#include <algorithm>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {

Multiprocessors::Multiprocessors(const Launch& launch)
    : all_(launch.program.reads_smid ? launch.setting.device.multiprocessors : 0),
      one_block_each_(launch.setting.resident_clusters * Count(launch.grid.cluster) <=
                      all_.size()) {}

uint32_t Multiprocessors::Admit() {
  if (all_.empty()) return 0;
  const auto least_busy = [](const Multiprocessor& one) {
    return std::pair(one.blocks, one.admitted);
  };
  const auto chosen = std::ranges::min_element(all_, {}, least_busy);
  ++chosen->blocks;
  ++chosen->admitted;
  return chosen - all_.begin();
}

void Multiprocessors::PassOnPast(Warp& warp) const {
  if (!one_block_each_) return;
  warp.order.Update(kAllLanes,
                    [&](View& view) { view.clock.others = all_[warp.block->multiprocessor].past; });
}

void Multiprocessors::Vacate(const Block& block) {
  if (all_.empty()) return;
  Multiprocessor& own = all_[block.multiprocessor];
  --own.blocks;
  if (!one_block_each_) return;
  own.past = block.exited.clock.others;
  own.past.Add(block.cluster->serial, std::make_shared<const Levels>(block.exited.clock.levels));
}

}  // namespace tenon::sim
