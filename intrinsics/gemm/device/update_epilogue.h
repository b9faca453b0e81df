// The epilogue for beta other than zero, where all of C can go by TMA.
#pragma once

#include "intrinsics/gemm/device/plain_epilogue.h"

namespace tenon::gemm {

// Once a tile has left, its registers take the next tile's old values, behind the multiplies too.
// They come in rounds that fill both of the warp's buffers.
class UpdateEpilogue : public PlainEpilogue {
 public:
  static constexpr uint32_t kRounds = (kSubtiles + 1) / 2;

  TENON_INLINE UpdateEpilogue(const Block& block, uint32_t warp)
      : PlainEpilogue(block, warp), loaded_(block.shared.CLoaded(warp)) {}

  TENON_INLINE uint32_t StepsLeft() const { return steps_left_ + kRounds + 1 - round_; }

  // Says which tile the coming multiplies are for. `row` is the warp's first.
  TENON_INLINE void ExpectTile(const Tile& tile, int32_t row) {
    old_row_ = row;
    old_column_ = tile.column;
    round_ = tile.k_blocks != Tile::kNoMore && row < tile.row_end ? 0 : kRounds + 1;
  }

  TENON_INLINE void Begin(float* accumulators, bool wanted) {
    ScaleByAlpha(accumulators, params_.output.alpha);
    params_.output.f16 ? Blend<true>(accumulators) : Blend<false>(accumulators);
    CountSteps(wanted);
  }

  TENON_INLINE void Step() {
    if (steps_left_ > 0) return PlainEpilogue::Step();
    if (round_ == 0) {
      tenon_cp_async_bulk_wait_group_read(0);
    } else {
      Receive(round_ - 1);
    }
    tenon_bar_warp_sync(kAllLanes);
    if (round_ < kRounds) Request(round_);
    ++round_;
  }

 private:
  template <bool kF16>
  TENON_INLINE void Blend(const float* accumulators) {
    const float beta = params_.output.beta;
    TENON_UNROLL
    for (uint32_t i = 0; i < kAccumulators / 2; ++i) {
      packed_[i] = Pair<kF16>::Round(
          tenon_fma_rn_f32(beta, Pair<kF16>::Widen(packed_[i], false), accumulators[2 * i]),
          tenon_fma_rn_f32(beta, Pair<kF16>::Widen(packed_[i], true), accumulators[2 * i + 1]));
    }
  }

  TENON_INLINE void Request(uint32_t round) const {
    const bool elected = tenon_elect_sync(kAllLanes);
    const uint32_t subtiles = Min(2U, kSubtiles - 2 * round);
    tenon_mbarrier_arrive_expect_tx_if(elected, loaded_, subtiles * kSubtileBytes);
    TENON_UNROLL
    for (uint32_t i = 0; i < 2; ++i) {
      tenon_cp_async_bulk_tensor_3d_load_if(
          elected && i < subtiles, staging_.buffers() + i * kSubtileBytes, &params_.c_map,
          old_column_ + FirstColumn(2 * round + i), old_row_, 0, loaded_);
    }
  }

  TENON_INLINE void Receive(uint32_t round) {
    tenon_mbarrier_wait_parity(loaded_, parity_);
    parity_ ^= 1;
    const tenon_shared_t first = staging_.FirstVector();
    const uint32_t bit = 1U << round;
    TENON_UNROLL
    for (uint32_t subtile = 0; subtile < kSubtiles; ++subtile) {
      if ((bit & 1U << subtile / 2) == 0) continue;
      TENON_UNROLL
      for (uint32_t i = 0; i < kSubtileColumns / 16; ++i) {
        tenon_ldmatrix_m8n8_x4_b16(packed_ + FirstColumn(subtile) / 4 + 4 * i,
                                   (first ^ 32 * i) + subtile % 2 * kSubtileBytes);
      }
    }
    tenon_fence_proxy_async_shared();
  }

  const tenon_shared_t loaded_;
  uint32_t parity_ = 0;
  uint32_t round_ = kRounds + 1;  // the next to request
  int32_t old_row_ = 0, old_column_ = 0;
};

}  // namespace tenon::gemm
