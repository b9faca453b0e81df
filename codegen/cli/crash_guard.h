// LLVM trusts its input: damaged bitcode can crash it, spin it or make it ask for all memory.
// These end the program with a message and exit code 1 instead.
#pragma once

#include <cstddef>
#include <string>

namespace tenon {

// From now on, a crash prints this message.
void OnCrashSay(const std::string& message);

// Treats as a crash any use of time or memory out of proportion to an input of this size.
void LimitResources(size_t input_bytes);
void LiftResourceLimits();

}  // namespace tenon
