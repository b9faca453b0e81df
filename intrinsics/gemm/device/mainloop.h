// A consumer warp's walk through the stages.
#pragma once

#include "intrinsics/gemm/device/multiply.h"

namespace tenon::gemm {

// Each type and layout has its own small loop, and the rest of the kernel exists once. A branch
// costs some 40 cycles here and a narrow tile's step takes 256, so the choice stays outside the
// loop.
class Mainloop {
 public:
  TENON_INLINE Mainloop(const Block& block, uint32_t warpgroup)
      : block_(block), warpgroup_(warpgroup) {}

  // Adds a tile's steps from `first` to before `end`, at least one. The last may still be running.
  TENON_INLINE void Run(float* sums, int32_t first, int32_t end) {
    if constexpr (kPromote) return Promote(sums, first, end);
    const Element element = block_.params.element;
    if (element == Element::kBf16) return AccumulateAnyLayout<Element::kBf16>(sums, first, end);
    if (element == Element::kF16) return AccumulateAnyLayout<Element::kF16>(sums, first, end);
    Accumulate<Element::kE4m3, 0>(sums, first, end);
  }

  // For a warpgroup whose rows are all outside the matrix.
  TENON_INLINE void Skip(int32_t steps) {
    TENON_NO_UNROLL
    for (; steps > 0; --steps) {
      tenon_pipeline_wait(block_.barriers, cursor_);
      tenon_bar_warp_sync(kAllLanes);
      Release(true, cursor_);
      cursor_ = block_.Next(cursor_);
    }
  }

  // Waits for the sums. `ran` says whether this tile had any call of Run.
  TENON_INLINE void Finish(float* sums, bool ran) {
    if constexpr (kPromote) return;
    tenon_wgmma_wait_group_f32(sums, kAccumulators, 0);
    Release(ran, held_);
  }

 private:
  // Not a switch, whose table would have to come from DRAM before the first multiply.
  template <Element kElement>
  TENON_INLINE void AccumulateAnyLayout(float* sums, int32_t first, int32_t end) {
    constexpr uint32_t kA = TENON_WGMMA_TRANSPOSE_A, kB = TENON_WGMMA_TRANSPOSE_B;
    const bool b_along_k = block_.params.loads[1].k_major;
    if (block_.params.loads[0].k_major) {
      b_along_k ? Accumulate<kElement, 0>(sums, first, end)
                : Accumulate<kElement, kB>(sums, first, end);
    } else {
      b_along_k ? Accumulate<kElement, kA>(sums, first, end)
                : Accumulate<kElement, kA | kB>(sums, first, end);
    }
  }

  // Keeps one step in flight, and frees the one before.
  template <Element kElement, uint32_t kTransposes>
  TENON_INLINE void Accumulate(float* sums, int32_t step, int32_t end) {
    const Multiplier<kElement, kTransposes> multiplier(block_, warpgroup_);
    TENON_NO_UNROLL
    do {
      WaitForStage();
      multiplier.Start(sums, block_.StageOffset(cursor_), step > 0);
      tenon_wgmma_wait_group_f32(sums, 0, 1);
      Release(step > 0, held_);
      held_ = cursor_;
      cursor_ = block_.Next(cursor_);
    } while (++step < end);
  }

  // Adds each step's products in full precision, while the other warpgroup has the tensor cores.
  TENON_INLINE void Promote(float* sums, int32_t step, int32_t end) {
    const Multiplier<Element::kE4m3, 0> multiplier(block_, warpgroup_);
    float products[kMultiplyColumns / 2];
    if (step == 0) {
      TENON_UNROLL
      for (uint32_t i = 0; i < kAccumulators; ++i) sums[i] = 0;
    }
    TENON_NO_UNROLL
    do {
      WaitForStage();
      TENON_UNROLL
      for (uint32_t column = 0; column < kWidth; column += kMultiplyColumns) {
        multiplier.Start(products, block_.StageOffset(cursor_), false, column);
        tenon_wgmma_wait_group_f32(products, kMultiplyColumns / 2, 0);
        if (column + kMultiplyColumns == kWidth) Release(true, cursor_);
        TENON_UNROLL
        for (uint32_t i = 0; i < kMultiplyColumns / 2; ++i) sums[column / 2 + i] += products[i];
        // Otherwise the additions sink below the next multiplies, which then need new registers.
        tenon_wgmma_pin_f32(sums + column / 2, kMultiplyColumns / 2);
      }
      cursor_ = block_.Next(cursor_);
    } while (++step < end);
  }

  TENON_INLINE void WaitForStage() const {
    tenon_pipeline_wait(block_.barriers, cursor_);
    // Gathered rows came by ordinary copies, which wgmma sees only after this fence.
    if (block_.params.gather != nullptr) tenon_fence_proxy_async_shared();
  }

  // Any block of the cluster may be loading into this one.
  TENON_INLINE void Release(bool really, uint32_t cursor) const {
    const uint32_t rank = tenon_laneid();
    tenon_pipeline_release_peer_unfenced_if(really && rank < block_.ClusterSize(), block_.barriers,
                                            cursor, rank);
  }

  const Block& block_;
  const uint32_t warpgroup_;
  uint32_t cursor_ = 0, held_ = 0;
};

}  // namespace tenon::gemm
