// The passes that give every row of C a defined value.
#pragma once

#include "intrinsics/gemm/launch/launch.h"

namespace tenon::gemm {

// Points the problem at a copy of its scatter indices in which only the last of each is left.
void ResolveScatter(Call& call, Problem& problem);

// Zeroes the rows after the last group.
void ClearTail(Call& call, const Problem& problem);

}  // namespace tenon::gemm
