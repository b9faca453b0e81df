#include "intrinsics/gemm/launch/outputs.h"

#include <algorithm>

#include "intrinsics/gemm/row_params.h"

namespace tenon::gemm {
namespace {

// The tail is usually empty, and then each block only adds up the sizes.
constexpr int64_t kMostTailBlocks = 256;

GroupedRows RowsOf(const Problem& problem) {
  return {problem.group_sizes, static_cast<uint32_t>(problem.groups),
          static_cast<uint32_t>(problem.m)};
}

}  // namespace

void ResolveScatter(Call& call, Problem& problem) {
  auto* words =
      static_cast<int32_t*>(call.workspace.Scratch((problem.m + problem.c_rows) * sizeof(int32_t)));
  call.Launch(
      call.kernels.Portable("outputs", "resolve_scatter"),
      {.grid = {static_cast<uint32_t>(CeilDiv(problem.m, kRowThreads))},
       .block = {kRowThreads},
       .stream = call.stream},
      ResolveScatterParams{RowsOf(problem), problem.scatter, static_cast<uint32_t>(problem.c_rows),
                           reinterpret_cast<uint32_t*>(words + problem.m), words});
  problem.scatter = words;
  call.follows_scatter_pass = true;
}

void ClearTail(Call& call, const Problem& problem) {
  ClearTailParams params = {RowsOf(problem), {problem.StoredC()}};
  if (problem.pre_activation) params.outputs[1] = problem.StoredPreActivation();
  const int64_t blocks = std::min(CeilDiv(problem.m, kRowWarps), kMostTailBlocks);
  call.Launch(
      call.kernels.Portable("outputs", "clear_tail"),
      {.grid = {static_cast<uint32_t>(blocks)}, .block = {kRowThreads}, .stream = call.stream},
      params);
}

}  // namespace tenon::gemm
