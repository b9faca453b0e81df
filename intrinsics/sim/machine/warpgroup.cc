#include "intrinsics/sim/machine/warpgroup.h"

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

struct Meeting : Waitable {
  std::string Describe() const override {
    return Format("the rest of their warpgroup to reach the same instruction: %u of 4 warps have",
                  arrived);
  }

  uint32_t arrived = 0;
  Origin first;
};

struct Meetings : State {
  Meeting by_warpgroup[1024 / kWarpSize / kWarpgroupWarps];
};

}  // namespace

std::span<Warp> GatherWarpgroup(Warp& warp) {
  const Thread thread = {warp, FirstLane(warp.live())};
  const uint32_t first = warp.index / kWarpgroupWarps * kWarpgroupWarps;
  if (first + kWarpgroupWarps > warp.block->warps.size() || warp.live() != kAllLanes) {
    Fail(thread, Fault::kUndefined, "it needs all 128 threads of a warpgroup, and some have %s",
         first + kWarpgroupWarps > warp.block->warps.size() ? "no place in the block" : "exited");
  }
  Meeting& meeting = warp.block->states.Get<Meetings>().by_warpgroup[first / kWarpgroupWarps];
  if (meeting.arrived == 0) meeting.first = warp.origin(0);
  if (meeting.first.site != warp.pc()) {
    Report(thread, Fault::kUndefined, "the warps of its warpgroup run different instructions")
        .Also("another warp is", meeting.first)
        .Remedy("branch on a value that is the same in the whole warpgroup")
        .Fail();
  }
  if (++meeting.arrived < kWarpgroupWarps) {
    warp.Sleep(kAllLanes, meeting, Resume::kAfter);
    return {};
  }
  meeting.arrived = 0;
  meeting.WakeAll();
  const std::span<Warp> warps(&warp.block->warps[first], kWarpgroupWarps);
  for (Warp& other : warps) other.LookBackAt(warp.pc());
  return warps;
}

}  // namespace tenon::sim
