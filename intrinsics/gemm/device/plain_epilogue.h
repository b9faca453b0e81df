// The epilogue for beta zero. The accumulators are rounded into half as many registers at once,
// which leave a part at a time while the tensor cores work on the next tile.
#pragma once

#include "intrinsics/gemm/device/scale_and_bias.h"
#include "intrinsics/gemm/device/staging.h"

namespace tenon::gemm {

class PlainEpilogue {
 public:
  TENON_INLINE PlainEpilogue(const Block& block, uint32_t warp)
      : params_(block.params), staging_(block, warp), terms_(block.params.output) {}

  TENON_INLINE void Prepare(const Tile& tile, int32_t row) {
    staging_.SetRows(tile, row);
    column_ = tile.column;
    terms_.Prefetch(tile, row);
  }

  // The registers are overwritten even if the results are not `wanted`, so that they are free
  // between the last step and this call.
  TENON_INLINE void Begin(float* accumulators, bool wanted) {
    const Output& output = params_.output;
    if (output.scales_or_adds) {
      terms_.ScaleAndAddBias(accumulators);
      if (kHasBias && output.row_weights != nullptr)
        Scale(accumulators, terms_.Weight(false), terms_.Weight(true));
    }
    Round(packed_, accumulators, output.f16);
    CountSteps(wanted);
  }

  TENON_INLINE uint32_t StepsLeft() const { return steps_left_; }

  TENON_INLINE void Step() {
    const uint32_t step = --steps_left_;
    if (kUpdate || staging_.path() != StorePath::kAnyPitch) return StoreSubtiles(step);
    const Matrix& c = params_.output.c;
    staging_.StageQuarter<kWidth>(step, packed_);
    staging_.StoreQuarter(step, c, column_,
                          Min<uint32_t>(static_cast<int32_t>(c.columns) - column_, kWidth));
  }

 protected:
  static constexpr uint32_t kSubtiles = (kWidth + kSubtileColumns - 1) / kSubtileColumns;
  static constexpr uint32_t kSubtileSteps = (kSubtiles + kSubtilesPerStep - 1) / kSubtilesPerStep;

  // A last subtile that would stick out of the tile overlaps the one before instead.
  TENON_INLINE static uint32_t FirstColumn(uint32_t subtile) {
    return Min(subtile * kSubtileColumns, kWidth - kSubtileColumns);
  }

  TENON_INLINE void CountSteps(bool wanted) {
    steps_left_ = !wanted ? 0 : staging_.path() == StorePath::kAnyPitch ? 4 : kSubtileSteps;
  }

  // Neighbours go together, for longer rows, unless they could overlap.
  TENON_INLINE static uint32_t SubtileOf(uint32_t step, uint32_t buffer) {
    return kWidth % kSubtileColumns == 0 ? step * kSubtilesPerStep + buffer
                                         : step + buffer * kSubtileSteps;
  }

  TENON_INLINE void StoreSubtiles(uint32_t step) const {
    const tenon_shared_t to = staging_.Acquire();
    const uint32_t bit = 1U << step;  // comparisons would become a table in memory
    TENON_UNROLL
    for (uint32_t candidate = 0; candidate < kSubtileSteps; ++candidate) {
      if (kSubtileSteps > 1 && (bit & 1U << candidate) == 0) continue;
      TENON_UNROLL
      for (uint32_t buffer = 0; buffer < kSubtilesPerStep; ++buffer) {
        const uint32_t subtile = SubtileOf(candidate, buffer);
        if (subtile < kSubtiles) Staging::Write(to, buffer, packed_ + FirstColumn(subtile) / 4);
      }
    }
    const bool both =
        kSubtilesPerStep == 2 && (kSubtiles % 2 == 0 || SubtileOf(step, 1) < kSubtiles);
    staging_.Store(&params_.c_map, params_.output.c, column_ + FirstColumn(SubtileOf(step, 0)),
                   both, column_ + FirstColumn(SubtileOf(step, 1)), 0);
  }

  const Params& params_;
  Staging staging_;
  BiasAndWeights terms_;
  uint32_t steps_left_ = 0;
  int32_t column_ = 0;
  uint32_t packed_[kAccumulators / 2] = {};
};

}  // namespace tenon::gemm
