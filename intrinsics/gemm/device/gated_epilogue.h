// The epilogue for a gate. The left half of a tile is the gate's pre-activation, and the right half
// the same columns of the up projection, so each thread has both factors of its results. They are
// only rounded at once. The activation is computed during the next tile, like the stores.
#pragma once

#include "intrinsics/gemm/device/scale_and_bias.h"
#include "intrinsics/gemm/device/staging.h"

namespace tenon::gemm {

class GatedEpilogue {
  // `next_` is four times a subtile, plus the part of it to store.
  static constexpr uint32_t kGate = 0, kUp = 1, kProduct = 2, kParts = 4;
  static constexpr uint32_t kSubtiles = kOutputWidth / kSubtileColumns, kDone = kSubtiles * kParts;
  static constexpr uint32_t kRegisters = Staging::kSubtileRegisters, kHalf = kAccumulators / 4;
  static_assert(!kGated || kOutputWidth % kSubtileColumns == 0);

 public:
  static constexpr int32_t kMostSteps = 3 * kSubtiles;

  TENON_INLINE GatedEpilogue(const Block& block, uint32_t warp)
      : params_(block.params), staging_(block, warp) {}

  TENON_INLINE void Prepare(const Tile& tile, int32_t row) {
    by_tma_ = Uniform(staging_.SetRows(tile, row));
    column_ = Uniform(tile.column);
    terms_.Load(params_.output, tile, row);
  }

  TENON_INLINE void Begin(float* accumulators, bool wanted) {
    terms_.ScaleAndAddBias(params_.output, accumulators);
    Round(packed_, accumulators, params_.output.f16);
    next_ = Uniform(wanted ? FirstPart(0) : kDone);
  }

  TENON_INLINE bool Pending() const { return next_ != kDone; }

  // The current subtile's registers are always the first of each half. Its products replace the
  // gate's.
  TENON_INLINE void Step() {
    const uint32_t part = next_++ % kParts;
    if (part == kProduct) {
      params_.output.f16 ? Activate<tenon_cvt_f32_f16, tenon_cvt_rn_f16x2_f32>()
                         : Activate<tenon_cvt_f32_bf16, tenon_cvt_rn_bf16x2_f32>();
    }
    Store(part);
    if (part != kProduct) return;
    TENON_UNROLL
    for (uint32_t i = 0; i + kRegisters < kHalf; ++i) {
      packed_[i] = packed_[i + kRegisters];
      packed_[kHalf + i] = packed_[kHalf + i + kRegisters];
    }
    column_ += kSubtileColumns;
    next_ = FirstPart(next_ / kParts + 1);
  }

 private:
  TENON_INLINE uint32_t FirstPart(uint32_t subtile) const {
    const Output& output = params_.output;
    if (subtile == kSubtiles || column_ >= static_cast<int32_t>(output.c.columns)) return kDone;
    return subtile * kParts + (output.pre_activation.base != nullptr ? kGate : kProduct);
  }

  template <auto kWiden, auto kRound>
  TENON_INLINE void Activate() {
    const Activation& activation = params_.output.activation;
    TENON_UNROLL
    for (uint32_t i = 0; i < kRegisters; ++i) {
      const auto product = [&](uint32_t shift) {
        const float x = kWiden(packed_[i] >> shift), up = kWiden(packed_[kHalf + i] >> shift);
        const float exponent = x * tenon_fma_rn_f32(x * activation.cubic, x, activation.linear);
        const float sigmoid = tenon_rcp_approx_ftz_f32(1 + tenon_ex2_approx_ftz_f32(exponent));
        return x * sigmoid * up * terms_.Weight(i % 2);
      };
      packed_[i] = kRound(product(0), product(16));
    }
  }

  TENON_INLINE void Store(uint32_t part) {
    const Output& output = params_.output;
    const bool up = part == kUp;
    if (by_tma_) {
      // The pre-activation's map has a layer for each half.
      const auto* map = part == kProduct ? &params_.c_map : &params_.pre_activation_map;
      return staging_.StoreSubtile(map, column_, up, [&](tenon_shared_t to) {
        up ? Staging::WriteSubtile(to, packed_ + kHalf) : Staging::WriteSubtile(to, packed_);
      });
    }
    const int32_t columns = output.c.columns;
    TENON_NO_UNROLL
    for (uint32_t quarter = 0; quarter < 4; ++quarter) {
      up ? staging_.StageQuarter<kSubtileColumns>(quarter, packed_ + kHalf)
         : staging_.StageQuarter<kSubtileColumns>(quarter, packed_);
      staging_.StoreQuarter(quarter, part == kProduct ? output.c : output.pre_activation,
                            column_ + (up ? columns : 0),
                            Min<uint32_t>(columns - column_, kSubtileColumns));
    }
  }

  const Params& params_;
  Staging staging_;
  BiasAndWeights terms_;
  uint32_t next_ = kDone;
  int32_t column_ = 0;  // of the current subtile
  bool by_tma_ = false;
  uint32_t packed_[kAccumulators / 2] = {};
};

}  // namespace tenon::gemm
