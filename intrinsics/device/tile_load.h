#ifndef TENON_DEVICE_TILE_LOAD_H_
#define TENON_DEVICE_TILE_LOAD_H_

#include "intrinsics/device/tile.h"

namespace tenon::detail {

template <typename Rows>
struct TileLoader : TileWalk<Rows> {
  using TileWalk<Rows>::layout, TileWalk<Rows>::window, TileWalk<Rows>::thread;

  // One column of vectors, aligned to their own size on both sides.
  template <int32_t kBytes>
  TENON_INLINE void CopyColumn(int32_t offset) const {
    const uint64_t column = window.Corner() + offset;
    const int32_t valid = offset < window.begin ? 0 : Clamp(window.end - offset, kBytes);
    TENON_UNROLL
    for (uint32_t pass = 0; pass < this->RowPasses(); pass += kRowBatch) {
      MatrixRow batch[kRowBatch];
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) batch[i] = this->Row(pass + i);
      // Away from the edges a copy needs no size, which saves most of its instructions.
      if (kBytes == 16 && valid == 16 && AllInside(this->rows, batch)) {
        TENON_UNROLL
        for (uint32_t i = 0; i < kRowBatch; ++i) {
          tenon_cp_async_cg_16(this->Address(pass + i, offset), Pointer(column + batch[i].offset));
        }
        continue;
      }
      // compute-sanitizer takes a clipped copy to read its whole vector, so the one that holds the
      // matrix's last byte goes by bytes.
      const int64_t last_row = valid % kBytes != 0 ? window.HighestRow() : 1;  // no offset is odd
      uint32_t by_bytes = 0;
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) {
        const int32_t bytes = batch[i].inside ? valid : 0;
        const bool last = batch[i].inside & (batch[i].offset == last_row);
        by_bytes |= uint32_t{last} << i;
        if (last || !this->InTile(pass + i)) continue;
        const tenon_shared_t destination = this->Address(pass + i, offset);
        const void* source = Pointer(column + batch[i].offset);
        if constexpr (kBytes == 16) tenon_cp_async_cg_16_zfill(destination, source, bytes);
        if constexpr (kBytes == 8) tenon_cp_async_ca_8_zfill(destination, source, bytes);
        if constexpr (kBytes == 4) tenon_cp_async_ca_4_zfill(destination, source, bytes);
      }
      TENON_NO_UNROLL
      for (uint32_t i = pass; by_bytes != 0; ++i, by_bytes >>= 1) {
        if (by_bytes % 2 != 0)
          CopyBytes(this->Address(i, offset), column + last_row, 0, valid, kBytes);
      }
    }
  }

  // Fills a vector of `size` bytes, with zeros outside `begin` to `end`.
  static TENON_INLINE void CopyBytes(tenon_shared_t destination, uint64_t source, int32_t begin,
                                     int32_t end, int32_t size) {
    TENON_NO_UNROLL
    for (int32_t byte = 0; byte < size; ++byte) {
      tenon_st_shared_u8(destination + byte, byte >= begin && byte < end
                                                 ? tenon_ld_global_u8(Pointer(source + byte))
                                                 : 0);
    }
  }

  // One column of 16-byte vectors that cp.async cannot take. Each is cut from the two aligned ones
  // around it, or read by bytes where those reach beyond the matrix's span.
  TENON_INLINE void RealignColumn(int32_t offset) const {
    const int32_t begin = Clamp(window.begin - offset, 16), end = Clamp(window.end - offset, 16);
    uint32_t mask[4];
    TENON_UNROLL
    for (int32_t i = 0; i < 4; ++i) mask[i] = LowBytes(end - 4 * i) & ~LowBytes(begin - 4 * i);
    const uint64_t span = window.base + window.LowestRow();
    const int64_t span_bytes = window.HighestRow() - window.LowestRow() + window.row_bytes;
    const uint64_t pair_starts = span_bytes < 32 ? 0 : span_bytes - 31;
    const uint64_t column = window.Corner() + offset;

    TENON_UNROLL
    for (uint32_t pass = 0; pass < this->RowPasses(); pass += kRowBatch) {
      MatrixRow batch[kRowBatch];
      uint32_t words[kRowBatch][8] = {};
      bool by_bytes[kRowBatch];
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) batch[i] = this->Row(pass + i);
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) {
        const uint64_t source = column + batch[i].offset;
        const uint64_t pair = source - source % 16;
        const bool wanted = batch[i].inside & (begin < end);
        const bool in_span = pair - span < pair_starts;
        by_bytes[i] = wanted & !in_span;
        if (wanted & in_span) {
          tenon_ld_global_v4_u32(words[i], Pointer(pair));
          tenon_ld_global_v4_u32(words[i] + 4, Pointer(pair + 16));
        }
      }
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) {
        if (!this->InTile(pass + i)) continue;
        const tenon_shared_t destination = this->Address(pass + i, offset);
        const uint64_t source = column + batch[i].offset;
        uint32_t vector[4];
        Realign(vector, words[i], source % 16);
        TENON_UNROLL
        for (int word = 0; word < 4; ++word) vector[word] &= mask[word];
        tenon_st_shared_v4_u32(destination, vector);
        if (by_bytes[i]) CopyBytes(destination, source, begin, end, 16);
      }
    }
  }

  static TENON_INLINE uint32_t LowBytes(int32_t count) {
    return static_cast<uint32_t>((uint64_t{1} << 8 * Clamp(count, 4)) - 1);
  }

  template <int32_t kBytes, bool kRealign = false>
  TENON_INLINE void LoadColumns() const {
    for (uint32_t pass = 0; pass < Passes(layout.row_bytes, thread.width * kBytes); ++pass) {
      const uint32_t offset = (thread.column + pass * thread.width) * kBytes;
      if (offset >= layout.row_bytes) continue;
      if constexpr (kRealign) {
        RealignColumn(static_cast<int32_t>(offset));
      } else {
        CopyColumn<kBytes>(static_cast<int32_t>(offset));
      }
    }
  }

  TENON_INLINE void Load() const {
    const bool aligned = this->CheckAligned();
    if (!thread.Active()) return;
    if (aligned) return LoadColumns<16>();
    if (window.Misalignment() % 8 == 0) return LoadColumns<8>();
    if (window.Misalignment() % 4 == 0) return LoadColumns<4>();
    LoadColumns<16, /*kRealign=*/true>();
  }
};

template <typename Rows>
TENON_INLINE void LoadTile(const TileWalk<Rows>& walk) {
  TileLoader<Rows>{walk}.Load();
}

template <typename Rows>
TENON_INLINE void PrepareRows(int64_t* offsets, const TileWalk<Rows>& walk) {
  TENON_UNROLL
  for (uint32_t pass = 0; pass < walk.RowPasses(); ++pass) {
    const MatrixRow row = walk.Row(pass);
    offsets[pass] = row.inside ? row.offset : PreparedRows::kOutside;
  }
}

TENON_INLINE void ReadyForAsyncProxy() {
  if (TENON_SM >= 90) tenon_fence_proxy_async_shared();
}

}  // namespace tenon::detail

TENON_COMPOSITE void tenon_async_copy_with_bound_check(tenon_shared_t tile, uint64_t layout,
                                                       const void* matrix, int64_t rows,
                                                       int64_t columns, int64_t pitch_bytes,
                                                       int64_t row, int64_t column, uint32_t thread,
                                                       uint32_t threads) {
  using namespace tenon::detail;
  LoadTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, DenseRows{row}, column, thread,
                threads));
}

TENON_COMPOSITE void tenon_load_tile_cp_async(tenon_shared_t tile, uint64_t layout,
                                              const void* matrix, int64_t rows, int64_t columns,
                                              int64_t pitch_bytes, int64_t tile_row,
                                              int64_t tile_column, uint32_t thread,
                                              uint32_t threads) {
  const auto shape = tenon::detail::TileLayout::Unpack(layout);
  tenon_async_copy_with_bound_check(tile, layout, matrix, rows, columns, pitch_bytes,
                                    tile_row * shape.rows, tile_column * shape.Columns(), thread,
                                    threads);
}

#include "variants/tile_load.h"

TENON_COMPOSITE void tenon_gather_tile_offsets(tenon_shared_t tile, uint64_t layout,
                                               const void* matrix, int64_t rows, int64_t columns,
                                               int64_t pitch_bytes, const int64_t* offsets,
                                               int64_t column, uint32_t thread, uint32_t threads) {
  using namespace tenon::detail;
  LoadTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, PreparedRows{offsets}, column,
                thread, threads));
}

TENON_COMPOSITE void tenon_tile_wait(uint32_t barrier, uint32_t barrier_threads) {
  tenon_cp_async_wait_all();
  tenon::detail::ReadyForAsyncProxy();
  tenon_bar_sync(barrier, barrier_threads);
}

TENON_COMPOSITE void tenon_tile_wait_group(uint32_t pending, uint32_t barrier,
                                           uint32_t barrier_threads) {
  tenon_cp_async_wait_group(pending);
  tenon::detail::ReadyForAsyncProxy();
  tenon_bar_sync(barrier, barrier_threads);
}

TENON_COMPOSITE void tenon_tile_arrive(tenon_shared_t mbarrier) {
  // The first holds the phase open for cp.async, and the second releases the realigned stores.
  tenon_cp_async_mbarrier_arrive(mbarrier);
  tenon_mbarrier_arrive(mbarrier);
}

TENON_COMPOSITE void tenon_tile_wait_mbarrier(tenon_shared_t mbarrier, uint32_t parity) {
  tenon_mbarrier_wait_parity(mbarrier, parity);
  // A loader arrives before its copies land, so only the reader can fence them.
  tenon::detail::ReadyForAsyncProxy();
}

#endif  // TENON_DEVICE_TILE_LOAD_H_
