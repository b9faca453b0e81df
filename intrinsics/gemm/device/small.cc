// The GEMM for small and thin problems, whose time goes to starting, to one trip to memory and to
// stopping. A block multiplies a tile of up to 128 by 128 over one split of K. The build compiles
// it once for each width.
//
//   TMA warps ------+                    +--> consumer warpgroup 0 --> a patch for each warp --> C
//   (up to four)    +--> full[stage] ----+            ^                    |  ^
//   copying warps --+                    |            | k_groups = 2       v  | inbox_full[warp]
//   (odd pitches)   ^                    +--> consumer warpgroup 1      the same warp in the
//                   +--- empty[stage] <--+                              cluster's other blocks
//
// Warpgroup 1 takes the lower 64 rows of a tall tile, with patches of its own, or every other
// k-block of a narrow one. If a tile has several clusters, small_reduce.cc adds up their sums.
// small_params.h lays out shared memory.
#include "intrinsics/gemm/device/small_producers.h"
#include "intrinsics/gemm/device/small_quad_epilogue.h"
#include "intrinsics/gemm/device/small_vector_epilogue.h"
#include "tenon/wgmma.h"

#define TENON_GEMM_PASTE(n, type) tenon_wgmma_mma_async_m64n##n##k16_f32_##type##_##type##_ss
#define TENON_GEMM_WGMMA(n, type) TENON_GEMM_PASTE(n, type)

namespace tenon::gemm::small {
namespace {

// Adds up one tile's k-blocks, with one in flight while it waits for the next.
template <bool kF16, bool kLeftKMajor, bool kRightKMajor>
TENON_INLINE void Accumulate(const Block& block, uint32_t warp, Cursor& cursor, float* sums) {
  constexpr uint32_t kRightLine = RightLineBytes(kWidth);
  constexpr uint32_t kTransposes =
      (kLeftKMajor ? 0 : TENON_WGMMA_TRANSPOSE_A) | (kRightKMajor ? 0 : TENON_WGMMA_TRANSPOSE_B);
  constexpr auto kMultiply =
      kF16 ? TENON_GEMM_WGMMA(TENON_GEMM_WIDTH, f16) : TENON_GEMM_WGMMA(TENON_GEMM_WIDTH, bf16);
  const auto describe = [](tenon_shared_t tile, bool k_major, uint32_t line_bytes) {
    return k_major ? tenon_wgmma_descriptor_k_major(tile, kLineBytes)
                   : tenon_wgmma_descriptor_mn_major(tile, line_bytes, kBoxBytes);
  };
  const Params& params = block.params;
  const uint64_t left = describe(block.stages + (params.k_groups > 1 ? 0 : warp / 4 * kBoxBytes),
                                 kLeftKMajor, kLineBytes);
  const uint64_t right =
      describe(block.stages + params.operands[1].offset, kRightKMajor, kRightLine);
  const bool releases = params.releases > 0 && tenon_laneid() == 0;
  tenon_shared_t held = 0;
  const int32_t count = params.k_groups > 1 ? (block.k_blocks + 1 - warp / 4) / 2 : block.k_blocks;
  int32_t k_block = 0;
  TENON_NO_UNROLL
  do {
    tenon_mbarrier_wait_parity(cursor.full, cursor.parity);
    const uint64_t a = tenon_wgmma_descriptor_advance(left, cursor.offset);
    const uint64_t b = tenon_wgmma_descriptor_advance(right, cursor.offset);
    tenon_wgmma_fence_f32(sums, kSums);
    TENON_UNROLL
    for (uint32_t k = 0; k < kBlockK; k += 16) {
      kMultiply(sums, tenon_wgmma_descriptor_advance(a, k * (kLeftKMajor ? 2 : kLineBytes)),
                tenon_wgmma_descriptor_advance(b, k * (kRightKMajor ? 2 : kRightLine)),
                k_block > 0 || k > 0, kTransposes);
    }
    tenon_wgmma_commit_group();
    const tenon_shared_t empty = cursor.Empty();
    cursor.Advance();
    tenon_wgmma_wait_group_f32(sums, 0, 1);
    tenon_mbarrier_arrive_if(releases && k_block > 0, held);
    held = empty;
  } while (++k_block < count);
  tenon_wgmma_wait_group_f32(sums, kSums, 0);
  tenon_mbarrier_arrive_if(releases, held);
}

// The type and the layouts are immediates of wgmma, so each has a loop of its own.
template <bool kF16>
TENON_INLINE void AccumulateAnyLayout(const Block& block, uint32_t warp, Cursor& cursor,
                                      float* sums) {
  const bool right = block.params.operands[1].k_major;
  if (block.params.operands[0].k_major) {
    right ? Accumulate<kF16, true, true>(block, warp, cursor, sums)
          : Accumulate<kF16, true, false>(block, warp, cursor, sums);
  } else {
    right ? Accumulate<kF16, false, true>(block, warp, cursor, sums)
          : Accumulate<kF16, false, false>(block, warp, cursor, sums);
  }
}

// The second warpgroup hands its sums to the first, through the patches that it does not need.
TENON_INLINE void AddUpWarpgroups(const Block& block, uint32_t warp, float* sums) {
  const tenon_shared_t first = block.Patch(warp | 4) + 16 * tenon_laneid();
  if (warp >= 4) {
    TENON_UNROLL
    for (uint32_t i = 0; i < kSums; i += 4) tenon_st_shared_v4_f32(first + 128 * i, sums + i);
    return tenon_bar_arrive(kHandOverBarrier, 256);
  }
  tenon_bar_sync(kHandOverBarrier, 256);
  TENON_UNROLL
  for (uint32_t i = 0; i < kSums; i += 4) {
    float others[4];
    tenon_ld_shared_v4_f32(others, first + 128 * i);
    TENON_UNROLL
    for (uint32_t j = 0; j < 4; ++j) sums[i + j] += others[j];
  }
}

template <class Epilogue>
TENON_INLINE void Consume(const Block& block, uint32_t warp) {
  const Params& params = block.params;
  tenon_griddepcontrol_launch_dependents();
  tenon_griddepcontrol_wait();
  Cursor cursor(block, params.k_groups > 1 ? warp / 4 : 0, params.k_groups);
  int32_t top = block.Corner(0);
  bool first = true;
  TENON_NO_UNROLL
  do {
    const Epilogue epilogue(block, warp, top);
    // Without this, ptxas takes the warp for divergent and slows the multiplies.
    tenon_bar_warp_sync(kAllLanes);
    if (first) tenon_bar_sync(kSetUpBarrier, tenon_ntid_x());
    first = false;
    float sums[kSums];
    params.f16 ? AccumulateAnyLayout<true>(block, warp, cursor, sums)
               : AccumulateAnyLayout<false>(block, warp, cursor, sums);
    // Other warps' multiplies may still be reading the stages.
    if (params.patches == 0) tenon_bar_sync(kConsumerBarrier, 32 * params.consumer_warps);
    if (kWidth <= kWidestKGroups && params.k_groups > 1) {
      AddUpWarpgroups(block, warp, sums);
      if (warp >= 4) return;
    }
    epilogue.Run(sums);
  } while ((top += block.TileStride()) < params.operands[0].size);
}

}  // namespace

TENON_KERNEL void TENON_LAUNCH_BOUNDS(MostThreads(kWidth), 1)
    gemm(const TENON_GRID_CONSTANT Params params) {
  const uint32_t warp = tenon_shfl_sync_idx_u32(kAllLanes, tenon_tid_x() / 32, 0);
  if (warp < 2) tenon_prefetch_tensormap(&params.maps[warp]);
  const Block block(params);
  if (warp < params.producer_warps) {
    if (warp == 2 || warp == 3) Prefetch(block, warp - 2);
    return warp < params.tma_warps ? LoadByTma(block, warp) : Copy(block, warp - params.tma_warps);
  }
  const uint32_t consumer = warp - params.producer_warps;
  if (params.stores_vectors) return Consume<VectorEpilogue>(block, consumer);
  if (params.cluster_bits > 0) {
    tenon_mbarrier_init_if(tenon_elect_sync(kAllLanes), block.InboxFull(consumer), 1);
    tenon_fence_mbarrier_init();
    tenon_cluster_arrive_relaxed();
  }
  Consume<QuadEpilogue>(block, consumer);
}

}  // namespace tenon::gemm::small
