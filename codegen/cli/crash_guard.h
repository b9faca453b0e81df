// LLVM trusts its input: damaged bitcode can crash it, spin it or make it ask for all memory.
#pragma once

#include "codegen/link/linker.h"

namespace tenon {

// From now on a crash ends the program with exit code 1, and a message that blames the input that
// is being read, if any. While one is, so does any use of time or memory out of proportion to it.
void GuardAgainstCrash(const LinkInput* reading);

}  // namespace tenon
