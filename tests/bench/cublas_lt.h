// cuBLASLt as a contestant. The library is loaded at run time.
#pragma once

#include <vector>

#include "intrinsics/gemm/problem.h"
#include "tests/bench/bench.h"

namespace tenon::bench {

// One contestant for each of the heuristic's candidates, given a large workspace. The problem is
// dense, and its memory outlives them.
std::vector<Contestant> CublasLtCandidates(tenon_device* device, const gemm::Problem& problem,
                                           int count);

}  // namespace tenon::bench
