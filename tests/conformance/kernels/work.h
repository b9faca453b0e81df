// What the launch-control and work-loop kernels share.
#pragma once

#include "tenon/atomics.h"
#include "tests/conformance/kernels/support.h"

// About one call in eight sleeps, for up to this long. It differs by warp, block and `salt`.
TENON_INLINE void Jitter(uint32_t microseconds, uint32_t salt) {
  const uint32_t warp = tenon_cluster_group_thread_rank() / 32;
  const uint32_t hash = ((salt * 0x9e3779b1 + warp) * 0x85ebca6b + microseconds) * 0xc2b2ae35;
  if (hash >> 29 == 0) Delay((hash >> 16) % (microseconds + 1));
}

// Counts this thread as having run block (x, y, z) of the grid.
TENON_INLINE void CountBlock(uint32_t* counts, uint32_t x, uint32_t y, uint32_t z) {
  tenon_red_global_add_u32(counts + x + tenon_nctaid_x() * (y + tenon_nctaid_y() * z), 1);
}

// Counts this thread as having run its block's part of a piece.
TENON_INLINE void CountPiece(uint32_t* counts, int32_t piece) {
  tenon_red_global_add_u32(counts + piece * tenon_cluster_nctarank() + tenon_cluster_ctarank(), 1);
}
