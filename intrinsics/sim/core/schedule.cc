#include "intrinsics/sim/core/schedule.h"

#include <utility>

#include "intrinsics/sim/core/scheduler.h"

namespace tenon::sim {

uint32_t Random(uint32_t bound) { return Scheduler::Running().Random(bound); }
uint64_t Now() { return Scheduler::Running().now(); }
void Progress() { Scheduler::Running().Progress(); }

void Yield() {
  Scheduler& scheduler = Scheduler::Running();
  scheduler.Sleep(scheduler.Random(4) == 0 ? scheduler.Lateness() : 0);
}

void Poll(uint64_t at_least_ticks) {
  Scheduler::Running().Poll(at_least_ticks);
  NoteSynchronisation();
}

void NoteSynchronisation() {
  Thread& thread = ThisThread();
  thread.synchronised = ++thread.block->cluster->epoch;
}

void WaitList::Wait(const std::function<std::string()>& what) {
  Thread& thread = ThisThread();
  thread.waits_on = this;
  thread.waits_for = &what;
  thread.next_waiter = std::exchange(first_, &thread);
  Scheduler::Running().Suspend();
  NoteSynchronisation();
}

void WaitList::WaitOrTimeOut(const std::function<std::string()>& what) {
  ThisThread().may_time_out = true;
  Wait(what);
}

void WaitList::WakeAll() {
  Scheduler& scheduler = Scheduler::Running();
  while (first_ != nullptr) {
    Thread& thread = *std::exchange(first_, first_->next_waiter);
    thread.waits_on = nullptr;
    thread.may_time_out = false;
    scheduler.Wake(thread);
  }
}

std::optional<Dim3> CancelPendingCluster() {
  const std::optional<Dim3> id = Scheduler::Running().TakePendingCluster();
  if (!id) return std::nullopt;
  const Dim3 shape = ThisGrid().cluster_blocks;
  return Dim3{id->x * shape.x, id->y * shape.y, id->z * shape.z};
}

}  // namespace tenon::sim
