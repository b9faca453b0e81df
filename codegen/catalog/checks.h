// What the checked build tests before a primitive, read from its parameters and its instruction.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "codegen/catalog/model.h"

namespace tenon {

enum class Build { kPlain, kChecked };

// A call of TenonCheck<routine>, which intrinsics/device/checks.h defines.
struct Check {
  std::string routine;
  std::string subject;                                    // the parameter that a report names
  std::array<std::string, 3> operands = {"0", "0", "0"};  // parameters or numbers
  bool replaces = false;                                  // it does the instruction's work too
};

inline constexpr std::array kCheckRoutines = {"BoxStart", "Cluster", "Illegal", "Lanes",
                                              "Multiple", "Peer",    "Range",   "Ranks",
                                              "Shared",   "Trap",    "Wait"};

// One that replaces the instruction comes last.
std::vector<Check> ChecksBefore(const Function& function);

// For the way out of a choice between immediates that matches none.
struct IllegalImmediate {
  const Param* param;
  Check check;
};
std::vector<IllegalImmediate> IllegalImmediates(const Function& function);

}  // namespace tenon
