// A compact GEMM on cp.async, ldmatrix and mma.sync, for every target. Eight warps each compute
// 32 x 64 of a 128 x 128 tile.
#include "tenon/kernel.h"
#include "tenon/mma.h"
#include "tenon/tenon.h"
#include "tenon/tiles.h"
#include "tests/gemm/params.h"

namespace tenon::gemm {
namespace {

// A stage is four boxes: two of A, then two of B.
TENON_INLINE uint64_t BoxLayout() {
  return tenon_tile_layout(kBoxElements, kBoxElements, 2, kStepBytes);
}

// 16 of a box's rows or columns of C by 16 of K, in mma's order for A.
TENON_INLINE void LoadFragment(uint32_t* fragment, tenon_shared_t box, bool k_major, uint32_t mn,
                               uint32_t k) {
  const uint32_t lane = tenon_laneid();
  mn += lane & 8;
  k += lane / 16 * 8;
  if (k_major) {
    tenon_ldmatrix_m8n8_x4_b16(fragment, tenon_tile_address(box, BoxLayout(), mn + lane % 8, k));
  } else {
    tenon_ldmatrix_m8n8_x4_trans_b16(fragment,
                                     tenon_tile_address(box, BoxLayout(), k + lane % 8, mn));
  }
}

template <bool kF16>
TENON_INLINE void MultiplyStage(float (&sums)[2][32], const MmaParams& params, tenon_shared_t stage,
                                uint32_t warp_row, uint32_t warp_column) {
  const tenon_shared_t a_box = stage + warp_row / kBoxElements * kBoxBytes;
  const tenon_shared_t b_box = stage + (2 + warp_column / kBoxElements) * kBoxBytes;
  TENON_UNROLL
  for (uint32_t k = 0; k < kBoxElements; k += 16) {
    uint32_t a[2][4], b[4][4];
    TENON_UNROLL
    for (uint32_t i = 0; i < 2; ++i) {
      LoadFragment(a[i], a_box, params.k_major[0], warp_row % kBoxElements + 16 * i, k);
    }
    TENON_UNROLL
    for (uint32_t j = 0; j < 4; ++j) LoadFragment(b[j], b_box, params.k_major[1], 16 * j, k);
    TENON_UNROLL
    for (uint32_t j = 0; j < 8; ++j) {
      const uint32_t columns[] = {b[j / 2][j % 2], b[j / 2][j % 2 + 2]};
      TENON_UNROLL
      for (uint32_t i = 0; i < 2; ++i) {
        kF16 ? tenon_mma_m16n8k16_f32_f16_f16(sums[i] + 4 * j, a[i], columns)
             : tenon_mma_m16n8k16_f32_bf16_bf16(sums[i] + 4 * j, a[i], columns);
      }
    }
  }
}

template <bool kF16>
TENON_INLINE void Multiply(const MmaParams& params) {
  const uint32_t thread = tenon_tid_x(), warp = thread / 32;
  const tenon_shared_t stages = tenon_dynamic_shared(kSharedAlignment);
  const int64_t row = int64_t{tenon_ctaid_x() / params.tile_columns} * kMmaTile;
  const int64_t column = int64_t{tenon_ctaid_x() % params.tile_columns} * kMmaTile;
  const uint32_t warp_row = warp / 2 * 32, warp_column = warp % 2 * 64;

  // Two warps load each box.
  const uint32_t box = warp / 2;
  const Matrix& from = params.operands[box / 2];
  const bool k_major = params.k_major[box / 2];
  const int64_t mn = (box < 2 ? row : column) + box % 2 * kBoxElements;

  float sums[2][32] = {};
  // Loads run `kMmaStages - 1` steps ahead of the multiplies.
  TENON_NO_UNROLL
  for (int32_t step = 1 - kMmaStages; step < params.k_steps; ++step) {
    tenon_tile_wait_group(kMmaStages - 2, 0, kMmaThreads);
    if (const int32_t ahead = step + kMmaStages - 1; ahead < params.k_steps) {
      const int64_t k = int64_t{ahead} * kBoxElements;
      tenon_async_copy_with_bound_check(
          stages + (ahead % kMmaStages * 4 + box) * kBoxBytes, BoxLayout(), from.base, from.rows,
          from.columns, from.pitch_bytes, k_major ? mn : k, k_major ? k : mn, thread % 64, 64);
    }
    tenon_cp_async_commit_group();
    if (step < 0) continue;
    MultiplyStage<kF16>(sums, params, stages + step % kMmaStages * 4 * kBoxBytes, warp_row,
                        warp_column);
  }
  tenon_tile_wait(0, kMmaThreads);

  const Matrix& c = params.c;
  TENON_UNROLL
  for (uint32_t i = 0; i < 2; ++i) {
    constexpr auto kEpilogue = kF16 ? tenon_epilogue_f16 : tenon_epilogue_bf16;
    kEpilogue(sums[i], 64, params.alpha, params.beta, stages + warp * TENON_EPILOGUE_SCRATCH_BYTES,
              c.base, c.rows, c.columns, c.pitch_bytes, row + warp_row + 16 * i,
              column + warp_column);
  }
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
