// Tells a cluster that can never finish from one that is only slow, and says who waits for what.
#pragma once

#include <memory>
#include <span>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {

// Runs it on, a loop at a time. True if its warps only repeat states and change no memory.
bool IsStuck(Cluster& cluster);

Report DescribeDeadlock(Launch& launch, std::span<const std::unique_ptr<Cluster>> clusters);

}  // namespace tenon::sim
