// barrier.cluster. It counts threads, and one that has exited no longer counts.
#include <utility>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {
namespace {

struct ClusterBarrier : State, Waitable {
  // The lanes of a warp that have arrived and not yet waited.
  struct Arrived {
    Lanes early = 0;  // the barrier has yet to open for them
    Lanes due = 0;
  };

  explicit ClusterBarrier(Cluster* owner)
      : cluster(*owner), by_warp(owner->blocks.size() * owner->blocks[0].warps.size()) {}

  std::pair<uint32_t, uint32_t> Census() const {
    uint32_t arrived = 0, live = 0;
    for (const Block& block : cluster.blocks) {
      for (const Warp& warp : block.warps) {
        arrived += std::popcount(by_warp[warp.index_in_cluster].early & warp.live());
        live += std::popcount(warp.live());
      }
    }
    return {arrived, live};
  }

  std::string Describe() const override {
    const auto [arrived, live] = Census();
    return Format("the cluster barrier, which has %u of %u threads", arrived, live);
  }

  void LanesExited(const Thread& /*last*/) override { OpenIfFull(); }

  void OpenIfFull() {
    const auto [arrived, live] = Census();
    if (arrived == 0 || arrived < live) return;
    for (Arrived& lanes : by_warp) lanes.due |= std::exchange(lanes.early, 0);
    for (const Block& block : cluster.blocks) arriving.wide.Join(block.exited.clock);
    opened = arriving;
    WakeAll();
  }

  Cluster& cluster;
  std::vector<Arrived> by_warp;
  Channel arriving, opened;
};

void Arrive(Warp& warp, const Instruction& instruction, Lanes lanes) {
  ClusterBarrier& barrier = warp.cluster->states.Get<ClusterBarrier>(warp.cluster);
  auto& [early, due] = barrier.by_warp[warp.index_in_cluster];
  if (const Lanes again = lanes & (early | due); again != 0) {
    Fail({warp, FirstLane(again)}, Fault::kBarrier,
         "it arrives at the cluster barrier twice with no wait");
  }
  early |= lanes;
  warp.order.Release(lanes, barrier.arriving, Scope::kCluster, instruction.Detail<bool>());
  barrier.OpenIfFull();
}

void Wait(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  ClusterBarrier& barrier = warp.cluster->states.Get<ClusterBarrier>(warp.cluster);
  auto& [early, due] = barrier.by_warp[warp.index_in_cluster];
  if (const Lanes absent = lanes & ~(early | due); absent != 0) {
    Fail({warp, FirstLane(absent)}, Fault::kBarrier,
         "it waits at the cluster barrier without having arrived");
  }
  if ((lanes & early) != 0) return warp.Sleep(lanes, barrier, Resume::kRetry);
  due &= ~lanes;
  warp.order.Acquire(lanes, barrier.opened, Scope::kCluster, /*relaxed=*/false);
}

void TakeAligned(Decoder& decoder) {
  decoder.NeedsSm(90);
  if (decoder.Take("aligned")) decoder.Aligned();
}

const Opcodes opcodes = {
    {"barrier.cluster.arrive",
     [](Decoder& decoder) {
       TakeAligned(decoder);
       decoder.Run(Arrive, decoder.TakeAny({"release", "relaxed"}) == "relaxed");
     }},
    {"barrier.cluster.wait",
     [](Decoder& decoder) {
       TakeAligned(decoder);
       decoder.Take("acquire");
       decoder.Run(Wait);
     }},
};

}  // namespace
}  // namespace tenon::sim
