#include "intrinsics/sim/core/collective.h"

#include <bit>

#include "intrinsics/sim/core/report.h"
#include "intrinsics/sim/core/schedule.h"

namespace tenon::sim {

// Lives on the stack of its first arrival, and is listed at the first warp of its threads.
struct Meeting {
  Thread* host;
  Thread* first;  // lane 0, or thread 0 of the warpgroup
  uint32_t mask;
  internal::MeetingBody run;
  const void* body;
  Meeting* next;
  uint32_t arrived = 0;
  WaitList waiters;

  uint32_t lanes() const { return mask & first->warp->live; }
  uint32_t expected() const { return mask == 0 ? kWarpgroupSize : std::popcount(lanes()); }

  bool TryToHold() {
    if (arrived < expected()) return false;
    Meeting** link = &first->warp->meetings;
    while (*link != this) link = &(*link)->next;
    *link = next;
    const ActAs as(*host);
    run(body, first, lanes());
    waiters.WakeAll();
    return true;
  }
};

void internal::Meet(uint32_t mask, void* slot, MeetingBody run, const void* body) {
  Thread& thread = ThisThread();
  thread.slot = slot;
  const uint32_t size = mask == 0 ? kWarpgroupSize : kWarpSize;
  Thread* first = &thread - thread.index % size;
  if (mask == 0 && first->index + size > thread.block->threads.size()) {
    Fail(Fault::kUndefined, "it needs a whole warpgroup, and the block has %zu threads",
         thread.block->threads.size());
  }
  Meeting* meeting = first->warp->meetings;
  while (meeting != nullptr &&
         (meeting->mask != mask || meeting->host->function != thread.function ||
          meeting->run != run)) {
    meeting = meeting->next;
  }
  Meeting own = {&thread, first, mask, run, body, first->warp->meetings};
  if (meeting == nullptr) meeting = first->warp->meetings = &own;
  ++meeting->arrived;
  if (!meeting->TryToHold()) {
    meeting->waiters.Wait([meeting] {
      return Format("the rest of their %s to make the same call",
                    meeting->mask == 0 ? "warpgroup" : "warp");
    });
  }
  NoteSynchronisation();
}

void internal::LeaveMeetings(Thread& exited) {
  for (Meeting* meeting = exited.warp->meetings; meeting != nullptr;) {
    Meeting* next = meeting->next;
    meeting->TryToHold();
    meeting = next;
  }
}

void internal::CheckMask(uint32_t mask) {
  const uint32_t lane = ThisThread().lane();
  if ((mask >> lane & 1) == 0) Fail(Fault::kUndefined, "lane %u is not in mask %#x", lane, mask);
}

void RequireWholeWarp() {
  const uint32_t live = ThisThread().warp->live;
  if (live != kAllLanes) {
    Fail(Fault::kUndefined, "it needs all 32 lanes, and only lanes %#x are running", live);
  }
}

void Converge(uint32_t mask) {
  internal::CheckMask(mask);
  internal::Meet(mask, nullptr, [](const void*, Thread*, uint32_t) {}, nullptr);
}

}  // namespace tenon::sim
