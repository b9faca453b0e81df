#include "intrinsics/device/tile_load.h"
#include "intrinsics/device/tile_store.h"
#include "tenon/thread_map.h"

namespace tenon::detail {

enum class Output : uint8_t { kF16, kBf16, kF32 };

// Eight rows of a tile, written in the accumulators' layout. In each block of eight columns a lane
// holds a pair of row `lane / 4`, and then that of the row eight below: `fragment + 2` stages
// those.
template <Output kType>
struct Staging {
  static constexpr uint32_t kElementBytes = kType == Output::kF32 ? 4 : 2;

  tenon_shared_t tile;
  TileLayout layout;
  uint32_t top, lane;
  float alpha, beta;

  static TENON_INLINE float Widen(uint32_t bits) {
    return kType == Output::kBf16 ? tenon_cvt_f32_bf16(bits) : tenon_cvt_f32_f16(bits);
  }
  static TENON_INLINE uint32_t Narrow(const float (&values)[2]) {
    return kType == Output::kBf16 ? tenon_cvt_rn_bf16x2_f32(values[0], values[1])
                                  : tenon_cvt_rn_f16x2_f32(values[0], values[1]);
  }

  // With `kBlend`, the tile holds the matrix's old values.
  template <bool kBlend>
  TENON_INLINE void StageBlock(const float* fragment, uint32_t block) const {
    const tenon_shared_t address =
        layout.Address(tile, top + lane / 4, 0, (8 * block + lane % 4 * 2) * kElementBytes);
    float values[2] = {alpha * fragment[4 * block], alpha * fragment[4 * block + 1]};
    if constexpr (kBlend) {
      float old[2];
      if constexpr (kType == Output::kF32) {
        tenon_ld_shared_v2_f32(old, address);
      } else {
        const uint32_t bits = tenon_ld_shared_u32(address);
        old[0] = Widen(bits), old[1] = Widen(bits >> 16);
      }
      values[0] += beta * old[0], values[1] += beta * old[1];
    }
    if constexpr (kType == Output::kF32) {
      tenon_st_shared_v2_f32(address, values);
    } else {
      tenon_st_shared_u32(address, Narrow(values));
    }
  }

  TENON_INLINE void StageFourBlocks(const float* fragment, uint32_t first) const {
    uint32_t packed[4];
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      const float* pair = fragment + 4 * (first + i);
      packed[i] = Narrow({alpha * pair[0], alpha * pair[1]});
    }
    tenon_stmatrix_m8n8_x4_b16(layout.Address(tile, top + lane % 8, 0, 16 * (first + lane / 8)),
                               packed);
  }

  template <bool kBlend>
  TENON_INLINE void Stage(const float* fragment, uint32_t columns) const {
    uint32_t staged = 0;
    if constexpr (!kBlend && kType != Output::kF32) {
      if (TENON_SM >= 90) {
        staged = columns / 32 * 4;
        TENON_UNROLL
        for (uint32_t block = 0; block < staged; block += 4) StageFourBlocks(fragment, block);
      }
    }
    TENON_UNROLL
    for (uint32_t block = staged; block < columns / 8; ++block) StageBlock<kBlend>(fragment, block);
  }
};

template <Output kType>
TENON_INLINE void StageAccumulators(tenon_shared_t tile, uint64_t layout, uint32_t top,
                                    const float* fragment, uint32_t columns, float alpha) {
  Staging<kType> staging{tile, TileLayout::Unpack(layout), top, tenon_laneid(), alpha, 0};
  const TileLayout& shape = staging.layout;
  if (shape.element_bytes != staging.kElementBytes || columns % 8 != 0 ||
      columns > shape.Columns() || uint64_t{top} + 16 > shape.rows || shape.IsMisplaced(tile)) {
    TENON_TRAP(
        "the layout has no such rows, columns or elements, or the tile is misaligned: the tile is "
        "%#x, "
        "the first row %u and columns %u, in a layout of %u rows of %u-byte elements",
        tile, top, columns, shape.rows, shape.element_bytes);
  }
  staging.template Stage<false>(fragment, columns);
  staging.top += 8;
  staging.template Stage<false>(fragment + 2, columns);
  ReadyForAsyncProxy();
}

// The fragment goes through the scratch tile in strips, each in the two steps of a thread map that
// deals eight rows out to the lanes. Strips are as wide as they can be, because at an odd pitch
// each end of each row costs memory a partial sector.
template <Output kType, typename Rows>
TENON_INLINE void Epilogue(const float* fragment, uint32_t columns, float alpha, float beta,
                           tenon_shared_t scratch, Matrix matrix, Rows rows, int64_t column) {
  constexpr uint32_t kBytes = Staging<kType>::kElementBytes, kWarp = 0xffffffff;
  // A fixed bound, so that the loop over the pieces can be unrolled ahead for Mojo.
  constexpr uint32_t kMostPieces = 2 * 256 * kBytes / (TENON_EPILOGUE_SCRATCH_BYTES / 8);
  if (columns % 8 != 0 || columns > 256)
    TENON_TRAP("columns is %u, and must be a multiple of 8 up to 256", columns);
  const uint32_t strip =
      (columns * kBytes <= 128 ? 128 : TENON_EPILOGUE_SCRATCH_BYTES / 8) / kBytes;
  const ThreadMap map = OutputTileOptimalThreadMap({static_cast<int32_t>(strip), 8},
                                                   {1, 2, 1, 1, 2}, 32, 16 / kBytes, 8 * kBytes);
  const auto layout = TileLayout::Unpack(tenon_tile_layout(8, strip, kBytes, 128));

  if (matrix.columns > column + columns) matrix.columns = column + columns;

  // One copy of the load and the store serves every piece. A piece is named by a bit, since a
  // comparison would let the optimiser index the fragment by the loop's own counter.
  TENON_NO_UNROLL
  for (uint32_t current = 1, step = 0; column < matrix.columns; current <<= 1) {
    // Always 0. Optimisers cannot tell, and so do not hold every product and address in a register.
    const uint32_t zero = current >> 31, lane = (tenon_laneid() + zero) % 32;
    const TileOffset start = map.InitialOffset(static_cast<int32_t>(lane));
    const TileThread thread{static_cast<uint32_t>(start.row),
                            static_cast<uint32_t>(start.column / map.elements_per_access),
                            static_cast<uint32_t>(map.arrangement.access_rows),
                            static_cast<uint32_t>(map.arrangement.access_width)};
    const Staging<kType> staging{scratch, layout, 0, lane, zero != 0 ? 0 : alpha, beta};
    const TileWalk<Rows> walk{scratch, layout, MatrixWindow::Of(layout, matrix, column),
                              rows.Below(map.StepOffset(static_cast<int32_t>(step)).row), thread};
    if (beta != 0) {
      LoadTile(walk);
      tenon_cp_async_wait_all();
      tenon_bar_warp_sync(kWarp);
    }
    TENON_UNROLL
    for (uint32_t piece = 0; piece < kMostPieces; ++piece) {
      if (piece >= 2 * Passes(columns, strip) || (current & 1U << piece) == 0) continue;
      const float* values = fragment + piece / 2 * strip / 2 + piece % 2 * 2;
      const uint32_t width = Clamp(columns - piece / 2 * strip, static_cast<int32_t>(strip));
      beta != 0 ? staging.template Stage<true>(values, width)
                : staging.template Stage<false>(values, width);
    }
    tenon_bar_warp_sync(kWarp);
    StoreTile(walk);
    tenon_bar_warp_sync(kWarp);
    column += step * strip;
    step ^= 1;
  }
}

}  // namespace tenon::detail

#include "variants/epilogue.h"
