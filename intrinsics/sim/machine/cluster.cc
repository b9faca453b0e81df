#include "intrinsics/sim/machine/cluster.h"

#include <limits>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {

std::string Block::Name() const { return Format("block (%u, %u, %u)", id.x, id.y, id.z); }

void Block::AddVisitor(const Origin& origin, const Epoch& over, const Epoch& also_over) {
  std::erase_if(visitors, [&](Visitor& visitor) {
    if (visitor.over.agent == over.agent && visitor.over.time <= over.time &&
        visitor.also_over.agent == also_over.agent) {
      visitor.over.lanes &= ~over.lanes;
    }
    return visitor.over.lanes == 0;
  });
  visitors.push_back({origin, over, also_over});
}

void Block::CheckVisitors(Thread last) const {
  const Times& known = exited.clock.levels[kReached];
  for (const auto& [origin, over, also_over] : visitors) {
    if (known.Missing(over) == 0 || (also_over.time != 0 && known.Missing(also_over) == 0))
      continue;
    if (origin.warp / warps.size() != rank) {
      Report(last, Fault::kPeerNotRunning,
             Name() + " exits while another block may still use its memory")
          .Also("used", origin)
          .Remedy(
              "run a cluster barrier after that access and before the exit, or wait for it on "
              "an mbarrier")
          .Fail();
    }
    Report(last, Fault::kBufferInUse,
           Name() + " exits while an asynchronous operation may still use its memory")
        .Also("started", origin)
        .Remedy(cluster->RemedyFor(over.agent))
        .Fail();
  }
}

Agent Cluster::AddAgent(Thread thread, std::string remedy) {
  const size_t agent = blocks.size() * blocks[0].warps.size() + remedies.size();
  if (agent > std::numeric_limits<Agent>::max()) {
    Fail(thread, Fault::kResources, "the cluster has more mbarriers than can be simulated");
  }
  remedies.push_back(std::move(remedy));
  return agent;
}

std::string Cluster::RemedyFor(Agent agent) const {
  const size_t warps = blocks.size() * blocks[0].warps.size();
  return agent < warps ? "wait for it first" : remedies[agent - warps];
}

void Cluster::Later(std::function<void()> event) {
  const uint32_t longest = launch->Random(4) == 0 ? 64 : 4;
  events.push_back({rounds + launch->Random(longest), std::move(event)});
}

}  // namespace tenon::sim
