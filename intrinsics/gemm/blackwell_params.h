// What the host tells the Blackwell kernel, and the kernel's shared memory.
#pragma once

#include "intrinsics/gemm/params.h"
#include "tenon/tenon.h"
#include "tenon/tiles.h"

namespace tenon::gemm::blackwell {

constexpr uint32_t kThreads = 256;
// A block's tile of C is kTileRows by this. A cluster is 2 by 2 tiles.
constexpr uint32_t kTileColumns = 128;
constexpr uint32_t kStages = 8, kAccumulators = 2, kEpilogueWarps = 4;
// The scales of 128 rows for one k-block.
constexpr uint32_t kScaleBytes = 512;

// Arrays of two are for A and B.
struct Params {
  tenon_tensor_map maps[2], scale_maps[2];
  Schedule schedule;
  uint32_t k_major[2];
  const int32_t* gather;
  Output output;
};

// One k-block.
struct alignas(kSharedAlignment) Stage {
  uint8_t a[2][kBoxBytes];  // the tile's 128 rows
  uint8_t b[kBoxBytes];     // 64 of its columns; the pair's other block has the rest
  uint8_t scales[2][kScaleBytes];
};

struct Shared {
  using Barriers = uint64_t[TENON_PIPELINE_STAGE_BYTES / 8];  // a full and an empty one

  Stage stages[kStages];
  uint8_t scratch[kEpilogueWarps][TENON_EPILOGUE_SCRATCH_BYTES];
  uint8_t work_loop[TENON_WORK_BYTES];
  Barriers stage_barriers[kStages], accumulator_barriers[kAccumulators];
  uint32_t tensor_memory;  // the allocation's address
};

}  // namespace tenon::gemm::blackwell
