// What the host tells the kernels, and the sizes that both rely on.
#pragma once

#include "tenon/types.h"

namespace tenon::gemm {

enum class Element : uint32_t { kBf16, kF16, kE4m3 };

constexpr uint32_t kTileRows = 128;  // 64 for each of two consumer warpgroups
constexpr uint32_t kWarpRows = 16;
constexpr uint32_t kConsumerWarps = kTileRows / kWarpRows;
constexpr uint32_t kThreads = 128 + 32 * kConsumerWarps;
// A stage holds this many bytes of K for each row, which is also the span of every swizzle.
constexpr uint32_t kStepBytes = 128;
// An operand that is contiguous along M or N lies in boxes of 64 by 64 elements.
constexpr uint32_t kBoxElements = 64;
constexpr uint32_t kBoxBytes = kBoxElements * kStepBytes;
// A warp stores its rows in pieces of this many columns.
constexpr uint32_t kPieceColumns = 64;
constexpr uint32_t kPieceBytes = kWarpRows * kStepBytes;
constexpr uint32_t kSharedAlignment = 1024;
constexpr uint32_t kMostStages = 12;
constexpr uint32_t kControlBytes = 1024;  // barriers and the scheduler's slots

// Rows of contiguous elements, as they lie in memory.
struct Matrix {
  void* base;
  int64_t rows;
  int64_t columns;
  int64_t pitch_bytes;
};

// How a block loads its share of one operand's tile.
struct OperandLoad {
  uint32_t k_major;
  uint32_t boxes;     // copies for each stage
  uint32_t box_rows;  // of each copy; the blocks that share the tile split the rows
  uint64_t cache_policy;
};

// The order of the work. A unit is what one cluster does at a time: a patch of tiles, or from
// `whole_patches` on, one of the `splits` parts of a patch along K.
struct Schedule {
  uint32_t cluster_m, cluster_n;  // blocks
  uint32_t patch_columns;
  uint32_t band;  // rows of patches that are walked together, to share operands in L2
  uint32_t whole_patches;
  uint32_t splits;
  uint32_t units;  // with groups, an upper bound
  uint32_t k_steps;
  int32_t m;
  uint32_t groups;
  const int32_t* group_sizes;  // null for one group of `m` rows
};

struct SharedLayout {
  uint32_t stages, a_bytes, stage_bytes, pieces_per_warp, control_offset;
};

struct Output {
  Matrix c;
  const int32_t* scatter;
  float alpha, beta;
  uint32_t f16;
  int32_t tma_columns;  // a piece that ends at or before this column may go by TMA
};

struct Params {
  tenon_tensor_map a_map, b_map, c_map;
  Schedule schedule;
  SharedLayout shared;
  uint32_t tweak, fence;
  Element element;
  uint32_t step_elements;
  OperandLoad a_load, b_load;
  Matrix a;  // in bytes; read only with `gather`
  const int32_t* gather;
  Output output;

  void* work_state;     // null for a static schedule
  float* partial_sums;  // a tile for each block of each split unit
  uint32_t* arrivals;   // a count for each warp of each split tile, zero between launches
};

constexpr uint32_t kMmaThreads = 256;
constexpr int32_t kMmaTile = 128;
constexpr int32_t kMmaStages = 3;  // 96 KB, which every target has

struct MmaParams {
  Matrix operands[2];
  uint32_t k_major[2];
  Matrix c;
  float alpha, beta;
  uint32_t tile_columns;
  int32_t k_steps;
};

constexpr uint32_t kRepackThreads = 128;
constexpr uint32_t kRepackRows = 8;
constexpr uint32_t kRepackBytes = 1024;

// Columns count bytes.
struct RepackJob {
  Matrix from, to;
  const int32_t* gather;
  uint32_t tile_columns, tiles;
};

struct RepackParams {
  RepackJob jobs[2];
};

}  // namespace tenon::gemm
