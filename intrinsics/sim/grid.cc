#include "intrinsics/sim/grid.h"

#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/core/schedule.h"

namespace tenon::sim {

uint32_t AtomicIncrement(void* counter, uint32_t last) {
  Poll();
  const auto old = Load<uint32_t>(counter);
  Store<uint32_t>(counter, old >= last ? 0 : old + 1);
  Progress();
  return old;
}

}  // namespace tenon::sim
