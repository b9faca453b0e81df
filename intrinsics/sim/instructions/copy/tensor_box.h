// Which bytes of a tensor a copy moves, and where they lie in shared memory.
#pragma once

#include <array>
#include <vector>

#include "intrinsics/sim/instructions/copy/tensor_map.h"
#include "intrinsics/sim/instructions/copy/transfer.h"
#include "intrinsics/sim/instructions/swizzle.h"

namespace tenon::sim {

enum class TensorMode : uint8_t { kTile, kFourRows, kIm2col, kIm2colW, kIm2colW128 };

// What the instruction says.
struct BoxRequest {
  TensorMode mode;
  uint32_t rank;
  bool stores;
  std::array<int32_t, 5> coordinates;  // for kFourRows, the column and then the rows
  std::array<uint32_t, 3> offsets;     // im2col's; in its w modes, the halo and the offset
};

// A box is a sequence of rows, each of them contiguous in the tensor.
//
// An interleaved tensor's axes are the spatial ones, the groups of channels, and the images. As
// measured on an H200, axis 0 counts slices of 16 or 32 bytes, and a copy takes one group whatever
// the box says. Each slice is a row here.
class Box {
 public:
  // The part of a row that lies inside the tensor.
  struct Row {
    uint64_t address = 0;
    uint32_t skipped = 0;  // bytes of the row before it
    uint32_t bytes = 0;
  };

  // Fails for a request that the map does not allow.
  Box(Thread thread, const TensorMap& map, const BoxRequest& request);

  // ---- In the tensor ----

  // They last until the next call.
  const std::vector<Row>& Rows() const;
  uint32_t row_bytes() const { return row_bytes_; }
  uint32_t bytes() const { return rows_ * row_bytes_; }

  // ---- In shared memory, where the box starts at the address `start` ----

  uint32_t shared_row_bytes() const { return shared_row_bytes_; }
  // Of the piece that is `at` bytes into a row. The swizzle acts on the address's own bits.
  uint32_t PieceOffset(uint32_t start, uint32_t row, uint32_t at) const {
    const uint32_t offset = row * shared_pitch_ + at;
    return offset ^ ((start + offset) >> swizzle_shift_ & swizzle_mask_);
  }
  // Calls visit(offset, bytes) on runs that together are the box.
  template <class Visit>
  void ForEachRun(uint32_t start, Visit visit) const {
    if (dense_) {
      visit(0, rows_ * shared_pitch_);
      return;
    }
    for (uint32_t row = 0; row < rows_; ++row) {
      for (uint32_t at = 0; at < shared_row_bytes_; at += kPieceBytes) {
        visit(PieceOffset(start, row, at), kPieceBytes);
      }
    }
  }
  // The bytes from `start` to the end of the last run.
  uint32_t Extent(uint32_t start) const;
  Swizzle swizzle() const;

 private:
  using Point = std::array<int64_t, TensorMap::kMaxRank>;

  void CheckMode(Thread thread) const;
  void CheckPadded(Thread thread) const;
  void CheckWindow(Thread thread) const;
  uint64_t CountRows() const;
  uint32_t Steps(uint32_t axis) const;
  void LayOutShared(Thread thread, uint32_t columns);

  // An im2col map's spatial axes, and the window on each.
  uint32_t first_spatial_axis() const { return map_.interleave != 0 ? 0 : 1; }
  int64_t WindowStart(uint32_t axis) const;
  int64_t WindowEnd(uint32_t axis) const;

  Row Clip(const Point& origin) const;
  void AddTileRows(std::vector<Row>& rows) const;
  void AddPixelRows(std::vector<Row>& rows) const;

  const TensorMap& map_;
  const BoxRequest& request_;
  uint32_t unit_bits_;  // of one step along axis 0: an element, or an interleave's slice
  uint32_t rows_ = 0, row_bytes_ = 0;
  uint32_t shared_row_bytes_ = 0, shared_pitch_ = 0;
  uint32_t swizzle_shift_ = 0, swizzle_mask_ = 0;
  bool dense_ = true;
};

}  // namespace tenon::sim
