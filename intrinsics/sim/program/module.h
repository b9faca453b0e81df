// Loads a module: parses it, and gives its global and constant variables their memory.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "intrinsics/sim/machine/allocations.h"
#include "intrinsics/sim/program/program.h"

namespace tenon::sim {

// Adds what it allocates to `memory`, for the caller to free even if it throws.
std::shared_ptr<LoadedModule> LoadModule(std::string_view image, std::string_view device_target,
                                         Allocations& allocations, std::vector<void*>& memory);

}  // namespace tenon::sim
