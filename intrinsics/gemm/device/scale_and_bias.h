// What an epilogue does to the accumulators before it rounds them.
//
// A thread has columns 2 (lane % 4) and the next of each eight. Of every four accumulators, two are
// in row lane / 4 of the warp's, and two in the row eight below.
#pragma once

#include "intrinsics/gemm/device/block.h"
#include "tenon/memory.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

TENON_INLINE void Scale(float* accumulators, float upper_row, float lower_row) {
  TENON_UNROLL
  for (uint32_t i = 0; i < kAccumulators; ++i) accumulators[i] *= i % 4 < 2 ? upper_row : lower_row;
}

TENON_INLINE void ScaleByAlpha(float* accumulators, float alpha) {
  if (alpha != 1) Scale(accumulators, alpha, alpha);
}

// Rounds pairs of neighbouring accumulators into 32 bits each.
TENON_INLINE void Round(uint32_t* packed, const float* accumulators, bool f16) {
  const auto round_by = [&](auto convert) {
    TENON_UNROLL
    for (uint32_t i = 0; i < kAccumulators / 2; ++i)
      packed[i] = convert(accumulators[2 * i], accumulators[2 * i + 1]);
  };
  if (f16) {
    round_by([](float a, float b) { return tenon_cvt_rn_f16x2_f32(a, b); });
  } else {
    round_by([](float a, float b) { return tenon_cvt_rn_bf16x2_f32(a, b); });
  }
}

// A tile's bias and its rows' weights. They are read during the tile's last multiplies.
class BiasAndWeights {
 public:
  TENON_INLINE void Load(const Output& output, const Tile& tile, int32_t row) {
    if constexpr (!kHasBias) return;
    const uint32_t lane = tenon_laneid_here();
    TENON_UNROLL
    for (int32_t i = 0; i < 2; ++i) {
      const int32_t own = row + lane / 4 + 8 * i;
      weights_[i] =
          output.row_weights != nullptr && own < tile.row_end ? output.row_weights[own] : 1;
    }
    TENON_UNROLL
    for (uint32_t& value : bias_) value = 0;
    if (output.bias == nullptr) return;
    const int32_t columns = output.c.columns;
    const uint16_t* bias = output.bias + int64_t{tile.group} * columns * (kGated ? 2 : 1);
    TENON_UNROLL
    for (uint32_t i = 0; i < kBiasValues; ++i) {
      const int32_t column = tile.column + 32 * i % kOutputWidth + lane;
      if (column < columns) bias_[i] = bias[(32 * i < kOutputWidth ? 0 : columns) + column];
    }
  }

  // alpha times the accumulators, plus the bias.
  TENON_INLINE void ScaleAndAddBias(const Output& output, float* accumulators) const {
    if (!kHasBias || output.bias == nullptr) return ScaleByAlpha(accumulators, output.alpha);
    const uint32_t first_lane = tenon_laneid_here() % 4 * 2;
    TENON_UNROLL
    for (uint32_t column = 0; column < kWidth; column += 8) {
      const uint32_t bits = bias_[column / 32];
      const float held = output.f16 ? tenon_cvt_f32_f16(bits) : tenon_cvt_f32_bf16(bits);
      TENON_UNROLL
      for (uint32_t i = 0; i < 2; ++i) {
        const float bias = tenon_shfl_sync_idx_f32(kAllLanes, held, column % 32 + first_lane + i);
        float* own = accumulators + column / 2 + i;
        own[0] = tenon_fma_rn_f32(output.alpha, own[0], bias);
        own[2] = tenon_fma_rn_f32(output.alpha, own[2], bias);
      }
    }
  }

  // 1 without row weights.
  TENON_INLINE float Weight(bool lower_row) const { return weights_[lower_row]; }

 private:
  static constexpr uint32_t kBiasValues = (kWidth + 31) / 32;

  uint32_t bias_[kBiasValues] = {};  // of the tile's columns 32 i + lane
  float weights_[2] = {};
};

}  // namespace tenon::gemm
