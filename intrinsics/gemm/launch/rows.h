// The memory-bound parts of an expert layer. Each checks its description first.
#pragma once

#include "intrinsics/gemm/launch/launch.h"

namespace tenon::gemm {

void Launch(Call& call, const tenon_gemm_route_desc& desc);
void Launch(Call& call, const tenon_gemm_sum_rows_desc& desc);
void Launch(Call& call, const tenon_gemm_gate_backward_desc& desc);

}  // namespace tenon::gemm
