// Counters that the blocks of a grid share.
#pragma once

#include <cstdint>

namespace tenon::sim {

uint32_t AtomicIncrement(void* counter, uint32_t last);

}  // namespace tenon::sim
