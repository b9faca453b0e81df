// A matrix in shared memory, as wgmma and tcgen05 describe it.
#pragma once

#include <cstdint>

#include "intrinsics/sim/instructions/matrix/panel.h"
#include "intrinsics/sim/instructions/swizzle.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {

struct MatrixDescriptor {
  static MatrixDescriptor OfWgmma(uint64_t bits);
  // Fails for bits that have no meaning. `name` is the matrix's.
  static MatrixDescriptor OfTcgen05(Thread thread, uint64_t bits, const char* name);

  uint32_t start, leading, stride, base_offset;
  Swizzle swizzle;
  bool leading_is_address = false;
};

// The part of a matrix that an instruction reads.
struct TileShape {
  uint32_t first_row = 0, rows = 0;  // along M or N; `rows` is 4 or a multiple of 8
  uint32_t row_bytes = 0;            // along K, up to 64
  uint32_t transposed_bytes = 0;     // of an element if M or N is contiguous; 0 if K is
};

// It is read in pieces of 16 bytes.
class SharedTile {
 public:
  // Fails if it lies outside the memory of the block of that rank.
  SharedTile(Thread thread, uint32_t rank, const MatrixDescriptor& descriptor,
             const TileShape& shape);

  std::span<const uint32_t> addresses() const { return {addresses_, count_}; }
  void Read(Access& access) const;
  // After Read: the other warps that issue the operation must follow the tile's writes too.
  void CheckRead(std::span<Warp> warps, const Epoch& completion) const;
  // Warns if it was written with another swizzle.
  void CheckSwizzle(Thread thread, const char* name) const;
  // Into the panel's words, from that row on.
  void Load(Panel& panel, uint32_t first_row) const;

 private:
  static constexpr uint32_t kPieceBytes = 16;
  static constexpr uint32_t kMostPieces = 256 * 64 / kPieceBytes;

  template <class T>
  void LoadTransposed(Panel& panel, uint32_t first_row) const;
  Span Part(uint32_t offset, uint32_t bytes) const { return {data_ + offset, bytes, region_}; }

  TileShape shape_;
  Swizzle swizzle_;
  Region* region_ = nullptr;
  std::byte* data_ = nullptr;  // at address 0
  uint32_t count_;
  uint32_t
      addresses_[kMostPieces];  // by row and then along K, or else by k and then along the rows
};

}  // namespace tenon::sim
