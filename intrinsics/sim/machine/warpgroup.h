// Instructions that four warps run together.
#pragma once

#include <span>

#include "intrinsics/sim/machine/warp.h"

namespace tenon::sim {

constexpr uint32_t kWarpgroupWarps = 4;

// For an aligned instruction. The last warp to come gets all four, and runs it for them: each one's
// instruction() is then this one. The others get none, and sleep until then. It orders no memory.
std::span<Warp> GatherWarpgroup(Warp& warp);

}  // namespace tenon::sim
