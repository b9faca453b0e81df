// The warp-specialised, persistent GEMM. The build compiles it once for each tile width.
#include "intrinsics/gemm/device/consumer.h"
#include "intrinsics/gemm/device/gather.h"
#include "intrinsics/gemm/device/update.h"

namespace tenon::gemm {

// All three warpgroups start with 168.
constexpr uint32_t kConsumerRegisters = kBlend ? 216 : 224;
constexpr uint32_t kProducerRegisters = 3 * 168 - 2 * kConsumerRegisters;

// The set-up takes about as long as DRAM takes to answer, so a warpgroup for each operand overlaps
// them.
TENON_INLINE void TakeHeadStart(const HeadStart& start) {
  const uint32_t index = 128 * tenon_ctaid_x() + tenon_tid_x() % 128;
  const uint32_t row = index >> start.line_bits, line = index - (row << start.line_bits);
  if (row >= start.rows) return;
  tenon_prefetch_global_l2(static_cast<const char*>(start.base) +
                           uint64_t{row} * start.pitch_bytes + 128 * line);
}

// Each role sets itself up and then meets the others, so that their cache misses overlap.
TENON_INLINE void Produce(const Block& block, uint32_t warp) {
  const Params& params = block.params;
  if (warp == kLoadWarp && params.gather == nullptr) return Loader(block).Run();
  if (warp == kScheduleWarp && params.work_state != nullptr) return ScheduleDynamically(block);
  StaticScheduler scheduler(block, /*active=*/warp == kScheduleWarp);
  if (params.gather != nullptr) return GatherTiles(block, scheduler, warp);
  if (params.overlap.items > 0) CopyOperands(params, scheduler);
  while (scheduler.Active()) scheduler.Publish();
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kThreads, 1) gemm(const TENON_GRID_CONSTANT Params params) {
  const Block block(params);
  const uint32_t warp = Uniform(tenon_tid_x() / 32);
  if (warp < kProducerWarps) {
    tenon_setmaxnreg_dec(kProducerRegisters);
    Produce(block, warp);
  } else {
    TakeHeadStart(params.head_starts[warp / 4 - 1]);
    block.InitStages(warp - kProducerWarps);
    block.Meet();
    tenon_setmaxnreg_inc(kConsumerRegisters);
    if constexpr (kBlend) {
      Consume<BlendingStore>(block, warp - kProducerWarps);
    } else if constexpr (kUpdate) {
      Consume<UpdatingStore>(block, warp - kProducerWarps);
    } else {
      Consume<DeferredStore>(block, warp - kProducerWarps);
    }
  }
}

}  // namespace tenon::gemm
