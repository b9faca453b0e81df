// What the host tells the memory-bound kernels that run beside the GEMM.
#pragma once

#include "intrinsics/gemm/params.h"

namespace tenon::gemm {

constexpr uint32_t kRowThreads = 256, kRowWarps = kRowThreads / 32;

// The rows of a problem that belong to a group.
struct GroupedRows {
  const int32_t* group_sizes;  // null for all `m`
  uint32_t groups, m;
};

struct ResolveScatterParams {
  GroupedRows rows;
  const int32_t* scatter;
  uint32_t c_rows;
  uint32_t* writers;  // one for each row of C, with any contents
  int32_t* resolved;
};

struct ClearTailParams {
  GroupedRows rows;
  Matrix outputs[2];  // the second may have no columns
};

struct SumRowsParams {
  Matrix source, sums;
  const int32_t* indices;
  uint32_t terms;
};

struct GateBackwardParams {
  Matrix c_gradient, pre_activation, pre_activation_gradient;
  const float* row_weights;
  float* row_weights_gradient;
  uint32_t gelu;
};

// A warp sorts one chunk of the slots. Bucket `experts` has the choices that name none.
struct RouteParams {
  const int64_t* choices;
  uint32_t slots, top_k, experts, chunks, chunk_slots;
  uint32_t* counts;  // for each bucket and chunk; after the scan, of the chunks before it
  int32_t *group_sizes, *row_tokens, *row_slots, *slot_rows;
};

}  // namespace tenon::gemm
