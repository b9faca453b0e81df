// Adds up the parts of a tile that was split along K.
#pragma once

#include "intrinsics/gemm/device/block.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

struct alignas(16) Quad {
  float values[4];
};

// Each warp publishes its part, and the last to do so adds them all: nobody waits, so the parts
// need not be resident together. Returns whether `accumulators` is now the whole result.
TENON_INLINE bool ReduceSplits(const Block& block, uint32_t split_unit, uint32_t warp,
                               float* accumulators) {
  constexpr uint32_t kQuads = kAccumulators / 4;
  constexpr uint32_t kPartQuads = 32 * kQuads;
  const Params& params = block.params;
  const uint32_t lane = tenon_laneid_here();
  const uint32_t splits = params.schedule.splits.value;
  const uint32_t patch = params.schedule.splits.Into(split_unit);
  const uint32_t own = split_unit - patch * splits;
  const uint32_t slot =
      (patch * block.ClusterSize() + tenon_cluster_ctarank()) * kConsumerWarps + warp;
  Quad* parts = reinterpret_cast<Quad*>(params.partial_sums) + slot * splits * kPartQuads + lane;

  Quad* mine = parts + own * kPartQuads;
  TENON_UNROLL
  for (uint32_t i = 0; i < kQuads; ++i) {
    mine[32 * i] = {{accumulators[4 * i], accumulators[4 * i + 1], accumulators[4 * i + 2],
                     accumulators[4 * i + 3]}};
  }
  if (!Uniform(tenon_warp_arrive_last(params.arrivals + slot, splits))) return false;

  // The order is fixed, so the result repeats. The first two parts commute, which saves a read.
  const bool keep = own < 2;
  TENON_UNROLL
  for (uint32_t i = 0; i < kAccumulators; ++i) accumulators[i] = keep ? accumulators[i] : 0;
  TENON_NO_UNROLL
  for (uint32_t part = 0; part < splits; ++part) {
    if (keep && part == own) continue;
    const Quad* other = parts + part * kPartQuads;
    TENON_UNROLL
    for (uint32_t i = 0; i < kQuads; ++i) {
      // There are not always registers for all the loads at once.
      if (kWidth > 192 && i == kQuads / 2) tenon_bar_warp_sync(kAllLanes);
      const Quad quad = other[32 * i];
      TENON_UNROLL
      for (uint32_t j = 0; j < 4; ++j) accumulators[4 * i + j] += quad.values[j];
    }
  }
  return true;
}

}  // namespace tenon::gemm
