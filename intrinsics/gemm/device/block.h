// This kernel's configuration, and what the warps of a block share.
#pragma once

#include "intrinsics/gemm/device/tile_order.h"

namespace tenon::gemm {

constexpr uint32_t kWidth = TENON_GEMM_WIDTH;
#ifdef TENON_GEMM_BLEND
constexpr bool kBlend = true;  // beta is not zero, with any C
#else
constexpr bool kBlend = false;
#endif
#ifdef TENON_GEMM_UPDATE
constexpr bool kUpdate = true;  // beta is not zero, and C comes and goes by TMA
#else
constexpr bool kUpdate = false;
#endif
#ifdef TENON_GEMM_PROMOTE
constexpr bool kPromote = true;  // fp8 sums leave the tensor cores after each step
#else
constexpr bool kPromote = false;
#endif
static_assert(kWidth % 16 == 0 && kWidth >= kPieceColumns && kWidth <= 256);

constexpr uint32_t kAccumulators = kWidth / 2;

// The first warpgroup loads, schedules, and gathers or repacks. Two more multiply.
constexpr uint32_t kProducerWarps = 4, kLoadWarp = 0, kScheduleWarp = 1;

// A 16-byte vector of a tile with the 128-byte swizzle. Others in its row are an xor away.
TENON_INLINE tenon_shared_t SwizzledVector(tenon_shared_t tile, uint32_t row, uint32_t vector) {
  return tile + row * kStepBytes + (vector ^ row % 8) * 16;
}

// Shared memory: the stages, each A's tile and then B's; the consumers' pieces of C; the stages'
// barriers; and a short ring of tiles from the scheduler to the other warps.
struct Block {
  static constexpr uint32_t kTileSlots = 4;
  static_assert((kMostStages + kTileSlots) * TENON_PIPELINE_STAGE_BYTES +
                    kTileSlots * sizeof(Tile) + TENON_WORK_BYTES + 8 * (1 + kConsumerWarps) <=
                kControlBytes);

  TENON_INLINE explicit Block(const Params& params)
      : params(params),
        stages(tenon_dynamic_shared(kSharedAlignment)),
        barriers(stages + params.shared.control_offset) {}

  TENON_INLINE tenon_shared_t Pieces(uint32_t warp) const {
    return barriers - (warp + 1) * params.shared.pieces_per_warp * kPieceBytes;
  }
  TENON_INLINE tenon_shared_t TileBarriers() const {
    return barriers + kMostStages * TENON_PIPELINE_STAGE_BYTES;
  }
  TENON_INLINE tenon_shared_t TileSlot(uint32_t slot) const {
    return TileBarriers() + kTileSlots * TENON_PIPELINE_STAGE_BYTES + slot * sizeof(Tile);
  }
  TENON_INLINE tenon_shared_t WorkLoop() const { return TileSlot(kTileSlots); }
  // With the work loop, a phase of this mbarrier is the loader asking for another tile.
  TENON_INLINE tenon_shared_t Demand() const { return WorkLoop() + TENON_WORK_BYTES; }
  TENON_INLINE tenon_shared_t OldValuesBarrier(uint32_t warp) const {
    return Demand() + 8 * (1 + warp);
  }

  // The consumer warps share this, having nothing else to do yet.
  TENON_INLINE void InitStages(uint32_t warp) const {
    const uint32_t commits = params.gather != nullptr ? 1 + 32 * kProducerWarps : 1;
    const bool elected = tenon_elect_sync(kAllLanes);
    // The stages' initialisation fences this one too.
    if constexpr (kUpdate) tenon_mbarrier_init_if(elected, OldValuesBarrier(warp), 1);
    TENON_UNROLL
    for (uint32_t first = 0; first < kMostStages; first += kConsumerWarps) {
      tenon_pipeline_init_if(elected && first + warp < kMostStages,
                             barriers + (first + warp) * TENON_PIPELINE_STAGE_BYTES, 1, commits,
                             kConsumerWarps * ClusterSize());
    }
    tenon_prefetch_tensormap_if(warp == 0 && params.output.tma_columns > 0, &params.c_map);
  }

  // Every warp calls it once, and may then use any barrier of the cluster.
  TENON_INLINE void Meet() const {
    // Peers need only the mbarriers, which their initialisation has released.
    if (ClusterSize() > 1) tenon_cluster_arrive_relaxed();
    tenon_sync_threads();
    if (ClusterSize() > 1) tenon_cluster_wait();
  }

  // A peer's release must not reach a block that has exited. `cursor` follows the last stage
  // filled.
  TENON_INLINE void OutlivePeers(uint32_t cursor) const {
    if (ClusterSize() > 1) tenon_pipeline_drain(barriers, cursor, params.shared.stages);
  }

  TENON_INLINE uint32_t ClusterSize() const {
    return params.schedule.cluster_m * params.schedule.cluster_n;
  }
  TENON_INLINE uint32_t StageOffset(uint32_t cursor) const {
    return tenon_pipeline_stage(cursor) * params.shared.stage_bytes;
  }
  TENON_INLINE uint32_t Next(uint32_t cursor) const {
    return tenon_pipeline_next(cursor, params.shared.stages);
  }

  const Params& params;
  const tenon_shared_t stages, barriers;
};

// A warp's view of the ring of tiles. The tile stays there, and out of registers, until released.
class TileReader {
 public:
  TENON_INLINE explicit TileReader(const Block& block) : block_(block) {}

  // The next tile's steps, or Tile::kNoMore.
  TENON_INLINE int32_t Wait() const {
    tenon_pipeline_wait(block_.TileBarriers(), cursor_);
    return Uniform(Get().steps);
  }

  TENON_INLINE Tile Get() const {
    return *static_cast<const Tile*>(
        tenon_shared_pointer(block_.TileSlot(tenon_pipeline_stage(cursor_))));
  }

  TENON_INLINE void Release() {
    tenon_bar_warp_sync(kAllLanes);
    tenon_pipeline_release_unfenced_if(tenon_laneid() == 0, block_.TileBarriers(), cursor_);
    cursor_ = tenon_pipeline_next(cursor_, Block::kTileSlots);
  }

 private:
  const Block& block_;
  uint32_t cursor_ = 0;
};

}  // namespace tenon::gemm
