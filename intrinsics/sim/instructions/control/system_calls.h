// The functions that the driver supplies to a kernel.
#pragma once

#include <span>
#include <string_view>

#include "intrinsics/sim/machine/warp.h"

namespace tenon::sim {

struct SystemCall {
  std::string_view name;
  size_t arguments;
  uint64_t (*run)(Thread thread, std::span<const uint64_t> arguments);
};

// Null if there is none.
const SystemCall* FindSystemCall(std::string_view name);

}  // namespace tenon::sim
