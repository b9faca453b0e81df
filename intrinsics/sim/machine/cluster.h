// The blocks that are running. A launch without clusters has one block in each.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "intrinsics/sim/machine/memory.h"
#include "intrinsics/sim/machine/warp.h"
#include "tenon/host.h"

namespace tenon::sim {

struct Block {
  // "block (1, 0, 0)"
  std::string Name() const;
  // Something may use this block's memory until `over` or `also_over` is known. The block must know
  // one of them before it exits. Access sees to this for what it records.
  void AddVisitor(const Origin& origin, const Epoch& over, const Epoch& also_over = {});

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
  std::string missed_order;  // why the latest synchronisation that it tried ordered too little
  States states;
};

// How reports speak of an agent's operations.
struct AgentInfo {
  uint32_t rank;       // of its block
  std::string remedy;  // how to wait for them: "wait on the mbarrier at 0x400 first"
};

struct Cluster {
  Agent AddAgent(Thread thread, std::string remedy);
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
  std::vector<AgentInfo> agents;  // after the warps, which come first
  std::vector<Event> events;
  uint64_t turns = 0;
  States states;
};

}  // namespace tenon::sim
