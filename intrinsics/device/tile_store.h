#ifndef TENON_DEVICE_TILE_STORE_H_
#define TENON_DEVICE_TILE_STORE_H_

#include "intrinsics/device/tile.h"

namespace tenon::detail {

// How a plain store writes. A row's ends go in pieces that are as large as its alignment allows.
struct Overwrite {
  static TENON_INLINE uint32_t PieceBytes(const TileLayout& layout, const MatrixWindow& window) {
    const uint32_t natural = layout.element_bytes & (0 - layout.element_bytes);
    return window.Misalignment() % natural == 0 ? natural : 1;
  }
  static TENON_INLINE void Vector(void* to, const uint32_t (&vector)[4]) {
    tenon_st_global_v4_u32(to, vector);
  }
  static TENON_INLINE void Piece(void* to, tenon_shared_t from, uint32_t bytes) {
    if (bytes == 1) return tenon_st_global_u8(to, tenon_ld_shared_u8(from));
    if (bytes == 2) return tenon_st_global_u16(to, tenon_ld_shared_u16(from));
    if (bytes == 4) return tenon_st_global_u32(to, tenon_ld_shared_u32(from));
    tenon_st_global_u64(to, tenon_ld_shared_u64(from));
  }
};

// Each row goes out as the matrix's own aligned vectors, and what is left at its ends in pieces.
template <typename Rows, typename Write>
struct TileStorer : TileWalk<Rows> {
  using TileWalk<Rows>::layout, TileWalk<Rows>::window, TileWalk<Rows>::thread;

  Write write;

  // The bytes of a row that lie before its first boundary and after its last.
  struct Ends {
    int32_t head, tail;
  };

  // A partial 32-byte sector costs memory as much as several whole ones. With enough threads to a
  // row, an end therefore takes in all of its sector, which then goes in one request.
  template <bool kAligned>
  TENON_INLINE Ends EndsOf(uint64_t row) const {
    const int32_t mask = !kAligned && thread.width >= 16 ? 31 : 15;
    const int32_t length = window.end - window.begin;
    const int32_t head = kAligned ? 0 : static_cast<int32_t>(0 - row - window.begin) & mask;
    return length <= head ? Ends{length, 0} : Ends{head, (length - head) & mask};
  }

  template <bool kAligned>
  TENON_INLINE void StoreVectors(uint32_t pass, uint64_t row, bool inside) const {
    const int32_t shift = kAligned ? 0 : static_cast<int32_t>(0 - row) & 15;
    const Ends ends = EndsOf<kAligned>(row);
    for (uint32_t step = 0; step < Passes(layout.row_bytes, thread.width * 16); ++step) {
      const uint32_t offset = (thread.column + step * thread.width) * 16;
      if (offset >= layout.row_bytes) continue;
      uint32_t vector[4];
      if constexpr (kAligned) {
        tenon_ld_shared_v4_u32(vector, this->Address(pass, offset));
      } else {
        uint32_t words[8];
        const uint32_t next = offset + 16 < layout.row_bytes ? offset + 16 : offset;
        tenon_ld_shared_v4_u32(words, this->Address(pass, offset));
        tenon_ld_shared_v4_u32(words + 4, this->Address(pass, next));
        Realign(vector, words, shift);
      }
      const int32_t start = static_cast<int32_t>(offset) + shift;
      if (inside & (start >= window.begin + ends.head) & (start + 16 <= window.end - ends.tail)) {
        write.Vector(Pointer(row + start), vector);
      }
    }
  }

  // Neighbouring threads take neighbouring pieces, so each end is one request to memory.
  TENON_INLINE void StoreEnds(uint32_t pass, uint64_t row, Ends ends, uint32_t piece) const {
    const int32_t loose = ends.head + ends.tail;
    TENON_NO_UNROLL
    for (auto at = static_cast<int32_t>(thread.column * piece); at < loose;
         at += static_cast<int32_t>(thread.width * piece)) {
      const int32_t offset = at < ends.head ? window.begin + at : window.end - loose + at;
      write.Piece(Pointer(row + offset), this->Address(pass, offset), piece);
    }
  }

  template <bool kAligned>
  TENON_INLINE void StoreRows() const {
    const uint32_t piece = write.PieceBytes(layout, window);
    TENON_UNROLL
    for (uint32_t pass = 0; pass < this->RowPasses(); pass += kRowBatch) {
      MatrixRow batch[kRowBatch];
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) batch[i] = this->Row(pass + i);
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) {
        if (!this->InTile(pass + i)) continue;
        StoreVectors<kAligned>(pass + i, window.Corner() + batch[i].offset, batch[i].inside);
      }
      if (kAligned && window.end % 16 == 0) continue;
      TENON_UNROLL
      for (uint32_t i = 0; i < kRowBatch; ++i) {
        const uint64_t row = window.Corner() + batch[i].offset;
        if (batch[i].inside) StoreEnds(pass + i, row, EndsOf<kAligned>(row), piece);
      }
    }
  }

  TENON_INLINE void Store() const {
    const bool aligned = this->CheckAligned();
    // Rows that overlap would race, and most likely mean a pitch counted in elements.
    if (window.rows > 1 && window.pitch < window.row_bytes && -window.pitch < window.row_bytes)
      TENON_TRAP("rows of %u bytes overlap at a pitch of %d, which counts bytes", window.row_bytes,
                 window.pitch);
    if (!thread.Active()) return;
    if (aligned) return StoreRows<true>();
    // Two rows of eight threads join, so that they can write a row's ends by whole sectors.
    TileStorer wide = *this;
    if (thread.width == 8 && thread.height % 2 == 0) {
      wide.thread = {thread.row / 2, thread.row % 2 * 8 + thread.column, thread.height / 2, 16};
    }
    wide.template StoreRows<false>();
  }
};

template <typename Rows, typename Write = Overwrite>
TENON_INLINE void StoreTile(const TileWalk<Rows>& walk, Write write = {}) {
  TileStorer<Rows, Write>{walk, write}.Store();
}

}  // namespace tenon::detail

TENON_COMPOSITE void tenon_store_tile(tenon_shared_t tile, uint64_t layout, void* matrix,
                                      int64_t rows, int64_t columns, int64_t pitch_bytes,
                                      int64_t row, int64_t column, uint32_t thread,
                                      uint32_t threads) {
  using namespace tenon::detail;
  StoreTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, DenseRows{row}, column, thread,
                 threads));
}

#include "variants/tile_store.h"

#endif  // TENON_DEVICE_TILE_STORE_H_
