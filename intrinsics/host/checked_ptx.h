// Rewrites the instructions that the checked build marks in PTX, whichever compiler wrote it.
// Line numbers stay as they are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::host {

// Gives each check its source line, from the .loc directives.
std::string LocateChecks(std::string_view ptx);

// Puts a copy of the reporter before each call of it. Around a call, ptxas
// spills registers, and the callee may use more of them than setmaxnreg has left.
std::string InlineReporter(std::string_view ptx, bool for_ptxas);

// Sets the constant that each instruction with this mark loads.
std::string SetMarkedConstant(std::string_view ptx, std::string_view mark, uint32_t value);

}  // namespace tenon::host
