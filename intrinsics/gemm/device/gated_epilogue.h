// The epilogue for a gate. The left half of a tile is the gate's pre-activation, and the right half
// the same columns of the up projection, so each thread has both factors of its results. They are
// only rounded at once. The activation is computed during the next tile, like the stores.
#pragma once

#include "intrinsics/gemm/device/scale_and_bias.h"
#include "intrinsics/gemm/device/staging.h"

namespace tenon::gemm {

class GatedEpilogue {
  static constexpr uint32_t kSubtiles = kOutputWidth / kSubtileColumns;
  static constexpr uint32_t kRegisters = Staging::kSubtileRegisters, kHalf = kAccumulators / 4;
  static_assert(!kGated || (kOutputWidth % kSubtileColumns == 0 && kSubtilesPerStep == 2));

 public:
  TENON_INLINE GatedEpilogue(const Block& block, uint32_t warp)
      : params_(block.params), staging_(block, warp), terms_(block.params.output) {}

  TENON_INLINE void Prepare(const Tile& tile, int32_t row) {
    staging_.SetRows(tile, row);
    column_ = tile.column;
    terms_.Prefetch(tile, row);
  }

  TENON_INLINE void Begin(float* accumulators, bool wanted) {
    terms_.ScaleAndAddBias(accumulators);
    weights_[0] = terms_.Weight(false), weights_[1] = terms_.Weight(true);
    Round(packed_, accumulators, params_.output.f16);
    // For each subtile, one for both halves of the pre-activation and then one for the products.
    steps_left_ = wanted ? 2 * kSubtiles - SkipsPreActivation() : 0;
  }

  TENON_INLINE uint32_t StepsLeft() const { return steps_left_; }

  // The current subtile's registers are always the first of each half. Its products replace the
  // gate's.
  TENON_INLINE void Step() {
    const bool products = --steps_left_ % 2 == 0;
    if (products) {
      params_.output.f16 ? Activate<true>() : Activate<false>();
    }
    Store(products);
    if (!products || steps_left_ == 0) return;
    TENON_UNROLL
    for (uint32_t i = 0; i + kRegisters < kHalf; ++i) {
      packed_[i] = packed_[i + kRegisters];
      packed_[kHalf + i] = packed_[kHalf + i + kRegisters];
    }
    column_ += kSubtileColumns;
    const bool inside = column_ < static_cast<int32_t>(params_.output.c.columns);
    steps_left_ = inside ? steps_left_ - SkipsPreActivation() : 0;
  }

 private:
  TENON_INLINE bool SkipsPreActivation() const {
    return params_.output.pre_activation.base == nullptr;
  }

  template <bool kF16>
  TENON_INLINE void Activate() {
    const Activation& activation = params_.output.activation;
    TENON_UNROLL
    for (uint32_t i = 0; i < kRegisters; ++i) {
      const auto product = [&](bool high) {
        const float x = Pair<kF16>::Widen(packed_[i], high);
        const float up = Pair<kF16>::Widen(packed_[kHalf + i], high);
        const float exponent = x * tenon_fma_rn_f32(x * activation.cubic, x, activation.linear);
        const float sigmoid = tenon_rcp_approx_ftz_f32(1 + tenon_ex2_approx_ftz_f32(exponent));
        return x * sigmoid * up * weights_[i % 2];
      };
      packed_[i] = Pair<kF16>::Round(product(false), product(true));
    }
  }

  TENON_INLINE void Store(bool products) const {
    const Output& output = params_.output;
    const Matrix& to = products ? output.c : output.pre_activation;
    if (staging_.path() != StorePath::kAnyPitch) {
      const tenon_shared_t first = staging_.Acquire();
      Staging::Write(first, 0, packed_);
      if (!products) Staging::Write(first, 1, packed_ + kHalf);
      return staging_.Store(products ? &params_.c_map : &params_.pre_activation_map, to, column_,
                            /*both=*/!products, column_, /*second_layer=*/1);
    }
    const int32_t columns = output.c.columns;
    TENON_NO_UNROLL
    for (int32_t part = products ? 3 : 7; part >= 0; --part) {
      const bool up = part >= 4;
      up ? staging_.StageQuarter<kSubtileColumns>(part % 4, packed_ + kHalf)
         : staging_.StageQuarter<kSubtileColumns>(part % 4, packed_);
      staging_.StoreQuarter(part % 4, to, column_ + (up ? columns : 0),
                            Min<uint32_t>(columns - column_, kSubtileColumns));
    }
  }

  const Params& params_;
  Staging staging_;
  BiasAndWeights terms_;
  uint32_t steps_left_ = 0;
  int32_t column_ = 0;     // of the current subtile
  float weights_[2] = {};  // of the thread's two rows
  uint32_t packed_[kAccumulators / 2] = {};
};

}  // namespace tenon::gemm
