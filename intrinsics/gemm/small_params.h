// What the host tells the small kernel, and the sizes that both rely on.
#pragma once

#include "tenon/types.h"

namespace tenon::gemm::small {

constexpr uint32_t kBlockK = 64;      // the elements of K in a stage
constexpr uint32_t kLineBytes = 128;  // of a tile in shared memory, unless the tile is narrower
constexpr uint32_t kBoxLines = 64, kBoxBytes = kBoxLines * kLineBytes;
constexpr uint32_t kBatchLines = 16;  // that a warp copies at a time
constexpr uint32_t kPatchRows = 16;   // a consumer warp's share of the left operand
constexpr uint32_t kMostStages = 24, kMostConsumerWarps = 8;
constexpr uint32_t kMostReduceWarps = 8, kReduceBatch = 8;
constexpr uint32_t kPrefetchKBlocks = 4;  // how far ahead L2 is asked for lines
constexpr uint32_t kWidestKGroups = 64;   // the widest kernel whose warpgroups can share K
constexpr uint32_t kAlignment = 1024;

// That a multiprocessor has registers for, in the kernel of this width.
TENON_HOST_DEVICE constexpr uint32_t MostThreads(uint32_t width) { return width <= 64 ? 768 : 512; }

// Of a right operand that is contiguous along M or N.
TENON_HOST_DEVICE constexpr uint32_t RightLineBytes(uint32_t width) {
  return width <= 32 ? 2 * width : kLineBytes;
}

// Shared memory, from a multiple of kAlignment:
//   Barriers
//   stages   each the left operand's tile, and from Operand::offset the right one's
//   patches  a Patch for each consumer warp; they replace the stages where there is no room
//   inboxes  in a cluster, a Patch for each warp to receive its peers' slices in
struct alignas(kAlignment) Barriers {
  uint64_t full[kMostStages], empty[kMostStages];
  uint64_t inbox_full[kMostConsumerWarps];
};

// A warp's sums in shared memory, as rows of C. They are padded against bank conflicts.
struct Patch {
  TENON_HOST_DEVICE constexpr Patch(uint32_t width, bool swapped, uint32_t element_bytes)
      : rows(swapped ? width : kPatchRows),
        columns(swapped ? kPatchRows : width),
        pitch_bytes(element_bytes * columns + (element_bytes == 4 && !swapped ? 32 : 16)) {}

  uint32_t rows, columns, pitch_bytes;
};

// A tile lies in shared memory as boxes of swizzled lines. A line is part of a row in memory.
struct alignas(64) Operand {
  const char* base;
  uint64_t cache_policy;
  uint32_t pitch_bytes;
  int32_t size, tile;  // along M or N: all of it, and one block's
  uint32_t k_major;
  uint32_t offset;  // in a stage
  uint32_t line_bytes;
  uint32_t boxes;    // that TMA loads for a stage
  uint32_t batches;  // or else, that the copying warps do
  // A block prefetches this many lines into L2, of which 1 << prefetch_bits are side by side.
  uint32_t prefetches, prefetch_bits;
};

enum class Type : uint32_t { kBf16, kF16, kF32 };

// C, or in f32 a matrix of partial sums for each of a tile's clusters.
struct Result {
  char* base;
  const uint16_t* bias;
  uint64_t part_bytes;
  uint32_t pitch_bytes;
  float alpha, beta;
  Type type;
  uint32_t has_quads;  // each four elements can be stored at once
};

// A miss in the constant cache takes as long as a hundred instructions, so all that the first load
// needs lies together at the start.
struct Params {
  int32_t k;
  uint32_t split_k_blocks, longer_splits;  // a split's k-blocks, and how many have one more
  uint32_t stages, stage_bytes, tma_bytes;
  uint32_t arrivals, releases;  // that fill a stage and free it; no releases if none is refilled
  uint32_t tma_warps, copy_warps, producer_warps, consumer_warps;
  uint32_t k_groups;  // 2 if the consumer warpgroups share the k-blocks instead of the rows
  uint16_t cluster_bits;
  uint16_t f16, swapped;
  uint16_t stores_vectors;  // rather than quads
  // wgmma's A and B, called left and right. If `swapped`, they are the problem's B and A.
  Operand operands[2];
  uint32_t patches;  // from the first stage; at 0 they replace the stages
  uint32_t inboxes;  // from the patches
  uint32_t patch_bytes;
  Result result;
  tenon_tensor_map maps[2];
};

struct ReduceParams {
  const void* partial_sums;
  uint32_t parts, quads, row_quads, columns;  // quads are of one part
  Result result;
};

}  // namespace tenon::gemm::small
