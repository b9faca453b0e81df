// The small kernel's general way from a consumer warp's sums to C.
#pragma once

#include "intrinsics/gemm/device/small_block.h"
#include "tenon/memory.h"

namespace tenon::gemm::small {

// Each warp works alone. It writes its patch to shared memory as rows of C, and in a cluster sends
// a slice of those rows to the same warp of each block. It then stores its own slice in passes, of
// one quad for each lane.
class QuadEpilogue {
 public:
  // Runs before the multiplies, while the warp would only wait.
  TENON_INLINE QuadEpilogue(const Block& block, uint32_t warp, int32_t top)
      : block_(block),
        params_(block.params),
        warp_(warp),
        patch_(kWidth, params_.swapped, 4),
        extent_(block, warp, top),
        quad_bits_(params_.swapped || kWidth <= 16 ? 2
                   : kWidth <= 32                  ? 3
                   : kWidth <= 64                  ? 4
                                                   : 5),
        column_(4 * (tenon_laneid() & ((1 << quad_bits_) - 1))),
        writer_(params_.result, extent_.left + column_, extent_.columns - column_) {
    const Result& result = params_.result;
    patch_rows_ = extent_.columns > 0 ? extent_.rows : 0;
    slice_rows_ = patch_.rows >> params_.cluster_bits;
    const int32_t above = tenon_cluster_ctarank() * slice_rows_, row = tenon_laneid() >> quad_bits_;
    const int32_t rows = Min(slice_rows_, patch_rows_ - above), pass_rows = 32 >> quad_bits_;
    passes_ = column_ < extent_.columns ? (rows - row + pass_rows - 1) >> (5 - quad_bits_) : 0;
    quad_ = block.Patch(warp) + row * patch_.pitch_bytes + 4 * column_;
    quad_stride_ = pass_rows * patch_.pitch_bytes;
    c_ = result.base + (tenon_ctaid_x() >> params_.cluster_bits) * result.part_bytes +
         uint64_t{extent_.top + above + row} * result.pitch_bytes +
         uint64_t{extent_.left + column_} * (result.type == Type::kF32 ? 4 : 2);
    c_stride_ = uint64_t{result.pitch_bytes} * pass_rows;
    TENON_NO_UNROLL
    for (int32_t pass = 0; result.beta != 0 && pass < passes_; ++pass)
      tenon_prefetch_global_l1(c_ + pass * c_stride_);
  }

  TENON_INLINE void Run(const float* sums) const {
    params_.swapped ? WritePatch<true>(sums) : WritePatch<false>(sums);
    tenon_bar_warp_sync(kAllLanes);
    if (params_.cluster_bits > 0) ExchangeSlices();
    if (params_.cluster_bits == 0 && params_.result.type == Type::kF32) {
#pragma unroll 4
      for (int32_t pass = 0; pass < passes_; ++pass)
        *reinterpret_cast<Quad*>(c_ + pass * c_stride_) = Read(pass, 0);
    } else {
      TENON_NO_UNROLL
      for (int32_t pass = 0; pass < passes_; ++pass)
        writer_.Write(c_ + pass * c_stride_, ClusterSum(pass));
    }
    tenon_bar_warp_sync(kAllLanes);
    // A block's patches must outlast their copies.
    if (params_.cluster_bits > 0) tenon_cluster_wait();
  }

 private:
  template <bool kSwapped>
  TENON_INLINE void WritePatch(const float* sums) const {
    constexpr uint32_t kPitch = Patch(kWidth, kSwapped, 4).pitch_bytes;
    constexpr uint32_t kDown = kSwapped ? 4 : kPitch, kAcross = kSwapped ? kPitch : 4;
    const tenon_shared_t first =
        block_.Patch(warp_) + tenon_laneid() / 4 * kDown + tenon_laneid() % 4 * 2 * kAcross;
    TENON_UNROLL
    for (uint32_t i = 0; i < kSums; i += kSwapped ? 1 : 2) {
      const tenon_shared_t to = first + i / 2 % 2 * 8 * kDown + (i / 4 * 8 + i % 2) * kAcross;
      kSwapped ? tenon_st_shared_f32(to, sums[i]) : tenon_st_shared_v2_f32(to, sums + i);
    }
  }

  TENON_INLINE void ExchangeSlices() const {
    const int32_t rank = tenon_cluster_ctarank(), others = (1 << params_.cluster_bits) - 1;
    const tenon_shared_t patch = block_.Patch(warp_), full = block_.InboxFull(warp_);
    tenon_fence_proxy_async_shared();
    tenon_bar_warp_sync(kAllLanes);
    tenon_cluster_wait();  // until every block has its barriers
    if (tenon_elect_sync(kAllLanes)) {
      TENON_NO_UNROLL
      for (int32_t to = 0; to * slice_rows_ < patch_rows_; ++to) {
        tenon_cp_async_bulk_shared_to_peer_if(
            to != rank, tenon_map_shared_rank(patch + params_.inboxes + rank * SliceBytes(), to),
            patch + to * SliceBytes(), SliceBytes(), tenon_map_shared_rank(full, to));
      }
      tenon_mbarrier_arrive_expect_tx(full,
                                      rank * slice_rows_ < patch_rows_ ? others * SliceBytes() : 0);
    }
    tenon_mbarrier_wait_parity_cluster(full, 0);
    tenon_cluster_arrive_relaxed();
  }

  TENON_INLINE uint32_t SliceBytes() const { return slice_rows_ * patch_.pitch_bytes; }

  TENON_INLINE Quad Read(int32_t pass, uint32_t offset) const {
    Quad quad;
    tenon_ld_shared_v4_f32(quad.values, quad_ + pass * quad_stride_ + offset);
    return quad;
  }

  // In the order of ranks, so that a result repeats exactly. This block's part is in its patch.
  TENON_INLINE Quad ClusterSum(int32_t pass) const {
    if (params_.cluster_bits == 0) return Read(pass, 0);
    const auto part = [&](uint32_t rank) {
      return Read(pass,
                  rank * SliceBytes() + (rank == tenon_cluster_ctarank() ? 0 : params_.inboxes));
    };
    Quad sum = {};
    uint32_t rank = 0;
    TENON_NO_UNROLL
    do {
      const Quad even = part(rank), odd = part(rank + 1);
      sum += even;
      sum += odd;
    } while ((rank += 2) < 1U << params_.cluster_bits);
    return sum;
  }

  const Block& block_;
  const Params& params_;
  const uint32_t warp_;
  const Patch patch_;
  const Extent extent_;
  const uint32_t quad_bits_;  // 1 << quad_bits_ lanes share a row
  const int32_t column_;      // the lane's first, in the patch
  const QuadWriter writer_;
  int32_t patch_rows_, slice_rows_;  // the patch's inside C, and a whole slice's
  int32_t passes_;                   // of this lane
  tenon_shared_t quad_;              // the lane's first, and the same in C
  char* c_;
  uint32_t quad_stride_;
  uint64_t c_stride_;
};

}  // namespace tenon::gemm::small
