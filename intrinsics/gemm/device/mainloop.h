// A consumer warp's walk through the stages.
#pragma once

#include "intrinsics/gemm/device/multiply.h"

namespace tenon::gemm {

// Each type and layout has its own small loop, and the rest of the kernel exists once. A branch
// costs some 40 cycles here and a narrow tile's k-block takes 256, so the choice stays outside the
// loop.
class Mainloop {
 public:
  TENON_INLINE Mainloop(const Block& block, uint32_t warpgroup)
      : block_(block), warpgroup_(warpgroup) {}

  // Adds a tile's k-blocks from `first` to before `end`, at least one. The last may still be
  // running.
  TENON_INLINE void Run(float* accumulators, int32_t first, int32_t end) {
    if constexpr (kPromote) return Promote(accumulators, first, end);
    const uint32_t form = block_.params.multiply_form;
    if constexpr (!kGroupsAlongK) {
      if (form == MultiplyForm(Element::kBf16, true, true))
        return Accumulate<Element::kBf16, 0>(accumulators, first, end);
    }
    if (form < MultiplyForm(Element::kF16, true, true))
      return AccumulateAnyLayout<Element::kBf16>(accumulators, form, first, end);
    if (kGated || kGroupsAlongK || form < MultiplyForm(Element::kE4m3, true, true))
      return AccumulateAnyLayout<Element::kF16>(accumulators, form, first, end);
    Accumulate<Element::kE4m3, 0>(accumulators, first, end);
  }

  // For a warpgroup whose rows are all outside the matrix.
  TENON_INLINE void Skip(int32_t k_blocks) {
    TENON_NO_UNROLL
    for (; k_blocks > 0; --k_blocks) {
      tenon_pipeline_wait(block_.stage_barriers, cursor_);
      tenon_bar_warp_sync(kAllLanes);
      Release(true, cursor_);
      cursor_ = block_.NextStage(cursor_);
    }
  }

  // Waits for the accumulators. `ran` says whether this tile had any call of Run.
  TENON_INLINE void Finish(float* accumulators, bool ran) {
    if constexpr (kPromote) return;
    tenon_wgmma_wait_group_f32(accumulators, kAccumulators, 0);
    Release(ran, held_);
  }

 private:
  // Not a switch, whose table would have to come from DRAM before the first multiply.
  template <Element kElement>
  TENON_INLINE void AccumulateAnyLayout(float* accumulators, uint32_t form, int32_t first,
                                        int32_t end) {
    constexpr uint32_t kA = TENON_WGMMA_TRANSPOSE_A, kB = TENON_WGMMA_TRANSPOSE_B;
    const bool a_along_k = kGated || (!kGroupsAlongK && (form & 2) == 0);
    const bool b_along_k = !kGroupsAlongK && (form & 1) == 0;
    if (a_along_k) {
      kElement != Element::kBf16&& b_along_k ? Accumulate<kElement, 0>(accumulators, first, end)
                                             : Accumulate<kElement, kB>(accumulators, first, end);
    } else {
      b_along_k ? Accumulate<kElement, kA>(accumulators, first, end)
                : Accumulate<kElement, kA | kB>(accumulators, first, end);
    }
  }

  // Keeps one k-block in flight, and frees the one before.
  template <Element kElement, uint32_t kTransposes>
  TENON_INLINE void Accumulate(float* accumulators, int32_t k_block, int32_t end) {
    const Multiplier<kElement, kTransposes> multiplier(block_, warpgroup_);
    TENON_NO_UNROLL
    do {
      WaitForStage();
      multiplier.Start(accumulators, block_.shared.StageOffset(cursor_), k_block > 0);
      tenon_wgmma_wait_group_f32(accumulators, 0, 1);
      Release(k_block > 0, held_);
      held_ = cursor_;
      cursor_ = block_.NextStage(cursor_);
    } while (++k_block < end);
  }

  // Adds each k-block's products in full precision, while the other warpgroup has the tensor cores.
  TENON_INLINE void Promote(float* accumulators, int32_t k_block, int32_t end) {
    const Multiplier<Element::kE4m3, 0> multiplier(block_, warpgroup_);
    float products[kMultiplyColumns / 2];
    if (k_block == 0) {
      TENON_UNROLL
      for (uint32_t i = 0; i < kAccumulators; ++i) accumulators[i] = 0;
    }
    TENON_NO_UNROLL
    do {
      WaitForStage();
      TENON_UNROLL
      for (uint32_t column = 0; column < kWidth; column += kMultiplyColumns) {
        multiplier.Start(products, block_.shared.StageOffset(cursor_), false, column);
        tenon_wgmma_wait_group_f32(products, kMultiplyColumns / 2, 0);
        if (column + kMultiplyColumns == kWidth) Release(true, cursor_);
        TENON_UNROLL
        for (uint32_t i = 0; i < kMultiplyColumns / 2; ++i)
          accumulators[column / 2 + i] += products[i];
        // Otherwise the additions sink below the next multiplies, which then need new registers.
        tenon_wgmma_pin_f32(accumulators + column / 2, kMultiplyColumns / 2);
      }
      cursor_ = block_.NextStage(cursor_);
    } while (++k_block < end);
  }

  TENON_INLINE void WaitForStage() const {
    tenon_pipeline_wait(block_.stage_barriers, cursor_);
    // Gathered rows came by ordinary copies, which wgmma sees only after this fence.
    if (block_.Gathers()) tenon_fence_proxy_async_shared();
  }

  // Any block of the cluster may be loading into this one.
  TENON_INLINE void Release(bool really, uint32_t cursor) const {
    const uint32_t rank = tenon_laneid();
    tenon_pipeline_release_peer_unfenced_if(really && rank < block_.ClusterSize(),
                                            block_.stage_barriers, cursor, rank);
  }

  const Block& block_;
  const uint32_t warpgroup_;
  uint32_t cursor_ = 0, held_ = 0;
};

}  // namespace tenon::gemm
