// What the host tells the kernels, and the sizes that both rely on.
#pragma once

#include "tenon/types.h"

namespace tenon::gemm {

enum class Element : uint32_t { kBf16, kF16, kE4m3 };

constexpr uint32_t kTileRows = 128;  // unless a variant says otherwise
constexpr uint32_t kWarpRows = 16;
constexpr uint32_t kProducerWarps = 4;
TENON_HOST_DEVICE constexpr uint32_t Threads(uint32_t tile_rows) {
  return 32 * (kProducerWarps + tile_rows / kWarpRows);
}
// A k-block is this many bytes of K, which is also the span of every swizzle.
constexpr uint32_t kKBlockBytes = 128;
// An operand that is contiguous along M or N lies in boxes of 64 by 64 elements.
constexpr uint32_t kBoxElements = 64;
constexpr uint32_t kBoxBytes = kBoxElements * kKBlockBytes;
// A warp stores its rows by TMA in subtiles of this many columns.
constexpr uint32_t kSubtileColumns = 64;
constexpr uint32_t kSubtileBytes = kWarpRows * kKBlockBytes;
// Two at a time need two staging buffers, which would cost some tiles one of only a few stages, and
// must not overlap.
constexpr uint32_t SubtilesPerStep(uint32_t tile_rows, uint32_t tile_columns) {
  return tile_rows > kTileRows || tile_columns == 192 || tile_columns < 128 ? 1 : 2;
}
// The wgmma kernel reaches this far into a matrix by a 32-bit count of vectors, and of bytes.
constexpr int64_t kVectorReach = int64_t{16} << 32, kByteReach = int64_t{1} << 32;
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

// A division takes some 300 cycles, and a small GEMM waits for every one in its set-up.
struct Divisor {
  uint32_t value, reciprocal;

  static constexpr Divisor Of(uint32_t value) { return {value, ((1U << 31) - 1) / value + 1}; }

  // Exact while `number * value` is at most 2^31.
  TENON_HOST_DEVICE uint32_t Into(uint32_t number) const {
    return uint64_t{number} * reciprocal >> 31;
  }
};

// How a block loads its slice of one operand's tile.
struct OperandLoad {
  uint32_t k_major;
  uint32_t boxes;           // copies for each stage; none for a gathered operand
  uint32_t box_rows;        // of each copy; the blocks that share the tile split the rows
  uint32_t multicast_mask;  // a bit for each block that shares the first block's tile
  uint64_t cache_policy;
};

// The order of the work. A patch is the tiles of a cluster's blocks. A unit is what one cluster
// does at a time: a patch, or from `whole_patches` on, one of the `splits` parts of a patch along
// K.
struct Schedule {
  uint32_t cluster_m, cluster_n;  // blocks
  uint32_t patch_columns;
  uint32_t band;  // rows of patches that are walked together, to share operands in L2
  uint32_t whole_patches;
  Divisor splits;
  uint32_t units;  // with groups, an upper bound
  uint32_t k_blocks, split_k_blocks;
  // Whether every other wave runs backwards along K, to find the last one's rows in L2.
  uint32_t zigzag;
  int32_t m, k;
  uint32_t groups;
  const int32_t* group_sizes;  // along M or K; null for one group
};

struct SharedLayout {
  uint32_t stages, a_bytes, stage_bytes, staging_buffers, control_offset;
};

// x / (1 + 2^(linear x + cubic x^3)), which can be SiLU, or GELU's tanh form.
struct Activation {
  float linear, cubic;
};

struct Output {
  Matrix c;
  const int32_t* scatter;
  float alpha, beta;
  uint32_t f16;
  // A tile that ends at or before these columns may go by TMA, and by aligned vectors.
  int32_t tma_columns, vector_columns;
  uint32_t scales_or_adds;  // by alpha or row weights; a bias
  const uint16_t* bias;
  const float* row_weights;
  Activation activation;
  Matrix pre_activation;
};

// A copy of an operand to an aligned pitch. Columns count bytes.
struct RepackJob {
  Matrix from, to;
  uint64_t from_end;  // the address after the last element
  const int32_t* gather;
  uint32_t* counts;  // inside the GEMM: the strips copied, for each panel and chunk
};

// The repacking kernel's tile.
constexpr uint32_t kRepackThreads = 128, kRepackRows = 8, kRepackBytes = 1024;

struct RepackParams {
  RepackJob jobs[2];
  uint32_t tile_columns[2];
  uint32_t first_job_tiles;
};

// Inside the GEMM, an item of copying is one chunk of K in one strip of rows.
constexpr uint32_t kChunkBytes = 512, kStripRows = 32, kPanelStrips = 4;
constexpr uint32_t kPanelRows = kPanelStrips * kStripRows;

struct InlineRepack {
  static constexpr uint32_t kPhases = 10;
  static constexpr uint32_t kControlWords = 96;

  // The strips that are copied before a phase begins.
  struct Phase {
    uint32_t a_strips, b_strips;

    TENON_HOST_DEVICE uint32_t Items(uint32_t chunks) const {
      return (a_strips + b_strips) * chunks;
    }
  };

  uint32_t items, chunks, word_count;
  uint32_t users;   // warps of the grid that copy or wait for copies
  uint32_t* words;  // control words and then the jobs' counts, all zero between launches
  RepackJob jobs[2];
  Phase phases[kPhases + 1];
};

// The start of some rows, which the grid asks L2 for before it knows who needs them.
struct L2Prefetch {
  const void* base;
  uint32_t pitch_bytes, rows;
  uint32_t line_bits;  // each row has 1 << line_bits lines of 128 bytes
};

// The immediates of a wgmma, in one number.
TENON_HOST_DEVICE constexpr uint32_t MultiplyForm(Element element, bool a_k_major, bool b_k_major) {
  return 4 * static_cast<uint32_t>(element) + (a_k_major ? 0 : 2) + (b_k_major ? 0 : 1);
}

// The operand whose rows come by cp.async. Its columns count bytes.
struct Gather {
  const int32_t* indices;  // null for none
  Matrix from;
  uint32_t is_b;
};

// Arrays of two are for A and B.
struct Params {
  tenon_tensor_map maps[2], c_map, pre_activation_map;
  L2Prefetch prefetches[2];
  Schedule schedule;
  SharedLayout shared;
  uint32_t multiply_form;
  uint32_t k_block_elements;
  uint32_t awaits_only_scatter;  // the kernel before this one writes nothing else
  uint32_t tma_bytes;            // that TMA brings to each stage
  OperandLoad loads[2];
  Gather gather;
  Output output;

  void* work_state;     // null for a static schedule
  float* partial_sums;  // a tile for each block of each split unit
  uint32_t* arrivals;   // a count for each warp of each split tile, zero between launches
  InlineRepack inline_repack;
};

constexpr uint32_t kMmaThreads = 128;
constexpr int32_t kMmaTile = 128;
constexpr int32_t kMmaStages = 3;  // 96 KB, which every target has

struct MmaParams {
  Matrix operands[2];  // each row is aligned vectors, the last filled up with zeros
  uint32_t k_major[2];
  Matrix c;
  float alpha, beta;
  uint32_t tile_rows, tile_columns;
  int32_t k_blocks;
};

}  // namespace tenon::gemm
