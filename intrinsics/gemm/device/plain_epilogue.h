// The epilogue for beta zero. The accumulators are rounded into half as many registers at once,
// which leave a part at a time while the tensor cores work on the next tile.
#pragma once

#include "intrinsics/gemm/device/scale_and_bias.h"
#include "intrinsics/gemm/device/staging.h"

namespace tenon::gemm {

class PlainEpilogue {
 public:
  static constexpr int32_t kMostSteps = 4;

  TENON_INLINE PlainEpilogue(const Block& block, uint32_t warp)
      : params_(block.params), staging_(block, warp) {}

  TENON_INLINE void Prepare(const Tile& tile, int32_t row) {
    const bool by_tma = staging_.SetRows(tile, row);
    column_ = tile.column;
    next_ = Uniform(column_ >= params_.output.c.columns ? kDone : by_tma ? 0 : kFirstQuarter);
    terms_.Load(params_.output, tile, row);
  }

  // The registers are overwritten even if the results are not `wanted`, so that they are free
  // between the last step and this call.
  TENON_INLINE void Begin(float* accumulators, bool wanted) {
    const Output& output = params_.output;
    terms_.ScaleAndAddBias(output, accumulators);
    if (kHasBias && output.row_weights != nullptr)
      Scale(accumulators, terms_.Weight(false), terms_.Weight(true));
    Round(packed_, accumulators, output.f16);
    next_ = Uniform(wanted ? next_ : kDone);
  }

  TENON_INLINE bool Pending() const { return next_ != kDone; }

  TENON_INLINE void Step() {
    if (next_ < kFirstQuarter) return StoreNextSubtile();
    const Matrix& c = params_.output.c;
    const uint32_t quarter = next_++ - kFirstQuarter;
    staging_.StageQuarter<kWidth>(quarter, packed_);
    staging_.StoreQuarter(quarter, c, column_,
                          Min<uint32_t>(static_cast<int32_t>(c.columns) - column_, kWidth));
  }

 protected:
  static constexpr uint32_t kSubtiles = (kWidth + kSubtileColumns - 1) / kSubtileColumns;
  // `next_` counts subtiles from 0, or quarters from here.
  static constexpr uint32_t kFirstQuarter = 4, kDone = kFirstQuarter + 4;

  // A last subtile that would stick out of the tile overlaps the one before instead.
  TENON_INLINE static uint32_t FirstColumn(uint32_t subtile) {
    return Min(subtile * kSubtileColumns, kWidth - kSubtileColumns);
  }

  TENON_INLINE void StoreNextSubtile() {
    staging_.StoreSubtile(&params_.c_map, column_ + FirstColumn(next_), 0, [&](tenon_shared_t to) {
      const uint32_t bit = Uniform(1U << next_);  // comparisons would become a table in memory
      TENON_UNROLL
      for (uint32_t subtile = 0; subtile < kSubtiles; ++subtile) {
        if (bit & 1U << subtile) Staging::WriteSubtile(to, packed_ + FirstColumn(subtile) / 4);
      }
    });
    next_ = next_ + 1 == kSubtiles ? kDone : next_ + 1;
  }

  const Params& params_;
  Staging staging_;
  BiasAndWeights terms_;
  uint32_t next_ = kDone;
  int32_t column_ = 0;
  uint32_t packed_[kAccumulators / 2] = {};
};

}  // namespace tenon::gemm
