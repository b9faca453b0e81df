// What every warp of a block has, and the pipeline of stages from its start to its end.
#pragma once

#include "intrinsics/gemm/device/shared_memory.h"

namespace tenon::gemm {

struct Block {
  TENON_INLINE explicit Block(const Params& params)
      : params(params), shared(params.shared), stage_barriers(shared.StageBarriers()) {}

  TENON_INLINE bool Gathers() const { return params.gather.indices != nullptr; }
  TENON_INLINE uint32_t ClusterSize() const {
    return params.schedule.cluster_m * params.schedule.cluster_n;
  }
  TENON_INLINE uint32_t NextStage(uint32_t cursor) const {
    return tenon_pipeline_next(cursor, params.shared.stages);
  }

  // The consumer warps share this, having nothing else to do yet.
  TENON_INLINE void InitBarriers(uint32_t consumer_warp) const {
    const uint32_t commits = Gathers() ? 1 + 32 * kProducerWarps : 1;
    const bool elected = tenon_elect_sync(kAllLanes);
    // The stages' initialisation fences this one too.
    if constexpr (kUpdate) tenon_mbarrier_init_if(elected, shared.CLoaded(consumer_warp), 1);
    TENON_UNROLL
    for (uint32_t first = 0; first < kMostStages; first += kConsumerWarps) {
      const uint32_t stage = first + consumer_warp;
      tenon_pipeline_init_if(elected && stage < kMostStages,
                             stage_barriers + stage * TENON_PIPELINE_STAGE_BYTES, 1, commits,
                             kConsumerWarps * ClusterSize());
    }
  }

  // Every warp calls it once. It may then use any barrier of the cluster, and global memory, which
  // until now the kernel before this one may have been using.
  TENON_INLINE void SyncAfterPrologue() const {
    // Peers need only the mbarriers, which their initialisation has released.
    if (ClusterSize() > 1) tenon_cluster_arrive_relaxed();
    tenon_sync_threads();
    if (ClusterSize() > 1) tenon_cluster_wait();
    WaitForInputs();
  }

  TENON_INLINE void WaitForInputs() const {
    if (!params.awaits_only_scatter) tenon_griddepcontrol_wait();
  }

  // A peer's release must not reach a block that has exited. `cursor` follows the last stage
  // filled.
  TENON_INLINE void ProducerTail(uint32_t cursor) const {
    if (ClusterSize() > 1) tenon_pipeline_drain(stage_barriers, cursor, params.shared.stages);
  }

  const Params& params;
  const SharedMemory shared;
  const tenon_shared_t stage_barriers;
};

}  // namespace tenon::gemm
