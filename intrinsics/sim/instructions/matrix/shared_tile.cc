#include "intrinsics/sim/instructions/matrix/shared_tile.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {
namespace {

MatrixDescriptor CommonFields(uint64_t bits, Swizzle swizzle) {
  const auto field = [&](uint32_t shift) -> uint32_t { return (bits >> shift & 0x3fff) << 4; };
  return {field(0), field(16), field(32), static_cast<uint32_t>(bits >> 49 & 7), swizzle};
}

// Of the lines in which a swizzle's pattern is laid out.
uint32_t LineBytes(Swizzle swizzle) {
  return 8U << std::min(static_cast<uint32_t>(swizzle), static_cast<uint32_t>(Swizzle::k128));
}

}  // namespace

MatrixDescriptor MatrixDescriptor::OfWgmma(uint64_t bits) {
  constexpr Swizzle kModes[] = {Swizzle::kNone, Swizzle::k128, Swizzle::k64, Swizzle::k32};
  return CommonFields(bits, kModes[bits >> 62]);
}

MatrixDescriptor MatrixDescriptor::OfTcgen05(Thread thread, uint64_t bits, const char* name) {
  const auto require = [&](bool condition, const char* rule) {
    if (condition) return;
    Fail(thread, Fault::kUndefined, "%s's descriptor %#" PRIx64 " is illegal: %s", name, bits,
         rule);
  };
  const uint32_t mode = bits >> 61;
  require((bits >> 46 & 7) == 1, "bits 46 to 48 must be 1, unlike in a wgmma descriptor");
  require((bits >> 53 & 0xff) == 0, "bits 53 to 60 must be 0");
  require(mode == 1 || mode % 2 == 0, "the swizzle modes are 0, 1, 2, 4 and 6");
  MatrixDescriptor descriptor = CommonFields(bits, OfWgmma(bits).swizzle);
  if (mode == 1) descriptor.swizzle = Swizzle::k128In32;
  descriptor.leading_is_address = (bits >> 52 & 1) != 0;
  require(!descriptor.leading_is_address ||
              (descriptor.swizzle == Swizzle::k128 && descriptor.base_offset == 0),
          "an absolute leading address needs the 128-byte swizzle and no base offset");
  return descriptor;
}

SharedTile::SharedTile(Thread thread, uint32_t rank, const MatrixDescriptor& descriptor,
                       const TileShape& shape)
    : shape_(shape),
      swizzle_(descriptor.swizzle),
      count_(shape.rows * shape.row_bytes / kPieceBytes) {
  const auto [start, leading, stride, base_offset, swizzle, leading_is_address] = descriptor;
  const uint32_t line = LineBytes(swizzle);
  const bool plain = swizzle == Swizzle::kNone, wide_atoms = swizzle == Swizzle::k128In32;
  // An address is the sum of one term for each side. These are for the contiguous side.
  uint32_t terms[64];
  uint32_t* address = addresses_;
  if (shape.transposed_bytes == 0) {
    const uint32_t pieces = shape.row_bytes / kPieceBytes;
    for (uint32_t i = 0; i < pieces; ++i) {
      const uint32_t byte = i * kPieceBytes, in_line = start % line + byte;
      terms[i] = leading_is_address && in_line >= line
                     ? leading + in_line - line
                     : start + byte % line + byte / line * leading;
    }
    for (uint32_t row = shape.first_row; row < shape.first_row + shape.rows; ++row) {
      const uint32_t term = row / 8 * stride + row % 8 * line;
      for (uint32_t i = 0; i < 4; ++i) {
        if (i < pieces) *address++ = term + terms[i];
      }
    }
  } else {
    const uint32_t pieces = shape.rows * shape.transposed_bytes / kPieceBytes;
    const uint32_t atom_lines = wide_atoms ? 4 : 8;
    for (uint32_t i = 0; i < pieces; ++i) {
      const uint32_t byte = shape.first_row * shape.transposed_bytes + i * kPieceBytes;
      terms[i] = start + byte % line + byte / line * (plain ? stride : leading);
    }
    for (uint32_t k = 0; k < shape.row_bytes / shape.transposed_bytes; ++k) {
      const uint32_t term = k % atom_lines * line + k / atom_lines * (plain ? leading : stride);
      for (uint32_t i = 0; i < pieces; ++i) *address++ = term + terms[i];
    }
  }

  const uint32_t mask = wide_atoms ? 0x60 : line - kPieceBytes, shift = wide_atoms ? 5 : 4;
  uint32_t lowest = ~0U, highest = 0;
  for (uint32_t& place : std::span(addresses_, count_)) {
    place ^= ((place >> 7) - base_offset) << shift & mask;
    lowest = std::min(lowest, place);
    highest = std::max(highest, place);
  }
  const Span span = Locate(thread, Space::kCluster, MapToRank(thread, lowest, rank),
                           highest - lowest + kPieceBytes, kPieceBytes, Use::kRead);
  region_ = span.region;
  data_ = span.data - lowest;
}

void SharedTile::Read(Access& access) const { access.ReadCells(Part(0, 0), {addresses_, count_}); }

void SharedTile::CheckRead(std::span<Warp> warps, const Epoch& completion) const {
  const uint64_t origin = Part(0, 0).offset();
  const Stamp* checked = nullptr;
  for (const uint32_t address : std::span(addresses_, count_)) {
    const Cell& cell = region_->shadow.At(origin + address);
    if (!cell.is_split()) {
      if (checked != nullptr && cell.write.epoch() == checked->epoch()) continue;
      checked = &cell.write;
    }
    for (Warp& warp : warps) {
      Access(warp, kAllLanes, completion, Proxy::kAsync).CheckRead(Part(address, kPieceBytes));
    }
  }
}

void SharedTile::CheckSwizzle(Thread thread, const char* name) const {
  sim::CheckSwizzle(thread, Part(addresses_[0], 0), swizzle_, name, "descriptor");
}

template <class T>
void SharedTile::LoadTransposed(Panel& panel, uint32_t first_row) const {
  constexpr uint32_t kPerPiece = kPieceBytes / sizeof(T), kPerWord = 4 / sizeof(T);
  using Elements = T __attribute__((ext_vector_type(kPerPiece)));
  using Words = uint32_t __attribute__((ext_vector_type(kPerPiece)));
  const uint32_t pieces = shape_.rows / kPerPiece;
  for (uint32_t word = 0; word < shape_.row_bytes / 4; ++word) {
    uint32_t* out = panel.Word(word) + first_row;
    for (uint32_t piece = 0; piece < pieces; ++piece) {
      Words words = 0;
      for (uint32_t i = 0; i < kPerWord; ++i) {
        Elements elements;
        std::memcpy(&elements, data_ + addresses_[(word * kPerWord + i) * pieces + piece],
                    kPieceBytes);
        words |= __builtin_convertvector(elements, Words)
                 << static_cast<uint32_t>(8 * sizeof(T) * i);
      }
      std::memcpy(out + piece * kPerPiece, &words, sizeof words);
    }
  }
}

void SharedTile::Load(Panel& panel, uint32_t first_row) const {
  if (shape_.transposed_bytes == 1) return LoadTransposed<uint8_t>(panel, first_row);
  if (shape_.transposed_bytes == 2) return LoadTransposed<uint16_t>(panel, first_row);
  if (shape_.transposed_bytes == 4) return LoadTransposed<uint32_t>(panel, first_row);
  const uint32_t pieces = shape_.row_bytes / kPieceBytes;
  for (uint32_t row = 0; row < shape_.rows; row += 8) {
    for (uint32_t piece = 0; piece < pieces; ++piece) {
      Row rows;
      for (uint32_t i = 0; i < std::min(shape_.rows, 8U); ++i) {
        std::memcpy(rows.lanes + 4 * i, data_ + addresses_[(row + i) * pieces + piece],
                    kPieceBytes);
      }
      panel.SetEightRows(rows, first_row + row, 4 * piece);
    }
  }
}

}  // namespace tenon::sim
