#include "intrinsics/sim/instructions/copy/tensor_box.h"

#include <algorithm>
#include <cinttypes>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kMostBoxBytes = 256 << 10;  // more than any block's shared memory
constexpr uint32_t kHaloPeriod = 32;           // of im2col::w::128

bool IsIm2col(TensorMode mode) { return mode >= TensorMode::kIm2col; }
bool IsWide(TensorMode mode) { return mode >= TensorMode::kIm2colW; }

}  // namespace

Box::Box(Thread thread, const TensorMap& map, const BoxRequest& request)
    : map_(map),
      request_(request),
      unit_bits_(map.interleave != 0 ? map.interleave_bytes() * 8 : map.element_bits()) {
  CheckMode(thread);
  if (map.is_padded()) CheckPadded(thread);
  if (map.is_im2col()) CheckWindow(thread);
  if (int64_t{request.coordinates[0]} * unit_bits_ % (int64_t{kPieceBytes} * 8) != 0) {
    Fail(thread, Fault::kMisaligned, "the box starts at column %d, at no multiple of 16 bytes",
         request.coordinates[0]);
  }
  if (const int32_t lowest = std::ranges::min(request.coordinates); request.stores && lowest < 0) {
    Fail(thread, Fault::kOutOfRange, "a store's coordinate is %d, and must not be negative",
         lowest);
  }
  LayOutShared(thread, map.interleave != 0 ? 1 : map.is_im2col() ? map.channels : map.box(0));
}

void Box::CheckMode(Thread thread) const {
  const TensorMode mode = request_.mode;
  const auto kind = [](bool im2col) { return im2col ? "an im2col" : "a tiled"; };
  if (map_.rank() != request_.rank || map_.is_im2col() != IsIm2col(mode)) {
    Fail(thread, Fault::kUndefined, "it needs %s map of rank %u, and this is %s map of rank %u",
         kind(IsIm2col(mode)), request_.rank, kind(map_.is_im2col()), map_.rank());
  }
  if (mode == TensorMode::kFourRows && map_.box(1) != 1) {
    Fail(thread, Fault::kUndefined, "the map's box must be one row high, and is %" PRIu64,
         map_.box(1));
  }
  if (IsWide(mode) && map_.interleave != 0) {
    Fail(thread, Fault::kUndefined, "im2col's w modes take no interleaved tensor");
  }
}

void Box::CheckPadded(Thread thread) const {
  const bool six_bits = map_.element == TensorMap::Element::kU6Padded;
  if (request_.stores && !six_bits) {
    Fail(thread, Fault::kUndefined, "padded 4-bit elements can only be loaded");
  }
  // sm_103 also stores half rows, under looser rules.
  const bool halves = request_.stores && thread.warp.launch->program.module->sm == 103;
  const uint32_t unit = halves ? 64 : 128;
  const uint64_t columns = map_.is_im2col() ? map_.channels : map_.box(0);
  if ((columns != unit && columns != 128) || map_.size(0) % unit != 0) {
    Fail(thread, Fault::kUndefined,
         "with padded elements the box is 128 wide, and the tensor a multiple of that");
  }
  if (request_.coordinates[0] % static_cast<int32_t>(unit) != 0) {
    Fail(thread, Fault::kMisaligned,
         "the box starts at column %d, and with padded elements that must be a multiple of %u",
         request_.coordinates[0], unit);
  }
  if (halves) return;
  uint64_t addresses = map_.base;
  for (uint32_t axis = 1; axis < map_.rank(); ++axis) addresses |= map_.pitches[axis - 1];
  if (addresses % 32 != 0 || map_.swizzle_bytes() % 128 != 0) {
    Fail(
        thread, Fault::kMisaligned,
        "padded elements need rows that are aligned to 32 bytes, and the 128-byte swizzle or none");
  }
}

int64_t Box::WindowStart(uint32_t axis) const {
  return map_.lower_corner[axis - first_spatial_axis()];
}

int64_t Box::WindowEnd(uint32_t axis) const {
  return static_cast<int64_t>(map_.size(axis)) + map_.upper_corner[axis - first_spatial_axis()];
}

void Box::CheckWindow(Thread thread) const {
  const bool wide = IsWide(request_.mode);
  const uint32_t axes = map_.rank() - 2;
  for (uint32_t i = 0; i < (wide ? 2 : axes); ++i) {
    // The spatial axes share 16 bits of offset.
    const uint32_t bits = !wide                                             ? 16 / axes
                          : i == 0 && request_.mode == TensorMode::kIm2colW ? 9
                                                                            : 5;
    if (request_.offsets[i] >> bits != 0) {
      Fail(thread, Fault::kOutOfRange, "the %s %u does not fit in %u bits",
           wide && i == 0 ? "halo" : "offset", request_.offsets[i], bits);
    }
  }
  for (uint32_t i = 0; i < (wide ? 1 : axes); ++i) {
    const uint32_t axis = first_spatial_axis() + i;
    const int32_t at = request_.coordinates[axis];
    // In the w modes the first pixel may lie before the window.
    if ((at < WindowStart(axis) && !wide) || at >= WindowEnd(axis)) {
      Fail(thread, Fault::kOutOfRange, "coordinate %u is %d, which is outside the map's window",
           axis, at);
    }
    if (request_.stores && (map_.lower_corner[i] < 0 || map_.upper_corner[i] > 0)) {
      Fail(thread, Fault::kOutOfRange, "a store's window must lie inside the tensor");
    }
  }
}

uint32_t Box::Steps(uint32_t axis) const {
  if (map_.interleave != 0 && axis == map_.rank() - 2) return 1;
  return (map_.box(axis) + map_.stride(axis) - 1) / map_.stride(axis);
}

uint64_t Box::CountRows() const {
  switch (request_.mode) {
    case TensorMode::kFourRows:
      return 4;
    case TensorMode::kIm2col:
      return map_.pixels;
    case TensorMode::kIm2colW:
      return map_.pixels + request_.offsets[0];
    case TensorMode::kIm2colW128:
      return uint64_t{128 / kHaloPeriod} * (kHaloPeriod + request_.offsets[0]);
    case TensorMode::kTile:
      break;
  }
  uint64_t rows = 1;
  for (uint32_t axis = map_.interleave != 0 ? 0 : 1; axis < map_.rank(); ++axis) {
    rows *= Steps(axis);
  }
  return rows;
}

void Box::LayOutShared(Thread thread, uint32_t columns) {
  const uint32_t swizzle = map_.swizzle_bytes();
  const uint32_t shared_bits = columns * (map_.is_padded() ? 8 : unit_bits_);
  if (shared_bits % (kPieceBytes * 8) != 0 || (swizzle != 0 && shared_bits / 8 > swizzle)) {
    Fail(thread, Fault::kUndefined,
         "the box's rows have %g bytes, which must be a multiple of 16, and at most the swizzle's",
         shared_bits / 8.0);
  }
  row_bytes_ = columns * unit_bits_ / 8;
  shared_row_bytes_ = shared_bits / 8;
  // A row that is narrower than the swizzle still takes its whole span.
  shared_pitch_ = map_.interleave != 0 ? shared_row_bytes_ : std::max(shared_row_bytes_, swizzle);
  const uint64_t rows = CountRows();
  if (rows * shared_pitch_ > kMostBoxBytes) {
    Fail(thread, Fault::kOutOfRange, "the box has %" PRIu64 " bytes, more than shared memory has",
         rows * shared_pitch_);
  }
  rows_ = rows;
  if (swizzle == 0) return;
  dense_ = shared_pitch_ == shared_row_bytes_ && rows_ * shared_pitch_ % swizzle == 0;
  // The number of the 128-byte line is xored into the number of the atom.
  const uint32_t atom = map_.atom == TensorMap::Atom::k16   ? 16
                        : map_.atom == TensorMap::Atom::k32 ? 32
                                                            : 64;
  swizzle_shift_ = std::countr_zero(128 / atom);
  swizzle_mask_ = swizzle - atom;
}

uint32_t Box::Extent(uint32_t start) const {
  uint32_t end = 0;
  ForEachRun(start, [&](uint32_t offset, uint32_t bytes) { end = std::max(end, offset + bytes); });
  return end;
}

Swizzle Box::swizzle() const {
  if (map_.swizzle_bytes() != 128 || map_.atom == TensorMap::Atom::k16) {
    return static_cast<Swizzle>(1 + static_cast<uint8_t>(map_.swizzle));
  }
  return map_.atom == TensorMap::Atom::k32 ? Swizzle::k128In32 : Swizzle::k128In64;
}

Box::Row Box::Clip(const Point& origin) const {
  uint64_t address = map_.base;
  for (uint32_t axis = 1; axis < map_.rank(); ++axis) {
    if (static_cast<uint64_t>(origin[axis]) >= map_.size(axis)) return {};
    address += origin[axis] * map_.pitches[axis - 1];
  }
  int64_t width = static_cast<int64_t>(map_.size(0) * unit_bits_ + 7) / 8;
  // The hardware stores whole pieces, past the tensor's width if need be.
  if (request_.stores) width = (width + kPieceBytes - 1) / kPieceBytes * kPieceBytes;
  const int64_t start = origin[0] * unit_bits_ / 8;
  const int64_t first = std::max<int64_t>(start, 0);
  const int64_t end = std::min(start + row_bytes_, width);
  if (first >= end) return {};
  return {address + first, static_cast<uint32_t>(first - start),
          static_cast<uint32_t>(end - first)};
}

void Box::AddTileRows(std::vector<Row>& rows) const {
  const auto& first = request_.coordinates;
  Point at;
  std::ranges::copy(first, at.begin());
  Point end = at;
  for (uint32_t axis = 0; axis < map_.rank(); ++axis) {
    end[axis] += int64_t{Steps(axis)} * map_.stride(axis);
  }
  while (rows.size() < rows_) {
    rows.push_back(Clip(at));
    for (uint32_t axis = map_.interleave != 0 ? 0 : 1; axis < map_.rank(); ++axis) {
      at[axis] += map_.stride(axis);
      if (at[axis] < end[axis]) break;
      at[axis] = first[axis];
    }
  }
}

void Box::AddPixelRows(std::vector<Row>& rows) const {
  const bool wide = IsWide(request_.mode);
  const uint32_t first_axis = first_spatial_axis();
  const uint32_t axes = wide ? 1 : map_.rank() - 2;  // that the copy walks
  const uint32_t image_axis = map_.rank() - 1;
  const auto advance = [&](Point& at) {
    for (uint32_t axis = first_axis; axis < first_axis + axes; ++axis) {
      at[axis] += map_.stride(axis);
      if (at[axis] < WindowEnd(axis)) return;
      at[axis] = WindowStart(axis);
    }
    at[image_axis] += map_.stride(image_axis);
  };
  const auto add = [&](Point& at, uint32_t count) {
    for (uint32_t pixel = 0; pixel < count; ++pixel) {
      Point moved = at;
      for (uint32_t i = 0; i < axes; ++i) moved[first_axis + i] += request_.offsets[wide ? 1 : i];
      rows.push_back(Clip(moved));
      advance(at);
    }
  };
  Point at;
  std::ranges::copy(request_.coordinates, at.begin());
  if (request_.mode != TensorMode::kIm2colW128) {
    add(at, rows_);
    return;
  }
  while (rows.size() < rows_) {
    add(at, kHaloPeriod);
    Point halo = at;
    add(halo, request_.offsets[0]);
  }
}

const std::vector<Box::Row>& Box::Rows() const {
  thread_local std::vector<Row> rows;
  rows.clear();
  if (request_.mode == TensorMode::kTile) {
    AddTileRows(rows);
  } else if (request_.mode == TensorMode::kFourRows) {
    for (uint32_t row = 1; row <= rows_; ++row) {
      rows.push_back(Clip({request_.coordinates[0], request_.coordinates[row]}));
    }
  } else {
    AddPixelRows(rows);
  }
  return rows;
}

}  // namespace tenon::sim
