// cuBLASLt as a contestant. The library is loaded at run time.
#pragma once

#include <vector>

#include "intrinsics/gemm/problem.h"
#include "tests/bench/bench.h"

namespace tenon::bench {

constexpr size_t kCublasWorkspaceBytes = size_t{256} << 20;

// One contestant for each of the heuristic's candidates, its favourite first. The problem is
// dense, and its memory and the workspace outlive them.
std::vector<Contestant> CublasLtCandidates(const gemm::Problem& problem, void* workspace,
                                           int count);

}  // namespace tenon::bench
