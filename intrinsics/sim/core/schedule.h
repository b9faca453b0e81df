// Waiting, yielding and chance. Everything here follows from the seed.
#pragma once

#include <optional>

#include "intrinsics/sim/core/threads.h"

namespace tenon::sim {

// A number below `bound`. Models use no other source of chance, so that a seed replays.
uint32_t Random(uint32_t bound);

// Simulated time, about a tick for each call. It stands in for nanoseconds and cycles alike.
uint64_t Now();

// Lets other threads run, sometimes for long. Call it before a step whose order matters.
void Yield();

// Yields for a while. Call it first in whatever a loop may spin on: atomics, acquiring and
// relaxed loads, clocks, sleeps. A launch that polls for long with no Progress is a deadlock.
void Poll(uint64_t at_least_ticks = 0);

// Something changed that another thread may be polling for. Store<T>, mbarriers and landing
// operations call it themselves.
void Progress();

// The current thread may now know of other threads' earlier writes, so its next proxy fence
// covers them. Poll and waits call it themselves.
void NoteSynchronisation();

class WaitList {
 public:
  // Blocks until WakeAll. A deadlock report says: <threads> in <function> wait for <what()>.
  // Capture at most two pointers, so that `what` stays off the heap.
  void Wait(const std::function<std::string()>& what);
  // The same, but it also returns after a long time.
  void WaitOrTimeOut(const std::function<std::string()>& what);
  void WakeAll();

 private:
  Thread* first_ = nullptr;
};

// Withdraws a cluster that has not started, and gives the id of its first block.
std::optional<Dim3> CancelPendingCluster();

}  // namespace tenon::sim
