#include "intrinsics/sim/core/symbols.h"

#include <algorithm>
#include <cinttypes>

#include "intrinsics/sim/core/scheduler.h"

namespace tenon::sim {

// Outside a launch these do nothing, so that the host can call functions that are only arithmetic.

void Enter(int function) {
  Scheduler* scheduler = Scheduler::IfRunning();
  if (scheduler == nullptr) return;
  scheduler->current->function = function;
  const int target = scheduler->grid().target;
  if ((Symbols()[function].targets >> target & 1) == 0) {
    Fail(Fault::kUnavailable, "%s does not exist on %s", Symbols()[function].name,
         Targets()[target].name);
  }
  scheduler->NoteCall(function);
}

void Unmodelled(int function) {
  Enter(function);
  Fail(Fault::kUnavailable, "the simulator has no model of %s", Symbols()[function].name);
}

void RequireImmediate(const char* name, int64_t value, std::initializer_list<int64_t> legal) {
  if (std::ranges::find(legal, value) == legal.end()) {
    Fail(Fault::kTrap, "`%s` is %" PRId64 ", which the instruction cannot take", name, value);
  }
}

InComposite::InComposite(int function) {
  if (Scheduler::IfRunning() == nullptr) return;
  Enter(function);
  int& composite = ThisThread().composite;
  if (composite < 0) {
    composite = function;
    outermost_ = true;
  }
}

InComposite::~InComposite() {
  if (outermost_) ThisThread().composite = -1;
}

}  // namespace tenon::sim
