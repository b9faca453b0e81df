// Seeded random programs, with branches, loops, predicates, calls, memory and shuffles.
#pragma once

#include <cstdint>
#include <string>

#include "tests/unit/differential/form.h"

namespace tenon::differential {

constexpr uint32_t kPrograms = 200;

// Each result is defined, whatever the order of threads.
std::string RandomProgram(uint32_t seed);

// Each thread's hash of its registers and of the path that it took.
Column RunProgram(tenon_device* device, uint32_t seed);

}  // namespace tenon::differential
