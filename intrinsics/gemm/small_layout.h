// How a plan of the small kernel divides a problem, and each block's warps and shared memory.
#pragma once

#include "intrinsics/gemm/plan.h"
#include "intrinsics/gemm/small_params.h"

namespace tenon::gemm::small {

constexpr uint32_t kLargestTile = 128, kMostSplits = 256;

// Why the small kernel cannot run this problem, or this plan of it, or null.
const char* WhyUnsupported(const Problem& problem);
const char* WhyUnsupported(const Problem& problem, const Plan& plan, const Machine& machine);

// A or B as it lies in memory. A vector has whichever layout and pitch suit TMA.
struct Stored {
  Stored(const Problem& problem, bool is_b);

  Matrix matrix;
  bool k_major;
};

struct OperandLayout {
  uint32_t size, tiles;  // along M or N
  bool k_major;
  uint32_t alignment;  // of every row, in bytes, up to a line's
  uint32_t boxes, lines, line_bytes;
  uint32_t batches;  // of the copying warps for each stage; 0 if TMA loads it
};

struct Layout {
  Layout(const Problem& problem, const Plan& plan, const Machine& machine);

  OperandLayout operands[2];  // left and right
  uint32_t width;             // of the kernel, which may be more than the plan's
  uint32_t consumer_warps, producer_warps, tma_warps, copy_warps;
  uint32_t k_groups;                  // as in Params
  uint32_t k_blocks, split_k_blocks;  // in all, and in the longest split
  uint32_t resident;                  // blocks that a multiprocessor has room for
  uint32_t grid_rows, turns;          // a block takes up to `turns` of the left operand's tiles
  uint32_t stages, stage_bytes;
  bool refills;
  bool stores_vectors;
  uint32_t patches, patch_bytes, inboxes;  // as in Params
  uint32_t shared_bytes;

 private:
  uint32_t Batches() const { return operands[0].batches + operands[1].batches; }
  uint32_t MostUsefulStages() const;
  void PlaceBlocks(const Plan& plan, const Machine& machine);
  void PlaceSharedMemory(const Plan& plan, const Machine& machine);
  void AssignProducers();
};

}  // namespace tenon::gemm::small
