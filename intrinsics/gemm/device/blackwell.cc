// The persistent GEMM for sm_100a, on tcgen05.
//
// A cluster of four blocks computes 256 by 256 of C at a time. Ranks 0 and 1 are a pair, as are 2
// and 3: one tcgen05.mma of the even block, the leader, reads both blocks' shared memory and writes
// both blocks' tensor memory. A k-block is 128 bytes of K. For each, a block loads half of its
// pair's B, and half of the A that it shares with the other pair, by multicast.
//
//                          B, 128 columns   B, 128 columns
//           A, 128 rows        rank 0           rank 2
//           A, 128 rows        rank 1           rank 3
//
//   warp 0             warp 1             warp 2, leader only            warps 4 to 7
//   scheduler          producer           multiplier                     epilogue
//
//   launch   -tiles->  TMA   ---full--->  tcgen05.cp     ---full--->     tcgen05.ld, store C
//   control  (to all)        <--empty---  tcgen05.mma    <--empty---
//                             8 stages                 2 accumulators
//
//   Barrier              Is in        Completes with
//   stage full           the leader   the bytes of both blocks of its pair
//   stage empty          each block   a commit of each leader, since both pairs read what it loads
//   accumulator full     each block   a commit of its leader
//   accumulator empty    the leader   an arrival of each epilogue warp of its pair
#include "intrinsics/gemm/blackwell_params.h"
#include "intrinsics/gemm/device/tile_order.h"
#include "tenon/bulk.h"
#include "tenon/tcgen05.h"

namespace tenon::gemm::blackwell {

// ---- Configuration ----

template <uint32_t kElementType, bool kBlockScaled = false>
struct Format {
  static constexpr uint32_t kType = kElementType;
  static constexpr bool kScaled = kBlockScaled;
  static constexpr bool kFp8 = kType == TENON_TCGEN05_E4M3;
  static constexpr int32_t kBlockK = kFp8 ? kKBlockBytes : kKBlockBytes / 2;
  static constexpr uint32_t kStageBytes = 3 * kBoxBytes + (kScaled ? 2 * kScaleBytes : 0);
};

constexpr uint32_t kSchedulerWarp = 0, kProducerWarp = 1, kMultiplierWarp = 2;
constexpr uint32_t kFirstEpilogueWarp = 4;
constexpr uint32_t kPairRows = 2 * kTileRows;

// Tensor memory has the accumulators, and then each stage's scales of A and of B. The scales are a
// stage's own because PTX does not order a tcgen05.cp after an earlier multiply.
constexpr uint32_t kTensorColumns = 512, kScaleColumns = 4;
constexpr uint32_t kFirstScaleColumn = kAccumulators * kTileColumns;
static_assert(kFirstScaleColumn + kStages * 2 * kScaleColumns <= kTensorColumns);

// ---- What the warps share ----

// Always the same lane, so its commits track its multiplies. Whole warps run the loops and elect
// inside them, which lets ptxas keep everything in uniform registers.
TENON_INLINE bool Elect() { return tenon_elect_sync(kAllLanes); }

struct Block {
  TENON_INLINE explicit Block(const Params& params)
      : params(params),
        shared(*static_cast<Shared*>(tenon_shared_pointer(tenon_dynamic_shared(alignof(Stage))))),
        stages(tenon_shared_address(shared.stage_barriers)),
        accumulators(tenon_shared_address(shared.accumulator_barriers)),
        work_loop(tenon_shared_address(shared.work_loop)),
        rank(tenon_cluster_ctarank()),
        leader(rank & ~1U) {}

  const Params& params;
  const Shared& shared;
  const tenon_shared_t stages, accumulators, work_loop;
  const uint32_t rank, leader;
};

// This block's tiles. All lanes of each warp that works on them read them.
class Tiles {
 public:
  TENON_INLINE explicit Tiles(const Block& block)
      : work_loop_(block.work_loop), order_(block.params.schedule) {}

  TENON_INLINE bool Next(Tile& tile) {
    do {
      const int32_t unit = Uniform(tenon_work_take(work_loop_, round_++));
      if (unit < 0) return false;
      // Launch control hands the units out in any order.
      if (unit < last_unit_) order_.Rewind();
      last_unit_ = unit;
      tile = order_.TileOf(unit);
    } while (Uniform(tile.k_blocks == Tile::kNoMore));  // with groups, the last units may be empty
    return true;
  }

 private:
  const tenon_shared_t work_loop_;
  TileOrder<kTileRows, kTileColumns> order_;
  uint32_t round_ = 0;
  int32_t last_unit_ = 0;
};

// ---- Producer ----

struct Coordinates {
  int32_t x, y;
};

// Of an operand's box in its tensor map. A choice would cost the loop a comparison more.
TENON_INLINE Coordinates BoxAt(int32_t k, int32_t across, int32_t k_major) {
  const int32_t x = k * k_major + across * (1 - k_major);
  return {x, k + across - x};
}

template <typename Format, bool kGather>
TENON_INLINE void Produce(const Block& block) {
  const Params& params = block.params;
  const uint32_t a_half = block.rank / 2, a_receivers = 0b0101 << block.rank % 2;
  const int32_t a_k_major = Format::kFp8 ? 1 : params.k_major[0];
  const int32_t b_k_major = Format::kFp8 ? 1 : params.k_major[1];
  // Sixteen lanes gather four rows of A each.
  const uint32_t first_gathered = kGather ? 4 * tenon_laneid() : 0;
  const bool gathers = kGather && first_gathered < kBoxElements;
  const bool expects = Elect() && block.rank == block.leader;
  const int32_t k_end = params.schedule.k_blocks * Format::kBlockK;
  uint32_t cursor = 0;
  Tile tile;
  for (Tiles tiles(block); tiles.Next(tile);) {
    const int32_t row = Uniform(tile.row) + a_half * kBoxElements + first_gathered;
    const int32_t column = Uniform(tile.column) + block.rank % 2 * kBoxElements;
    const int32_t group = Uniform(tile.group);
    int32_t rows[4];
    TENON_UNROLL
    for (int32_t i = 0; i < 4; ++i) {
      rows[i] = gathers && row + i < tile.row_end ? params.gather[row + i] : -1;  // loads as zeros
    }

    TENON_NO_UNROLL
    for (int32_t k = 0; k < k_end; k += Format::kBlockK) {
      const Stage& stage = block.shared.stages[tenon_pipeline_stage(cursor)];
      const tenon_shared_t a =
          tenon_shared_address(stage.a[a_half]) + first_gathered * kKBlockBytes;
      const tenon_peer_t full =
          tenon_map_shared_rank(tenon_pipeline_full_barrier(block.stages, cursor), block.leader);
      const Coordinates a_box = BoxAt(k, row, a_k_major), b_box = BoxAt(k, column, b_k_major);
      tenon_pipeline_acquire(block.stages, cursor);
      const bool elected = Elect();
      tenon_pipeline_commit_tx_if(expects, block.stages, cursor, 2 * Format::kStageBytes);
      tenon_cp_async_bulk_tensor_3d_load_cta_group_2_if(
          elected, tenon_shared_address(stage.b), &params.maps[1], b_box.x, b_box.y, group, full);
      if constexpr (kGather) {
        tenon_cp_async_bulk_tensor_2d_gather4_multicast_cta_group_2_if(
            gathers, a, &params.maps[0], k, rows[0], rows[1], rows[2], rows[3], full, a_receivers);
      } else {
        tenon_cp_async_bulk_tensor_2d_load_multicast_cta_group_2_if(
            elected, a, &params.maps[0], a_box.x, a_box.y, full, a_receivers);
      }
      if constexpr (Format::kScaled) {
        // The maps count words, of which a k-block has as many as it has elements.
        static_assert(kScaleBytes / 4 == Format::kBlockK);
        tenon_cp_async_bulk_tensor_2d_load_cta_group_2_if(
            elected, tenon_shared_address(stage.scales[0]), &params.scale_maps[0], k,
            row / kTileRows, full);
        tenon_cp_async_bulk_tensor_2d_load_cta_group_2_if(
            elected, tenon_shared_address(stage.scales[1]), &params.scale_maps[1], k,
            column / kTileColumns, full);
      }
      cursor = tenon_pipeline_next(cursor, kStages);
    }
  }
  // No leader's commit may arrive after this block has exited.
  tenon_pipeline_drain(block.stages, cursor, kStages);
}

// ---- Multiplier ----

// Starts the multiplies of a k-block. It keeps the first stage's descriptors.
template <typename Format>
class Multiplies {
 public:
  TENON_INLINE explicit Multiplies(const Block& block) {
    const Stage& first = block.shared.stages[0];
    const uint32_t* k_major = block.params.k_major;
    const uint32_t transposes =
        (k_major[0] ? 0 : TENON_TCGEN05_TRANSPOSE_A) | (k_major[1] ? 0 : TENON_TCGEN05_TRANSPOSE_B);
    TENON_UNROLL
    for (uint32_t i = 0; i < kMultiplies; ++i) {
      a_[i] = Describe(first.a, k_major[0], i);
      b_[i] = Describe(first.b, k_major[1], i);
      // With scales, multiply `i` has byte `i` of each row's word.
      instructions_[i] =
          Format::kScaled
              ? tenon_tcgen05_instruction_descriptor_mxf8f6f4(
                    kPairRows, kTileColumns, Format::kType, Format::kType, i, i, transposes)
              : tenon_tcgen05_instruction_descriptor(kPairRows, kTileColumns, TENON_TCGEN05_F32,
                                                     Format::kType, Format::kType, transposes);
    }
    // Scales are 32 rows of 16 bytes, with no swizzle.
    scales_[0] =
        tenon_tcgen05_descriptor(tenon_shared_address(first.scales), 0, /*stride_bytes=*/8 * 16, 0);
    scales_[1] = tenon_tcgen05_descriptor_advance(scales_[0], kScaleBytes);
  }

  TENON_INLINE void Start(uint32_t tensor_memory, uint32_t d, uint32_t stage,
                          bool accumulate) const {
    const auto in_stage = [&](uint64_t descriptor) {
      return tenon_tcgen05_descriptor_advance(descriptor, stage * sizeof(Stage));
    };
    if constexpr (Format::kScaled) {
      // Each block's own scales go to all four of its warps' lanes.
      const uint32_t a_scales = tensor_memory + kFirstScaleColumn + stage * 2 * kScaleColumns;
      const uint32_t b_scales = a_scales + kScaleColumns;
      tenon_tcgen05_cp_cta_group_2_32x128b_warpx4_if(Elect(), a_scales, in_stage(scales_[0]));
      tenon_tcgen05_cp_cta_group_2_32x128b_warpx4_if(Elect(), b_scales, in_stage(scales_[1]));
      TENON_UNROLL
      for (uint32_t i = 0; i < kMultiplies; ++i) {
        tenon_tcgen05_mma_cta_group_2_mxf8f6f4_block32_ss_if(
            Elect(), d, in_stage(a_[i]), in_stage(b_[i]), instructions_[i], accumulate || i != 0,
            a_scales, b_scales, 0);
      }
    } else if (Elect()) {
      TENON_UNROLL
      for (uint32_t i = 0; i < kMultiplies; ++i) {
        (Format::kFp8 ? tenon_tcgen05_mma_cta_group_2_f8f6f4_ss
                      : tenon_tcgen05_mma_cta_group_2_f16_ss)(
            d, in_stage(a_[i]), in_stage(b_[i]), instructions_[i], accumulate || i != 0, 0);
      }
    }
  }

 private:
  static constexpr uint32_t kMultiplies = 4;  // of 32 bytes of K each

  static TENON_INLINE uint64_t Describe(const void* tile, bool k_major, uint32_t multiply) {
    const tenon_shared_t start =
        tenon_shared_address(tile) + multiply * (k_major ? kKBlockBytes : kBoxBytes) / kMultiplies;
    return k_major ? tenon_tcgen05_descriptor_k_major(start, kKBlockBytes)
                   : tenon_tcgen05_descriptor_mn_major(start, kKBlockBytes, kBoxBytes);
  }

  uint64_t a_[kMultiplies], b_[kMultiplies], scales_[2];
  uint32_t instructions_[kMultiplies];
};

template <typename Format>
TENON_INLINE void Multiply(const Block& block, uint32_t tensor_memory) {
  const Multiplies<Format> multiplies(block);
  const uint32_t k_blocks = block.params.schedule.k_blocks;
  const uint32_t whole_cluster = (1 << tenon_cluster_nctarank()) - 1, pair = 0b11 << block.leader;
  uint32_t cursor = 0, accumulator = 0;
  Tile tile;
  for (Tiles tiles(block); tiles.Next(tile);) {
    const uint32_t d = tensor_memory + tenon_pipeline_stage(accumulator) * kTileColumns;
    tenon_pipeline_acquire(block.accumulators, accumulator);
    TENON_NO_UNROLL
    for (uint32_t k_block = 0; k_block < k_blocks; ++k_block) {
      tenon_pipeline_wait(block.stages, cursor);
      tenon_tcgen05_fence_after_thread_sync();
      multiplies.Start(tensor_memory, d, tenon_pipeline_stage(cursor), /*accumulate=*/k_block != 0);
      tenon_tcgen05_commit_cta_group_2_multicast_if(
          Elect(), tenon_pipeline_empty_barrier(block.stages, cursor), whole_cluster);
      cursor = tenon_pipeline_next(cursor, kStages);
    }
    tenon_tcgen05_commit_cta_group_2_multicast_if(
        Elect(), tenon_pipeline_full_barrier(block.accumulators, accumulator), pair);
    accumulator = tenon_pipeline_next(accumulator, kAccumulators);
  }
}

// ---- Epilogue ----

// Sixteen rows of a tile, from `row` on, in the layout of a wgmma's accumulator.
template <typename Format>
TENON_INLINE void StoreRows(const Output& output, const Tile& tile, int32_t row, const float* sums,
                            tenon_shared_t scratch) {
  constexpr bool kF16 = Format::kType == TENON_TCGEN05_F16;
  const Matrix& c = output.c;
  if (output.scatter == nullptr) {
    (kF16 ? tenon_epilogue_f16 : tenon_epilogue_bf16)(sums, kTileColumns, output.alpha, output.beta,
                                                      scratch, c.base, tile.row_end, c.columns,
                                                      c.pitch_bytes, row, tile.column);
  } else {
    (kF16 ? tenon_epilogue_f16_scatter_i32 : tenon_epilogue_bf16_scatter_i32)(
        sums, kTileColumns, output.alpha, output.beta, scratch, c.base, c.rows, c.columns,
        c.pitch_bytes, output.scatter + row, tile.row_end - row, tile.column);
  }
}

// A warp reaches only its own 32 lanes of tensor memory, and so has 32 rows of each tile.
template <typename Format>
TENON_INLINE void Store(const Block& block, uint32_t tensor_memory, uint32_t warp) {
  constexpr uint32_t kSums = kTileColumns / 2;
  const tenon_shared_t scratch = tenon_shared_address(block.shared.scratch[warp]);
  uint32_t accumulator = 0;
  Tile tile;
  for (Tiles tiles(block); tiles.Next(tile);) {
    const uint32_t d = tensor_memory + tenon_pipeline_stage(accumulator) * kTileColumns;
    tenon_pipeline_wait(block.accumulators, accumulator);
    tenon_bar_warp_sync(kAllLanes);
    tenon_tcgen05_fence_after_thread_sync();
    TENON_NO_UNROLL
    for (uint32_t half = 0; half < 2; ++half) {
      const uint32_t row = 32 * warp + kWarpRows * half;
      uint32_t sums[kSums] = {};
      if (block.params.schedule.k_blocks != 0) {  // or nothing has written the accumulator
        tenon_tcgen05_ld_16x256b_x16(sums, d + (row << 16));
        tenon_tcgen05_wait_ld(sums, kSums);
      }
      if (half == 1) {
        tenon_tcgen05_fence_before_thread_sync();
        tenon_bar_warp_sync(kAllLanes);
        tenon_pipeline_release_peer_unfenced_if(tenon_laneid() == 0, block.accumulators,
                                                accumulator, block.leader);
      }
      if (tile.row + static_cast<int32_t>(row) >= tile.row_end) continue;
      StoreRows<Format>(block.params.output, tile, tile.row + row,
                        reinterpret_cast<const float*>(sums), scratch);
    }
    accumulator = tenon_pipeline_next(accumulator, kAccumulators);
  }
}

// ---- The kernel ----

// Peers' warps and multiplies reach into this block, so it begins and ends with the whole cluster.
TENON_INLINE void SyncCluster() {
  tenon_bar_warp_sync(kAllLanes);
  tenon_tcgen05_fence_before_thread_sync();
  tenon_cluster_sync();
  tenon_tcgen05_fence_after_thread_sync();
}

template <typename Format>
TENON_INLINE void Gemm(const Params& params) {
  const Block block(params);
  const uint32_t warp = Uniform(tenon_tid_x() / 32);
  const bool leads = block.rank == block.leader;
  const tenon_shared_t slot = tenon_shared_address(&block.shared.tensor_memory);

  if (tenon_tid_x() == 32 * kSchedulerWarp) {
    // Two tiles ahead of the epilogue: one for the multiplier, and one for the producer.
    const uint32_t readers = 32 * (1 + leads + kEpilogueWarps);
    tenon_work_init(block.work_loop, nullptr, params.schedule.units, readers, /*ahead=*/2);
  } else if (tenon_tid_x() == 32 * kProducerWarp) {
    tenon_pipeline_init(block.stages, kStages, /*commits=*/1, /*releases=*/2);
    tenon_pipeline_init(block.accumulators, kAccumulators, 1, 2 * kEpilogueWarps);
    tenon_prefetch_tensormap_if(params.schedule.k_blocks != 0, &params.maps[0]);
    tenon_prefetch_tensormap_if(params.schedule.k_blocks != 0, &params.maps[1]);
  }
  // The pair allocates together, so each block must know that the other has started.
  SyncCluster();
  if (warp == kMultiplierWarp) {
    tenon_tcgen05_alloc_cta_group_2(slot, kTensorColumns);
    tenon_tcgen05_relinquish_alloc_permit_cta_group_2();
  }
  SyncCluster();
  const uint32_t tensor_memory = Uniform(tenon_ld_shared_u32(slot));

  if (warp == kSchedulerWarp) {
    tenon_work_schedule_if(tenon_laneid() == 0, block.work_loop);
  } else if (warp == kProducerWarp) {
    const bool gather = !Format::kScaled && params.gather != nullptr;
    gather ? Produce<Format, true>(block) : Produce<Format, false>(block);
  } else if (warp == kMultiplierWarp && leads) {
    Multiply<Format>(block, tensor_memory);
  } else if (warp >= kFirstEpilogueWarp) {
    Store<Format>(block, tensor_memory, warp - kFirstEpilogueWarp);
  }

  SyncCluster();
  if (warp == kMultiplierWarp) tenon_tcgen05_dealloc_cta_group_2(tensor_memory, kTensorColumns);
}

#define DEFINE_KERNEL(name, ...)                      \
  TENON_KERNEL void TENON_LAUNCH_BOUNDS(kThreads, 1)  \
      name(const TENON_GRID_CONSTANT Params params) { \
    Gemm<Format<__VA_ARGS__>>(params);                \
  }

DEFINE_KERNEL(tcgen05_bf16, TENON_TCGEN05_BF16)
DEFINE_KERNEL(tcgen05_f16, TENON_TCGEN05_F16)
DEFINE_KERNEL(tcgen05_e4m3, TENON_TCGEN05_E4M3)
DEFINE_KERNEL(tcgen05_mxfp8, TENON_TCGEN05_E4M3, /*kBlockScaled=*/true)

}  // namespace tenon::gemm::blackwell
