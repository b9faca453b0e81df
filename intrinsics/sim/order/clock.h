// Vector clocks: what a thread knows to have happened.
//
// An agent is whatever accesses memory in a sequence: a warp, a warp's queue of asynchronous
// operations, or the operations that complete on one mbarrier. A cluster numbers its own agents.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "intrinsics/sim/program/instruction.h"

namespace tenon::sim {

using Agent = uint16_t;

// What some lanes of an agent did up to a time. Times start at 1.
struct Epoch {
  bool operator==(const Epoch&) const = default;

  Agent agent = 0;
  uint32_t time = 0;
  Lanes lanes = kAllLanes;
};

// A time for each lane of each agent. Lanes usually share one.
class Times {
 public:
  // Those of the epoch's lanes that are not known to have reached its time.
  Lanes Missing(const Epoch& epoch) const {
    if (epoch.agent < whole_.size() && epoch.time <= whole_[epoch.agent]) return 0;
    return parts_.empty() ? epoch.lanes : MissingFromParts(epoch);
  }
  void Add(const Epoch& epoch);
  void Join(const Times& other);
  void Clear();
  bool operator==(const Times&) const = default;

 private:
  // An agent some of whose lanes are later than others. Clocks share the times, so that a join
  // mostly finds the same pointer on both sides.
  struct Part {
    bool operator==(const Part& other) const {
      return agent == other.agent && *times == *other.times;
    }

    uint32_t agent, latest;
    std::shared_ptr<const std::array<uint32_t, kWarpSize>> times;  // by lane
  };

  void Merge(Part& part, const Part& other);
  Lanes MissingFromParts(const Epoch& epoch) const;

  std::vector<uint32_t> whole_;  // by agent: the time of its earliest lane
  std::vector<Part> parts_;      // in order of agent
};

// How strongly an access is known to lie in the past.
enum Level : uint8_t {
  kReached,       // through any barrier or mbarrier. Enough for a finished asynchronous operation
  kOrdered,       // through a release and an acquire of any scope. Enough for a read
  kVisible,       // through a release and an acquire whose scopes hold both threads
  kFencedShared,  // a proxy fence for shared memory has followed it
  kFencedGlobal,
  kLevels
};

using LevelSet = uint8_t;
constexpr LevelSet LevelBit(Level level) { return 1 << level; }
constexpr LevelSet kAllLevels = (1 << kLevels) - 1;
constexpr LevelSet kUnfencedLevels = LevelBit(kReached) | LevelBit(kOrdered) | LevelBit(kVisible);

using Levels = std::array<Times, kLevels>;

// The Levels of any number of clusters, by serial number. Copies share their nodes, so that passing
// it through a million blocks costs each of them a path of the tree.
class ClusterLevels {
 public:
  bool empty() const { return root_ == nullptr; }
  const Levels* Find(uint32_t cluster) const;
  void Add(uint32_t cluster, std::shared_ptr<const Levels> levels);
  void Join(const ClusterLevels& other);

 private:
  void Grow(uint32_t height);

  std::shared_ptr<const void> root_;  // Levels at height 0, and a node above that
  uint32_t height_ = 0;
};

struct Clock {
  void Add(const Epoch& epoch, LevelSet which);
  void Join(const Clock& other, LevelSet which = kAllLevels);
  void Clear();

  Levels levels;                 // of this cluster
  ClusterLevels others;          // it travels with kVisible
  ClusterLevels fenced_others;   // `others`, at the latest proxy fence for global memory
  bool after_grid_wait = false;  // griddepcontrol.wait has returned
};

}  // namespace tenon::sim
