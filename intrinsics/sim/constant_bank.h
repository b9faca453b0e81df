// The constant bank. A variable of the kernel's module stands for a constant one, and keeps its
// address.
#pragma once

#include <cstdint>

namespace tenon::sim {

uint64_t ConstantAddress(const void* pointer);
const void* ConstantPointer(uint64_t address);

}  // namespace tenon::sim
