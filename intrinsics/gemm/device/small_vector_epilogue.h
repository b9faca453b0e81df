// The small kernel's quick way from a consumer warp's sums to C, for rows of whole 16-byte vectors
// and with no split.
#pragma once

#include "intrinsics/gemm/device/small_block.h"
#include "tenon/memory.h"

namespace tenon::gemm::small {

// The warp rounds its sums into its patch, and stores that in passes of one vector for each lane.
class VectorEpilogue {
 public:
  // Runs before the multiplies, while the warp would only wait.
  TENON_INLINE VectorEpilogue(const Block& block, uint32_t warp, int32_t top)
      : params_(block.params), patch_(block.Patch(warp)) {
    const Result& result = params_.result;
    const Extent extent(block, warp, top);
    const uint32_t lane_bits = params_.swapped ? LaneBits(true) : LaneBits(false);
    const int32_t row = tenon_laneid() >> lane_bits;
    const int32_t column = 8 * (tenon_laneid() - (row << lane_bits));
    rows_ = column < extent.columns ? extent.rows - row : 0;
    c_ = result.base + uint64_t{extent.top + row} * result.pitch_bytes +
         2 * uint64_t{extent.left + column};
    left_ = extent.left;
    last_group_ = extent.rows > 0 ? extent.columns / 8 - 1 : -1;
    if (result.bias != nullptr && rows_ > 0) tenon_prefetch_global_l1(result.bias + left_ + column);
    TENON_NO_UNROLL
    for (int32_t below = 0; result.beta != 0 && below < rows_; below += 32 >> lane_bits)
      tenon_prefetch_global_l1(Row(below));
  }

  TENON_INLINE void Run(float* sums) const {
    if (last_group_ < 0) return;
    params_.swapped ? Store<true>(sums) : Store<false>(sums);
  }

 private:
  // 1 << LaneBits lanes share a row.
  TENON_INLINE static constexpr uint32_t LaneBits(bool swapped) {
    return swapped || kWidth <= 16 ? 1 : kWidth <= 32 ? 2 : kWidth <= 64 ? 3 : 4;
  }
  TENON_INLINE static constexpr int32_t PassRows(bool swapped) { return 32 >> LaneBits(swapped); }
  TENON_INLINE static constexpr int32_t Passes(bool swapped) {
    return Patch(kWidth, swapped, 2).rows / PassRows(swapped);
  }

  template <bool kSwapped>
  TENON_INLINE void Scale(float* sums) const {
    const Result& result = params_.result;
    TENON_UNROLL
    for (uint32_t i = 0; i < kSums; ++i) sums[i] *= result.alpha;
    if (result.bias == nullptr) return;
    const uint16_t* bias =
        result.bias + left_ + (kSwapped ? tenon_laneid() / 4 : tenon_laneid() % 4 * 2);
    TENON_UNROLL
    for (uint32_t i = 0; i < kSums; ++i) {
      const int32_t group = Min(kSwapped ? i / 2 % 2 : i / 4, last_group_);
      sums[i] += Widen(bias[8 * group + (kSwapped ? 0 : i % 2)], result.type);
    }
  }

  // The lane's address for moving the patch's `i`th block of 16 by 16 to or from registers.
  template <bool kSwapped>
  TENON_INLINE tenon_shared_t MatrixRow(uint32_t i) const {
    constexpr uint32_t kPitch = Patch(kWidth, kSwapped, 2).pitch_bytes;
    const uint32_t lane = tenon_laneid();
    if (kSwapped)
      return patch_ + (lane / 16 * 8 + lane % 8) * kPitch + (lane & 8) * 2 + 16 * i * kPitch;
    return patch_ + lane % 16 * kPitch + lane / 16 * 16 + 32 * i;
  }

  // The lane's vector in the patch, `below` rows after its first.
  template <bool kSwapped>
  TENON_INLINE tenon_shared_t Vector(uint32_t below) const {
    constexpr Patch kPatch(kWidth, kSwapped, 2);
    const uint32_t lane = tenon_laneid();
    return patch_ + (lane >> LaneBits(kSwapped)) * kPatch.pitch_bytes +
           Min(lane % (1 << LaneBits(kSwapped)), kPatch.columns / 8 - 1) * 16 +
           below * kPatch.pitch_bytes;
  }

  TENON_INLINE char* Row(uint32_t below) const {
    return c_ + uint64_t{params_.result.pitch_bytes} * below;
  }

  // C's values come the way that the results leave, backwards.
  template <bool kSwapped>
  TENON_INLINE void AddOldValues(float* sums) const {
    constexpr int32_t kPassRows = PassRows(kSwapped), kPasses = Passes(kSwapped);
    constexpr int32_t kBatch = kPasses > 6 ? 4 : kPasses;  // that there are registers for
    TENON_NO_UNROLL
    for (int32_t first = 0; first < kPasses * kPassRows; first += kBatch * kPassRows) {
      uint32_t vectors[kBatch][4] = {};
      TENON_UNROLL
      for (int32_t i = 0, below = first; i < kBatch; ++i, below += kPassRows) {
        if (below < rows_) tenon_ld_global_v4_u32(vectors[i], Row(below));
      }
      TENON_UNROLL
      for (int32_t i = 0, below = first; i < kBatch; ++i, below += kPassRows) {
        if (below < rows_) tenon_st_shared_v4_u32(Vector<kSwapped>(below), vectors[i]);
      }
    }
    tenon_bar_warp_sync(kAllLanes);
    TENON_UNROLL
    for (uint32_t i = 0; i < kWidth / 16; ++i) {
      uint32_t pairs[4];
      kSwapped ? tenon_ldmatrix_m8n8_x4_trans_b16(pairs, MatrixRow<true>(i))
               : tenon_ldmatrix_m8n8_x4_b16(pairs, MatrixRow<false>(i));
      TENON_UNROLL
      for (uint32_t j = 0; j < 8; ++j)
        sums[8 * i + j] +=
            params_.result.beta * Widen(pairs[j / 2] >> j % 2 * 16, params_.result.type);
    }
    tenon_bar_warp_sync(kAllLanes);
  }

  template <bool kSwapped, Type kType>
  TENON_INLINE void WritePatch(const float* sums) const {
    TENON_UNROLL
    for (uint32_t i = 0; i < kWidth / 16; ++i) {
      uint32_t pairs[4];
      TENON_UNROLL
      for (uint32_t j = 0; j < 4; ++j) pairs[j] = Round(sums + 8 * i + 2 * j, kType);
      kSwapped ? tenon_stmatrix_m8n8_x4_trans_b16(MatrixRow<true>(i), pairs)
               : tenon_stmatrix_m8n8_x4_b16(MatrixRow<false>(i), pairs);
    }
  }

  template <bool kSwapped>
  TENON_INLINE void Store(float* sums) const {
    constexpr int32_t kPassRows = PassRows(kSwapped), kPasses = Passes(kSwapped);
    const Result& result = params_.result;
    if (result.alpha != 1 || result.beta != 0 || result.bias != nullptr) {
      Scale<kSwapped>(sums);
      if (result.beta != 0) AddOldValues<kSwapped>(sums);
    }
    params_.f16 ? WritePatch<kSwapped, Type::kF16>(sums) : WritePatch<kSwapped, Type::kBf16>(sums);
    tenon_bar_warp_sync(kAllLanes);
    uint32_t vectors[kPasses][4];
    TENON_UNROLL
    for (int32_t i = 0; i < kPasses; ++i)
      tenon_ld_shared_v4_u32(vectors[i], Vector<kSwapped>(i * kPassRows));
    tenon_bar_warp_sync(kAllLanes);
    TENON_UNROLL
    for (int32_t i = 0; i < kPasses; ++i) {
      if (i * kPassRows < rows_) tenon_st_global_v4_u32(Row(i * kPassRows), vectors[i]);
    }
  }

  const Params& params_;
  const tenon_shared_t patch_;
  char* c_;             // the lane's first vector
  int32_t rows_;        // of C, from that one on
  uint32_t left_;       // the patch's first column in C
  int32_t last_group_;  // of eight columns inside C, or negative if there is none
};

}  // namespace tenon::gemm::small
