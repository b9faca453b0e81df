// The small kernel's quick way from a consumer warp's sums to C, for rows of whole 16-byte vectors
// and with no split or beta.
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
    bias_ = result.bias + extent.left;
    last_group_ = extent.rows > 0 ? extent.columns / 8 - 1 : -1;
    if (result.bias != nullptr && rows_ > 0) tenon_prefetch_global_l1(bias_ + column);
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

  template <bool kSwapped>
  TENON_INLINE void Scale(float* sums) const {
    const Result& result = params_.result;
    TENON_UNROLL
    for (uint32_t i = 0; i < kSums; ++i) sums[i] *= result.alpha;
    if (result.bias == nullptr) return;
    const uint16_t* bias = bias_ + (kSwapped ? tenon_laneid() / 4 : tenon_laneid() % 4 * 2);
    TENON_UNROLL
    for (uint32_t i = 0; i < kSums; ++i) {
      const int32_t group = Min(kSwapped ? i / 2 % 2 : i / 4, last_group_);
      sums[i] += Widen(bias[8 * group + (kSwapped ? 0 : i % 2)], result.type);
    }
  }

  template <bool kSwapped, Type kType>
  TENON_INLINE void WritePatch(const float* sums) const {
    constexpr uint32_t kPitch = Patch(kWidth, kSwapped, 2).pitch_bytes;
    const uint32_t lane = tenon_laneid();
    const tenon_shared_t first =
        patch_ + (kSwapped ? (lane / 16 * 8 + lane % 8) * kPitch + (lane & 8) * 2
                           : lane % 16 * kPitch + lane / 16 * 16);
    TENON_UNROLL
    for (uint32_t i = 0; i < kWidth / 16; ++i) {
      uint32_t pairs[4];
      TENON_UNROLL
      for (uint32_t j = 0; j < 4; ++j) pairs[j] = Round(sums + 8 * i + 2 * j, kType);
      kSwapped ? tenon_stmatrix_m8n8_x4_trans_b16(first + 16 * i * kPitch, pairs)
               : tenon_stmatrix_m8n8_x4_b16(first + 32 * i, pairs);
    }
  }

  template <bool kSwapped>
  TENON_INLINE void Store(float* sums) const {
    constexpr Patch kPatch(kWidth, kSwapped, 2);
    constexpr uint32_t kBits = LaneBits(kSwapped), kPassRows = 32 >> kBits;
    constexpr uint32_t kPasses = kPatch.rows / kPassRows;
    const Result& result = params_.result;
    if (result.alpha != 1 || result.bias != nullptr) Scale<kSwapped>(sums);
    params_.f16 ? WritePatch<kSwapped, Type::kF16>(sums) : WritePatch<kSwapped, Type::kBf16>(sums);
    tenon_bar_warp_sync(kAllLanes);
    const uint32_t lane = tenon_laneid();
    const tenon_shared_t first = patch_ + (lane >> kBits) * kPatch.pitch_bytes +
                                 Min(lane % (1 << kBits), kPatch.columns / 8 - 1) * 16;
    uint32_t vectors[kPasses][4];
    TENON_UNROLL
    for (uint32_t i = 0; i < kPasses; ++i)
      tenon_ld_shared_v4_u32(vectors[i], first + i * kPassRows * kPatch.pitch_bytes);
    tenon_bar_warp_sync(kAllLanes);
    TENON_UNROLL
    for (uint32_t i = 0; i < kPasses; ++i) {
      if (static_cast<int32_t>(i * kPassRows) < rows_)
        tenon_st_global_v4_u32(c_ + uint64_t{result.pitch_bytes} * (i * kPassRows), vectors[i]);
    }
  }

  const Params& params_;
  const tenon_shared_t patch_;
  char* c_;       // the lane's first vector
  int32_t rows_;  // of C, from that one on
  const uint16_t* bias_;
  int32_t last_group_;  // of eight columns inside C, or negative if there is none
};

}  // namespace tenon::gemm::small
