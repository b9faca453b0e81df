// The blocks that are running. A launch without clusters has one block in each.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "intrinsics/sim/machine/memory.h"
#include "intrinsics/sim/machine/warp.h"
#include "tenon/host.h"

namespace tenon::sim {

// The latest synchronisation that ordered less than its author may think. It helps to explain a
// race.
struct MissedOrder {
  enum Kind : uint8_t { kNone, kNoRelease, kNoAcquire, kSkippedPhase };

  Kind kind = kNone;
  Origin origin;
};

struct Block {
  // "block (1, 0, 0)"
  std::string Name() const;
  // Something may use this block's memory until `over` or `also_over` is known. The block must know
  // one of them before it exits. Access sees to this for what it records.
  void AddVisitor(const Origin& origin, const Epoch& over, const Epoch& also_over = {});

  void CheckVisitors(Thread last) const;

  struct Visitor {
    Origin origin;
    Epoch over, also_over;
  };

  Cluster* cluster = nullptr;
  tenon_dim3 id = {};
  uint32_t rank = 0;
  uint32_t multiprocessor = 0;
  std::vector<Warp> warps;
  uint32_t live_warps = 0;
  std::vector<Row> shared_rows;
  Region shared;
  View exited;  // what the threads that have exited knew
  std::vector<Visitor> visitors;
  MissedOrder missed_order;
  States states;
};

struct Cluster {
  // `remedy` says how to wait for its operations, in the imperative.
  Agent AddAgent(Thread thread, std::string remedy);
  std::string RemedyFor(Agent agent) const;
  // Calls `event` at a time that the seed chooses, and before any deadlock is reported.
  void Later(std::function<void()> event);

  struct Event {
    uint64_t due;
    std::function<void()> happen;
  };

  Launch* launch = nullptr;
  uint32_t serial = 0;
  tenon_dim3 id = {};
  std::vector<Block> blocks;
  uint32_t live_blocks = 0;
  std::vector<std::string> remedies;  // of the agents after the warps
  std::vector<Event> events;
  uint64_t rounds = 0;
  States states;
};

}  // namespace tenon::sim
