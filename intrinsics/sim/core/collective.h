// Instructions that a warp or a warpgroup executes together.
//
//   struct Lane { uint32_t value, result; } mine = {value};
//   WarpCollective(mask, mine, [&](Lane* const* lanes) { ... });
//   return mine.result;
//
// Each thread blocks until the others are in the same function with the same mask. Then one
// thread's `body` runs, once, and sees every thread's slot. It must not wait or yield.
#pragma once

#include "intrinsics/sim/core/threads.h"

namespace tenon::sim {

namespace internal {

using MeetingBody = void (*)(const void* body, Thread* first, uint32_t lanes);

// A mask of 0 means the warpgroup.
void Meet(uint32_t mask, void* slot, MeetingBody run, const void* body);
void LeaveMeetings(Thread& exited);
void CheckMask(uint32_t mask);

}  // namespace internal

// `lanes` has 32 entries: null for a lane that is not in `mask`, has exited or does not exist.
template <class Slot, class Body>
void WarpCollective(uint32_t mask, Slot& mine, const Body& body) {
  internal::CheckMask(mask);
  const auto run = [](const void* erased, Thread* first, uint32_t present) {
    Slot* lanes[kWarpSize];
    for (uint32_t i = 0; i < kWarpSize; ++i) {
      lanes[i] = (present >> i & 1) != 0 ? static_cast<Slot*>(first[i].slot) : nullptr;
    }
    (*static_cast<const Body*>(erased))(lanes);
  };
  internal::Meet(mask, &mine, run, &body);
}

// Fails unless all 32 lanes exist and are running, as matrix instructions need.
void RequireWholeWarp();

// Waits for the other lanes, as `.aligned` and bar.warp.sync do.
void Converge(uint32_t mask = kAllLanes);

// `threads` has 128 entries, none of them null.
template <class Slot, class Body>
void WarpgroupCollective(Slot& mine, const Body& body) {
  const auto run = [](const void* erased, Thread* first, uint32_t /*present*/) {
    Slot* threads[kWarpgroupSize];
    for (uint32_t i = 0; i < kWarpgroupSize; ++i) threads[i] = static_cast<Slot*>(first[i].slot);
    (*static_cast<const Body*>(erased))(threads);
  };
  internal::Meet(0, &mine, run, &body);
}

// A thread of the current warp, for ActAs.
inline Thread& LaneThread(uint32_t lane) {
  return ThisBlock().threads[ThisThread().warp->index * kWarpSize + lane];
}

}  // namespace tenon::sim
