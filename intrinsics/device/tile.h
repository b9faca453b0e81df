// What tile loads, stores and the epilogue share: the tile, the matrix, and each thread's share.
#ifndef TENON_DEVICE_TILE_H_
#define TENON_DEVICE_TILE_H_

#include "intrinsics/device/swizzle.h"
#include "tenon/tiles.h"

namespace tenon::detail {

TENON_INLINE int32_t Clamp(int64_t value, int32_t limit) {
  return value < 0 ? 0 : value > limit ? limit : static_cast<int32_t>(value);
}

TENON_INLINE void* Pointer(uint64_t address) { return reinterpret_cast<void*>(address); }

TENON_INLINE uint32_t Passes(uint32_t size, uint32_t step) { return (size + step - 1) / step; }

// What tenon_tile_layout packs. With a swizzle, the tile is a row of panels one span wide.
struct TileLayout {
  static constexpr uint64_t kAligned = uint64_t{1} << 56;

  uint32_t rows, row_bytes, element_bytes, swizzle;
  bool aligned;

  static TENON_INLINE TileLayout Unpack(uint64_t bits) {
    const auto high = static_cast<uint32_t>(bits >> 32);
    return {static_cast<uint32_t>(bits) & 0xffff, static_cast<uint32_t>(bits) >> 16, high & 0xff,
            high >> 8 & 0xff, (bits & kAligned) != 0};
  }
  TENON_INLINE uint64_t Pack() const {
    return rows | row_bytes << 16 | uint64_t{element_bytes | swizzle << 8} << 32;
  }

  TENON_INLINE uint32_t Columns() const { return row_bytes / element_bytes; }
  TENON_INLINE uint32_t PanelPitch() const { return swizzle == 0 ? row_bytes : swizzle; }
  TENON_INLINE uint32_t Panels() const { return Passes(row_bytes, PanelPitch()); }
  TENON_INLINE uint32_t Bytes() const { return Panels() * rows * PanelPitch(); }

  TENON_INLINE bool IsMisplaced(tenon_shared_t tile) const {
    return tile % (swizzle == 0 ? 16 : 128) != 0;
  }

  // Byte `offset` of row `row + below`. The swizzle repeats every eight rows, so a constant `below`
  // becomes the instruction's own offset.
  TENON_INLINE tenon_shared_t Address(tenon_shared_t tile, uint32_t row, uint32_t below,
                                      uint32_t offset) const {
    const uint32_t panel = swizzle == 0 ? 0 : offset & ~(swizzle - 1);
    const uint32_t near = (row + below % 8) * PanelPitch() + (offset - panel);
    const uint32_t far = below / 8 * 8 * PanelPitch();
    if (rows % 8 == 0) return Swizzled(tile + near, swizzle) + panel * rows + far;
    return Swizzled(tile + near + panel * rows, swizzle) + far;
  }
};

// A thread's place in a row-major arrangement of `height` by `width` threads.
struct TileThread {
  uint32_t row, column, height, width;

  // `threads` is a count, with the width of tenon_thread_layout in its high half.
  static TENON_INLINE TileThread Of(uint32_t thread, uint32_t threads, const TileLayout& layout) {
    const uint32_t count = threads & 0xffff;
    if (count == 0 || count > 1024)
      TENON_TRAP("there are %u threads, and must be 1 to 1024", count);
    uint32_t width = threads >> 16;
    if (width == 0) {
      // The power of two that covers a row's vectors, as far as it divides the count.
      uint32_t covering = layout.row_bytes / 16 - 1;
      covering |= covering >> 1, covering |= covering >> 2;
      covering |= covering >> 4, covering |= covering >> 8;
      width = count | (covering + 1);
      width &= 0 - width;
    }
    return {thread / width, thread % width, count / width, width};
  }
  TENON_INLINE bool Active() const { return row < height; }
};

struct Matrix {
  const void* base;
  int64_t rows, columns, pitch;
};

// The columns of a matrix that one tile meets. Offsets are bytes.
struct MatrixWindow {
  uint64_t base;  // an integer, since the address of a row outside the matrix may wrap
  int64_t rows, row_bytes, pitch;
  int64_t first;       // of the tile's first column, in a row of the matrix
  int32_t begin, end;  // the part of a tile's row that lies inside the matrix

  static TENON_INLINE MatrixWindow Of(const TileLayout& layout, const Matrix& matrix,
                                      int64_t column) {
    const int64_t row_bytes = matrix.columns * layout.element_bytes;
    const int64_t first = column * layout.element_bytes;
    const auto width = static_cast<int32_t>(layout.row_bytes);
    return {reinterpret_cast<uint64_t>(matrix.base),
            matrix.rows < 0 ? 0 : matrix.rows,
            row_bytes,
            matrix.pitch,
            first,
            Clamp(-first, width),
            Clamp(row_bytes - first, width)};
  }

  TENON_INLINE uint64_t Corner() const { return base + first; }
  // The offsets of the rows that lie first and last in memory. A pitch may be negative.
  TENON_INLINE int64_t LowestRow() const { return pitch < 0 ? (rows - 1) * pitch : 0; }
  TENON_INLINE int64_t HighestRow() const { return pitch < 0 ? 0 : (rows - 1) * pitch; }

  // Its low bits are clear as far as every row of the window is aligned.
  TENON_INLINE uint32_t Misalignment() const {
    return static_cast<uint32_t>(Corner() | pitch) | begin;
  }
};

// Rows that a thread looks up, or loads, before it uses the first.
constexpr uint32_t kRowBatch = 4;

// The matrix row that a tile row stands for. Three kinds of source yield it, each for the tile row
// `row + below` that a thread meets in its pass number `pass`.
struct MatrixRow {
  int64_t offset;
  bool inside;
};

struct DenseRows {
  int64_t first;

  TENON_INLINE DenseRows Below(int32_t rows) const { return {first + rows}; }
  TENON_INLINE MatrixRow operator()(const MatrixWindow& window, uint32_t /*pass*/, uint32_t row,
                                    uint32_t below) const {
    // One multiplication for the thread, and one addition for each pass.
    const uint64_t top = static_cast<uint64_t>(first) + row;
    return {static_cast<int64_t>(top * window.pitch + below * static_cast<uint64_t>(window.pitch)),
            top + below < static_cast<uint64_t>(window.rows)};
  }
};

template <typename Index>
struct IndexedRows {
  const Index* indices;
  int64_t count;
  int32_t first = 0;  // kept apart from `indices`, which may be null when none is read

  TENON_INLINE IndexedRows Below(int32_t rows) const {
    return {indices, count - rows, first + rows};
  }
  TENON_INLINE MatrixRow operator()(const MatrixWindow& window, uint32_t /*pass*/, uint32_t row,
                                    uint32_t below) const {
    const bool listed = static_cast<int32_t>(row + below) < Clamp(count, 0xffff);
    const auto index = static_cast<uint64_t>(listed ? (indices + first + row)[below] : -1);
    return {static_cast<int64_t>(index * window.pitch), index < static_cast<uint64_t>(window.rows)};
  }
};

struct PreparedRows {
  static constexpr int64_t kOutside = -0x7fffffffffffffff - 1;

  const int64_t* offsets;

  TENON_INLINE MatrixRow operator()(const MatrixWindow& /*window*/, uint32_t pass, uint32_t /*row*/,
                                    uint32_t /*below*/) const {
    return {offsets[pass], offsets[pass] != kOutside};
  }
};

template <typename Rows>
TENON_INLINE bool AllInside(const Rows& /*source*/, const MatrixRow (&batch)[kRowBatch]) {
  bool all = true;
  TENON_UNROLL
  for (const MatrixRow& row : batch) all &= row.inside;
  return all;
}
TENON_INLINE bool AllInside(const DenseRows& /*source*/, const MatrixRow (&batch)[kRowBatch]) {
  return batch[0].inside & batch[kRowBatch - 1].inside;
}

// One thread's share of one copy. It passes down the tile in steps of the threads' height.
template <typename Rows>
struct TileWalk {
  tenon_shared_t tile;
  TileLayout layout;
  MatrixWindow window;
  Rows rows;
  TileThread thread;

  TENON_INLINE uint32_t RowPasses() const { return Passes(layout.rows, thread.height); }
  TENON_INLINE bool InTile(uint32_t pass) const {
    return pass < RowPasses() && thread.row + pass * thread.height < layout.rows;
  }
  TENON_INLINE MatrixRow Row(uint32_t pass) const {
    return InTile(pass) ? rows(window, pass, thread.row, pass * thread.height) : MatrixRow{};
  }
  TENON_INLINE tenon_shared_t Address(uint32_t pass, uint32_t offset) const {
    return layout.Address(tile, thread.row, pass * thread.height, offset);
  }

  // Whether every row is aligned to 16. Traps on a misplaced tile or a broken promise.
  TENON_INLINE bool CheckAligned() const {
    const bool aligned = window.Misalignment() % 16 == 0;
    if (layout.IsMisplaced(tile) || (layout.aligned && !aligned))
      TENON_TRAP(
          layout.IsMisplaced(tile) ? "the tile is at %#x, and must be aligned to %u"
                                   : "the tile at %#x has a layout that promises alignment to 16, "
                                     "but the base or pitch is %u past that",
          tile,
          layout.IsMisplaced(tile) ? (layout.swizzle == 0 ? 16 : 128) : window.Misalignment() % 16);
    return layout.aligned || aligned;
  }
};

template <typename Rows>
TENON_INLINE TileWalk<Rows> Walk(tenon_shared_t tile, uint64_t layout, const Matrix& matrix,
                                 Rows rows, int64_t column, uint32_t thread, uint32_t threads) {
  const auto shape = TileLayout::Unpack(layout);
  return {tile, shape, MatrixWindow::Of(shape, matrix, column), rows,
          TileThread::Of(thread, threads, shape)};
}

// The 16 bytes that start `shift` bytes, 0 to 15, into `words`.
TENON_INLINE void Realign(uint32_t (&vector)[4], const uint32_t (&words)[8], uint32_t shift) {
  // Selections by the shift's bits keep every index a constant, and so the words in registers.
  uint32_t by_eight[6], by_four[5];
  TENON_UNROLL
  for (int i = 0; i < 6; ++i) {
    const uint32_t here = words[i], further = words[i + 2];
    by_eight[i] = (shift & 8) != 0 ? further : here;
  }
  TENON_UNROLL
  for (int i = 0; i < 5; ++i) {
    const uint32_t here = by_eight[i], further = by_eight[i + 1];
    by_four[i] = (shift & 4) != 0 ? further : here;
  }
  TENON_UNROLL
  for (int i = 0; i < 4; ++i) {
    vector[i] =
        static_cast<uint32_t>((uint64_t{by_four[i + 1]} << 32 | by_four[i]) >> shift % 4 * 8);
  }
}

}  // namespace tenon::detail

#endif  // TENON_DEVICE_TILE_H_
