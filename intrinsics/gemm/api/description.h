// From the public description of a multiplication to a Problem.
#pragma once

#include "intrinsics/gemm/problem.h"
#include "tenon/gemm.h"

namespace tenon::gemm {

// Throws std::invalid_argument for what a Problem cannot express. Validate checks the rest.
Problem ToProblem(const tenon_gemm_desc& desc);

}  // namespace tenon::gemm
