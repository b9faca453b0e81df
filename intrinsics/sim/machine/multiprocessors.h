// Which multiprocessor each block runs on, for a kernel that reads %smid.
//
// Where only one block fits on each, a block follows the one before it there. CUTLASS's grouped
// GEMMs count on that: they keep a tensor map for each multiprocessor.
#pragma once

#include <vector>

#include "intrinsics/sim/machine/cluster.h"

namespace tenon::sim {

class Multiprocessors {
 public:
  explicit Multiprocessors(const Launch& launch);

  // Chooses one for a block.
  uint32_t Admit();
  // For each warp that has just started.
  void PassOnPast(Warp& warp) const;
  void Vacate(const Block& block);

 private:
  struct Multiprocessor {
    uint32_t blocks = 0, admitted = 0;
    ClusterLevels past;
  };

  std::vector<Multiprocessor> all_;  // empty for other kernels
  bool one_block_each_;
};

}  // namespace tenon::sim
