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

// Two 16-bit results in a register.
template <bool kF16>
struct Pair {
  TENON_INLINE static uint32_t Round(float low, float high) {
    return kF16 ? tenon_cvt_rn_f16x2_f32(low, high) : tenon_cvt_rn_bf16x2_f32(low, high);
  }

  // The two types share no instruction, or the compiler would hoist it for all registers at once.
  TENON_INLINE static float Widen(uint32_t pair, bool high) {
    if constexpr (kF16) return tenon_cvt_f32_f16(high ? pair >> 16 : pair);
    const uint32_t bits = high ? pair & 0xFFFF0000 : pair << 16;
    return reinterpret_cast<const float&>(bits);
  }
};

template <bool kF16>
TENON_INLINE void RoundAs(uint32_t* packed, const float* accumulators) {
  TENON_UNROLL
  for (uint32_t i = 0; i < kAccumulators / 2; ++i)
    packed[i] = Pair<kF16>::Round(accumulators[2 * i], accumulators[2 * i + 1]);
}

TENON_INLINE void Round(uint32_t* packed, const float* accumulators, bool f16) {
  f16 ? RoundAs<true>(packed, accumulators) : RoundAs<false>(packed, accumulators);
}

// A tile's bias and its rows' weights. They wait in L1, since there are no registers to spare.
class BiasAndWeights {
 public:
  TENON_INLINE explicit BiasAndWeights(const Output& output) : output_(output) {}

  // `row` is the warp's first.
  TENON_INLINE void Prefetch(const Tile& tile, int32_t row) {
    group_ = tile.group, row_ = row, row_end_ = tile.row_end, column_ = tile.column;
    if (!kHasBias || output_.bias == nullptr) return;
    const uint32_t column = Min(tenon_laneid_here() * 8, kWidth - 1);
    if (Exists(column)) tenon_prefetch_global_l1(BiasAt(column));
    tenon_bar_warp_sync(kAllLanes);
  }

  // alpha times the accumulators, plus the bias.
  TENON_INLINE void ScaleAndAddBias(float* accumulators) const {
    if (!kHasBias || output_.bias == nullptr) return ScaleByAlpha(accumulators, output_.alpha);
    const uint32_t lane = tenon_laneid_here();
    uint32_t pairs[(kWidth + 63) / 64];  // each lane has two of every 64 columns
    TENON_UNROLL
    for (uint32_t first = 0; first < kWidth; first += 64) {
      const uint32_t column = first + 2 * lane;
      const uint16_t* own = BiasAt(first) + 2 * lane;
      const uint32_t low = Exists(column) ? own[0] : 0, high = Exists(column + 1) ? own[1] : 0;
      pairs[first / 64] = high << 16 | low;
    }
    TENON_UNROLL
    for (uint32_t column = 0; column < kWidth; column += 8) {
      const uint32_t pair =
          tenon_shfl_sync_idx_u32(kAllLanes, pairs[column / 64], column % 64 / 2 + lane % 4);
      TENON_UNROLL
      for (uint32_t i = 0; i < 2; ++i) {
        const float bias = output_.f16 ? Pair<true>::Widen(pair, i) : Pair<false>::Widen(pair, i);
        float* own = accumulators + column / 2 + i;
        own[0] = tenon_fma_rn_f32(output_.alpha, own[0], bias);
        own[2] = tenon_fma_rn_f32(output_.alpha, own[2], bias);
      }
    }
  }

  // 1 without row weights.
  TENON_INLINE float Weight(bool lower_row) const {
    const int32_t row = row_ + tenon_laneid_here() / 4 + (lower_row ? 8 : 0);
    return output_.row_weights != nullptr && row < row_end_ ? *WordAt(output_.row_weights, row) : 1;
  }

 private:
  // These two count the tile's columns. With a gate, its second half is that of the bias.
  TENON_INLINE bool Exists(uint32_t column) const {
    return column_ + (kGated ? column % kOutputWidth : column) <
           static_cast<uint32_t>(output_.c.columns);
  }

  TENON_INLINE const uint16_t* BiasAt(uint32_t column) const {
    const uint32_t columns = output_.c.columns;
    const uint32_t half = kGated ? 2 * group_ + column / kOutputWidth : group_;
    return output_.bias + uint64_t{half} * columns + column_ +
           (kGated ? column % kOutputWidth : column);
  }

  const Output& output_;
  int32_t group_ = 0, row_ = 0, row_end_ = 0, column_ = 0;
};

}  // namespace tenon::gemm
