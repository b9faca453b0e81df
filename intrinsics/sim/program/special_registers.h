// %tid, %clock and their kin.
#pragma once

#include <optional>
#include <string_view>

#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {

// A register of `bits` that holds it, if `name` is one.
std::optional<Operand> ReadSpecialRegister(Builder& builder, std::string_view name, uint32_t bits);

}  // namespace tenon::sim
