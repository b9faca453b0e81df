// A compact GEMM on cp.async, ldmatrix and mma.sync, for every target. Four warps each compute
// 64 x 64 of a 128 x 128 tile.
#include "intrinsics/gemm/params.h"
#include "tenon/kernel.h"
#include "tenon/mma.h"
#include "tenon/tenon.h"
#include "tenon/tiles.h"

namespace tenon::gemm {
namespace {

constexpr uint32_t kSlices = kBoxElements / 16;  // of a k-block, along K
// Rows of tiles that are walked together, to share operands in L2.
constexpr uint32_t kBand = 8;

using Sums = float[4][32];

TENON_INLINE uint64_t BoxLayout() {
  return tenon_tile_layout(kBoxElements, kBoxElements, 2, kKBlockBytes);
}

// A stage is four boxes: two of A, then two of B. Each warp copies one.
TENON_INLINE tenon_shared_t Box(uint32_t stage, uint32_t box) {
  return tenon_dynamic_shared(kSharedAlignment) + (4 * stage + box) * kBoxBytes;
}

TENON_INLINE uint32_t Next(uint32_t stage) { return stage == kMmaStages - 1 ? 0 : stage + 1; }

// A warp's copies of its box, a k-block at a time. Past K they are zeros.
struct Copier {
  Matrix matrix;
  bool k_major;
  int32_t row, column;
  uint32_t stage = 0;

  // Every other group of four rows.
  TENON_INLINE void CopyHalf(uint32_t half) const {
    const uint32_t down = tenon_laneid() / 8 + 4 * half, across = tenon_laneid() % 8 * 8;
    const uint32_t first = column + across;
    int32_t rows[8];
    TENON_UNROLL
    for (uint32_t i = 0; i < 8; ++i) rows[i] = row + down + 8 * i;
    tenon_gather_vectors(
        Box(stage, tenon_tid_x() / 32) + tenon_tile_address(0, BoxLayout(), down, across),
        8 * kKBlockBytes, static_cast<const uint16_t*>(matrix.base) + first,
        first < static_cast<uint32_t>(matrix.columns) ? matrix.rows : 0, matrix.pitch_bytes, rows,
        8);
  }

  TENON_INLINE void Commit() {
    tenon_cp_async_commit_group();
    row += k_major ? 0 : kBoxElements;
    column += k_major ? kBoxElements : 0;
    stage = Next(stage);
  }
};

// Copies run two k-blocks ahead of the multiplies.
TENON_INLINE void WaitForStage() {
  tenon_cp_async_wait_group(kMmaStages - 2);
  tenon_sync_threads();
}

// A warp's 64 rows of A and 64 columns of B, by 16 of K.
struct Slice {
  uint32_t a[4][4], b[4][4];

  template <bool kAKMajor, bool kBKMajor>
  TENON_INLINE void Load(uint32_t stage, uint32_t slice) {
    const uint32_t warp = tenon_tid_x() / 32, lane = tenon_laneid();
    LoadBox(a, Box(stage, warp / 2), kAKMajor, slice, lane & 8, lane / 16 * 8);
    LoadBox(b, Box(stage, 2 + warp % 2), kBKMajor, slice, lane / 16 * 8, lane & 8);
  }

  // `mn` and `k` place the 8 x 8 matrix that this lane has an address of.
  static TENON_INLINE void LoadBox(uint32_t (&fragments)[4][4], tenon_shared_t box, bool k_major,
                                   uint32_t slice, uint32_t mn, uint32_t k) {
    const tenon_shared_t first =
        box + tenon_tile_address(0, BoxLayout(), (k_major ? mn : k) + tenon_laneid() % 8,
                                 k_major ? k : mn);
    // With the swizzle, 16 columns further is an xor away, and 16 rows an addition.
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      if (k_major) {
        tenon_ldmatrix_m8n8_x4_b16(fragments[i], (first ^ 32 * slice) + 16 * kKBlockBytes * i);
      } else {
        tenon_ldmatrix_m8n8_x4_trans_b16(fragments[i],
                                         (first ^ 32 * i) + 16 * kKBlockBytes * slice);
      }
    }
  }

  template <bool kF16>
  TENON_INLINE void AddTo(Sums& sums) const {
    constexpr auto kMma = kF16 ? tenon_mma_m16n8k16_f32_f16_f16 : tenon_mma_m16n8k16_f32_bf16_bf16;
    TENON_UNROLL
    for (uint32_t j = 0; j < 8; ++j) {
      TENON_UNROLL
      for (uint32_t turn = 0; turn < 4; ++turn) {
        const uint32_t i = j % 2 == 0 ? turn : 3 - turn;  // so that neighbours share an operand
        kMma(sums[i] + 4 * j, a[i], b[j / 2] + j % 2 * 2);
      }
    }
  }
};

// Each slice is loaded behind the multiplies of the one before.
template <bool kF16, bool kAKMajor, bool kBKMajor>
TENON_INLINE void Accumulate(Sums& sums, Copier copier, int32_t k_blocks) {
  TENON_NO_UNROLL
  for (int32_t k_block = 1; k_block < kMmaStages; ++k_block) {
    copier.CopyHalf(0);
    copier.CopyHalf(1);
    copier.Commit();
  }
  Slice slices[2];
  WaitForStage();
  slices[0].Load<kAKMajor, kBKMajor>(0, 0);
  TENON_NO_UNROLL
  for (uint32_t stage = 0; k_blocks > 0; --k_blocks) {
    TENON_UNROLL
    for (uint32_t slice = 0; slice < kSlices; ++slice) {
      if (slice == kSlices - 1) {
        copier.Commit();
        WaitForStage();
        stage = Next(stage);
      }
      slices[(slice + 1) % 2].Load<kAKMajor, kBKMajor>(stage, (slice + 1) % kSlices);
      if (slice < 2) copier.CopyHalf(slice);
      slices[slice % 2].AddTo<kF16>(sums);
    }
  }
}

template <bool kF16>
TENON_INLINE void Store(Sums& sums, const MmaParams& params, int32_t row, int32_t column) {
  const tenon_shared_t box = Box(0, tenon_tid_x() / 32);
  const Matrix& c = params.c;
  if (params.beta == 0) {
    constexpr auto kStage = kF16 ? tenon_stage_accumulators_f16 : tenon_stage_accumulators_bf16;
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) kStage(box, BoxLayout(), 16 * i, sums[i], 64, params.alpha);
    tenon_bar_warp_sync(0xFFFFFFFF);
    return tenon_store_tile(box, BoxLayout(), c.base, c.rows, c.columns, c.pitch_bytes, row, column,
                            tenon_laneid(), 32);
  }
  // The sums move up, so that one copy of the epilogue serves them all.
  TENON_NO_UNROLL
  for (uint32_t below = 0; below < kBoxElements; below += 16) {
    constexpr auto kEpilogue = kF16 ? tenon_epilogue_f16 : tenon_epilogue_bf16;
    kEpilogue(sums[0], 64, params.alpha, params.beta, box, c.base, c.rows, c.columns, c.pitch_bytes,
              row + below, column);
    TENON_UNROLL
    for (uint32_t i = 0; i < 3 * 32; ++i) sums[i / 32][i % 32] = sums[i / 32 + 1][i % 32];
  }
}

template <bool kF16>
TENON_INLINE void Multiply(const MmaParams& params) {
  const uint32_t warp = tenon_tid_x() / 32;
  const uint32_t band_tiles = kBand * params.tile_columns, in_band = tenon_ctaid_x() % band_tiles;
  const uint32_t top = tenon_ctaid_x() / band_tiles * kBand;
  const uint32_t height = params.tile_rows - top < kBand ? params.tile_rows - top : kBand;
  const int32_t row = (top + in_band % height) * kMmaTile, column = in_band / height * kMmaTile;

  const bool k_major = params.k_major[warp / 2];
  const int32_t mn = (warp < 2 ? row : column) + warp % 2 * kBoxElements;
  const Copier copier = {params.operands[warp / 2], k_major, k_major ? mn : 0, k_major ? 0 : mn};

  Sums sums = {};
  if (params.k_major[0]) {
    params.k_major[1] ? Accumulate<kF16, true, true>(sums, copier, params.k_blocks)
                      : Accumulate<kF16, true, false>(sums, copier, params.k_blocks);
  } else {
    params.k_major[1] ? Accumulate<kF16, false, true>(sums, copier, params.k_blocks)
                      : Accumulate<kF16, false, false>(sums, copier, params.k_blocks);
  }
  tenon_tile_wait(0, kMmaThreads);
  Store<kF16>(sums, params, row + warp / 2 * kBoxElements, column + warp % 2 * kBoxElements);
}

}  // namespace

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kMmaThreads, 1)
    gemm_bf16(const TENON_GRID_CONSTANT MmaParams params) {
  Multiply<false>(params);
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kMmaThreads, 1)
    gemm_f16(const TENON_GRID_CONSTANT MmaParams params) {
  Multiply<true>(params);
}

}  // namespace tenon::gemm
