// The warp-specialised, persistent GEMM. The build compiles it once for each tile width.
#include "tests/gemm/device/consumer.h"
#include "tests/gemm/device/producer.h"
#include "tests/gemm/device/scheduler.h"

namespace tenon::gemm {

constexpr uint32_t kProducerRegisters = 56;
constexpr uint32_t kConsumerRegisters = 224;

// One thread of each warp. A different warp does each job, since all the others wait for them.
TENON_INLINE void Prepare(const Block& block, uint32_t warp) {
  const Params& params = block.params;
  const bool gathers = params.gather != nullptr;
  if (warp == kWarpForB) {
    tenon_pipeline_init(block.barriers, params.shared.stages, 1 + (gathers ? 32 * kGatherWarps : 1),
                        kConsumerWarps * block.ClusterSize());
  } else if (warp == kWarpForA) {
    tenon_pipeline_init(block.TileBarriers(), Block::kTileSlots, 1,
                        1 + (gathers ? kGatherWarps : 1) + kConsumerWarps);
  } else if (warp == kFirstConsumerWarp && params.work_state != nullptr) {
    tenon_work_init(block.WorkLoop(), params.work_state, params.schedule.units, 1, 2);
  } else if (warp == kWarpForA + 1) {
    tenon_prefetch_tensormap_if(params.schedule.k_steps > 0, &params.b_map);
    tenon_prefetch_tensormap_if(params.schedule.k_steps > 0 && !gathers, &params.a_map);
    tenon_prefetch_tensormap_if(params.output.tma_columns > 0, &params.c_map);
  }
}

TENON_INLINE void Meet(const Block& block) {
  // Peers need only the mbarriers, which their initialisation has released.
  if (block.ClusterSize() > 1) tenon_cluster_arrive_relaxed();
  tenon_sync_threads();
  if (block.ClusterSize() > 1) tenon_cluster_wait();
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kThreads, 1) gemm(const TENON_GRID_CONSTANT Params params) {
  const Block block(params);
  const uint32_t warp = Uniform(tenon_tid_x() / 32);
  TileOrder order(params.schedule);
  Tile first = {};
  if (tenon_elect_sync(kAllLanes)) Prepare(block, warp);
  if (warp == kScheduleWarp && params.work_state == nullptr)
    first = order.TileOf(tenon_clusterid_x());
  Meet(block);

  if (warp < kFirstConsumerWarp) {
    tenon_setmaxnreg_dec(kProducerRegisters);
    if (warp == kWarpForB) {
      LoadTiles<true>(block);
    } else if (warp == kScheduleWarp) {
      PublishTiles(block, order, first);
    } else if (params.gather != nullptr) {
      GatherTiles(block);
    } else if (warp == kWarpForA) {
      LoadTiles<false>(block);
    }
  } else {
    tenon_setmaxnreg_inc(kConsumerRegisters);
    if constexpr (kBlend) {
      Consume<BlendingStore>(block, warp - kFirstConsumerWarp);
    } else {
      Consume<DeferredStore>(block, warp - kFirstConsumerWarp);
    }
  }
}

}  // namespace tenon::gemm
