// Launches the kernel for GPUs with neither wgmma nor tcgen05.
#include "intrinsics/gemm/launch/launch.h"
#include "intrinsics/gemm/launch/repack.h"

namespace tenon::gemm {

void LaunchMmaSync(Call& call, Problem problem) {
  MmaParams params = {.k_major = {problem.a.k_major, problem.b.k_major},
                      .c = problem.StoredC(),
                      .alpha = problem.alpha,
                      .beta = problem.beta,
                      .tile_rows = static_cast<uint32_t>(CeilDiv(problem.m, kMmaTile)),
                      .tile_columns = static_cast<uint32_t>(CeilDiv(problem.n, kMmaTile)),
                      .k_blocks = static_cast<int32_t>(CeilDiv(problem.k, kBoxElements))};
  if (problem.k > 0) {
    // The kernel reads whole vectors, and a copy has zeros after each row.
    const Plan ragged = {.repack_a = problem.StoredA().columns % 8 != 0,
                         .repack_b = problem.StoredB().columns % 8 != 0};
    RepackJob jobs[2] = {};
    Redirect(call, problem, ragged, jobs);
    LaunchRepack(call, jobs);
    params.operands[0] = problem.StoredA();
    params.operands[1] = problem.StoredB();
  }
  call.Launch(call.kernels.Portable("mma_sync",
                                    problem.element == Element::kF16 ? "gemm_f16" : "gemm_bf16"),
              {.grid = {params.tile_rows * params.tile_columns},
               .block = {kMmaThreads},
               .shared_bytes = kSharedAlignment + kMmaStages * 4 * kBoxBytes,
               .stream = call.stream},
              params);
}

}  // namespace tenon::gemm
