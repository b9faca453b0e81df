// The persistent, warp-specialised GEMM for sm_90a, on wgmma.
//
// A block computes one tile of C after another, kHeight by kWidth. A k-block is 128 bytes of K, and
// a stage of shared memory holds one k-block of A's tile and of B's. The blocks of a cluster have
// neighbouring tiles, a patch, and multicast the operand that they share.
//
//   warp 1                  warp 0                       warps 4 and up, 16 rows of a tile each
//   scheduler               producer                     consumers
//
//   static, or  --tiles-->  TMA         ----full---->    wgmma
//   work loop   (to all)                <---empty----      | round
//               <-wanted--               the stages        v
//                                                        registers --> staging --TMA--> C
//   warps 1 to 3, if an operand has an odd pitch:        a subtile at a time, between the
//   repack it in global memory, ahead of the producer    k-blocks of the next tile
//
//   warps 0 to 3, if an operand is gathered:
//   cp.async its rows into the stages
//
//   Barrier        Completes with
//   stage full     the bytes of TMA from any block of the cluster, and each thread's cp.async
//   stage empty    each consumer warp of the cluster, since every block may load into this one
//   queue full     the scheduler
//   queue empty    each producing and each consuming warp
//   tile wanted    the producer, shortly before its tile ends; only with the work loop
//   C loaded       the bytes of C's old values, for one consumer warp; only with beta
#include "intrinsics/gemm/device/blend_epilogue.h"
#include "intrinsics/gemm/device/consumer.h"
#include "intrinsics/gemm/device/gated_epilogue.h"
#include "intrinsics/gemm/device/gather.h"
#include "intrinsics/gemm/device/update_epilogue.h"

namespace tenon::gemm {

// The prologue takes about as long as DRAM takes to answer, so a warpgroup for each operand
// overlaps them.
TENON_INLINE void PrefetchToL2(const L2Prefetch& prefetch) {
  const uint32_t index = 128 * tenon_ctaid_x() + tenon_tid_x() % 128;
  const uint32_t row = index >> prefetch.line_bits, line = index - (row << prefetch.line_bits);
  if (row >= prefetch.rows) return;
  tenon_prefetch_global_l2(static_cast<const char*>(prefetch.base) +
                           uint64_t{row} * prefetch.pitch_bytes + 128 * line);
}

// Each role has its own prologue before they all synchronise, so that their cache misses overlap.
TENON_INLINE void Produce(const Block& block, uint32_t warp) {
  if (warp == kTmaWarp && !block.Gathers()) return TmaProducer(block).Run();
  if (warp == kSchedulerWarp && block.params.work_state != nullptr) {
    DynamicScheduler scheduler(block);
    return kHeight == kTileRows && block.Gathers() ? ProduceByGather(block, scheduler, warp)
                                                   : scheduler.Run();
  }
  StaticScheduler scheduler(block, /*active=*/warp == kSchedulerWarp);
  if (block.Gathers()) return ProduceByGather(block, scheduler, warp);
  if (RepacksInline(block.params.inline_repack)) Repack(block.params.inline_repack, scheduler);
  while (scheduler.Active()) scheduler.Publish();
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(Threads(kHeight), 1)
    gemm(const TENON_GRID_CONSTANT Params params) {
  const Block block(params);
  const uint32_t warp = Uniform(tenon_tid_x() / 32);
  if (warp < kProducerWarps) {
    tenon_setmaxnreg_dec(kProducerRegisters);
    return Produce(block, warp);
  }
  const uint32_t consumer = warp - kProducerWarps;
  if (consumer < 8) PrefetchToL2(params.prefetches[consumer / 4]);
  block.InitBarriers(consumer);
  tenon_prefetch_tensormap_if(consumer == 0 && params.output.tma_columns > 0, &params.c_map);
  block.SyncAfterPrologue();
  tenon_griddepcontrol_launch_dependents();
  tenon_setmaxnreg_inc(kConsumerRegisters);
  if constexpr (kBlend) {
    Consume<BlendEpilogue>(block, consumer);
  } else if constexpr (kUpdate) {
    Consume<UpdateEpilogue>(block, consumer);
  } else if constexpr (kGated) {
    Consume<GatedEpilogue>(block, consumer);
  } else {
    Consume<PlainEpilogue>(block, consumer);
  }
}

}  // namespace tenon::gemm
