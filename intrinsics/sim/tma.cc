#include "intrinsics/sim/tma.h"

#include <algorithm>
#include <bit>
#include <cinttypes>

#include "intrinsics/sim/core/mbarrier.h"
#include "intrinsics/sim/core/report.h"
#include "intrinsics/sim/cp_async.h"
#include "intrinsics/sim/numbers.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kPieceBytes = 16;
constexpr uint32_t kSharedAlignment = 128;
constexpr uint32_t kLongestRow = 256 * 8;
constexpr uint16_t kNanFill = 0x7ff7;  // in every 16 bits

uint32_t RowBytes(const TensorRows& rows) { return rows.columns * rows.map.element_bytes(); }

uint32_t BoxSteps(const TensorMap& map, uint32_t axis) {
  return (map.box[axis] + map.element_strides[axis] - 1) / map.element_strides[axis];
}

void CheckCopy(const TensorRows& rows) {
  const TensorMap& map = rows.map;
  if (map.interleave_bytes != 0 || map.swizzle_atom_bytes != kPieceBytes ||
      map.element >= TENON_ELEMENT_U4) {
    Fail(Fault::kUnavailable, "interleaves, packed elements and wide swizzle atoms have no model");
  }
  const int64_t column = rows.origin(rows, 0)[0];
  if (column * map.element_bytes() % kPieceBytes != 0) {
    Fail(Fault::kMisaligned, "the box starts at column %" PRId64 ", at no multiple of 16 bytes",
         column);
  }
}

// Calls visit(span) for each 16 bytes of a row. A row narrower than the swizzle still takes its
// whole span.
template <class Visit>
void ForEachPiece(const TensorRows& rows, tenon_peer_t start, uint32_t row, const Visit& visit) {
  const uint32_t bytes = RowBytes(rows);
  const uint32_t swizzle = rows.map.swizzle_bytes;
  const uint32_t first = static_cast<uint32_t>(start) + row * std::max(bytes, swizzle);
  for (uint32_t offset = 0; offset < bytes; offset += kPieceBytes) {
    visit(Locate(tenon_peer_t{Swizzle(first + offset, swizzle)}, kPieceBytes, kPieceBytes));
  }
}

// The part of a row that lies inside the tensor.
struct Inside {
  std::byte* memory = nullptr;
  uint32_t skipped = 0;  // bytes of the row before it
  uint32_t bytes = 0;
};

// The tensor's rows count as ending at a multiple of `unit` bytes.
Inside Clip(const TensorRows& rows, uint32_t row, uint32_t unit) {
  const TensorMap& map = rows.map;
  const TensorRows::Coordinates origin = rows.origin(rows, row);
  uintptr_t address = map.base;
  for (uint32_t axis = 1; axis < map.rank; ++axis) {
    if (origin[axis] < 0 || static_cast<uint64_t>(origin[axis]) >= map.sizes[axis]) return {};
    address += origin[axis] * map.pitches[axis - 1];
  }
  const int64_t start = origin[0] * map.element_bytes();
  const int64_t width = (map.sizes[0] * map.element_bytes() + unit - 1) / unit * unit;
  const int64_t first = std::max<int64_t>(start, 0);
  const int64_t end = std::min(start + RowBytes(rows), width);
  if (first >= end) return {};
  return {Global(reinterpret_cast<void*>(address + first), end - first, 1),
          static_cast<uint32_t>(first - start), static_cast<uint32_t>(end - first)};
}

void FetchRow(const TensorRows& rows, uint32_t row, std::byte* to) {
  const uint16_t fill = rows.map.nan_fill != 0 ? kNanFill : 0;
  for (uint32_t offset = 0; offset < RowBytes(rows); offset += 2) {
    std::memcpy(to + offset, &fill, 2);
  }
  const Inside inside = Clip(rows, row, 1);
  to += inside.skipped;
  std::copy_n(inside.memory, inside.bytes, to);
  if (rows.map.element != TENON_ELEMENT_TF32 && rows.map.element != TENON_ELEMENT_TF32_FTZ) return;
  for (uint32_t offset = 0; offset < inside.bytes; offset += 4) {
    float value;
    std::memcpy(&value, to + offset, 4);
    const uint32_t rounded = Encode(Element::kTf32, value);
    std::memcpy(to + offset, &rounded, 4);
  }
}

}  // namespace

TensorRows TiledRows(const void* map, std::initializer_list<int32_t> coordinates) {
  TensorRows rows = {.map = TensorMap::ReadFenced(map), .rows = 1};
  if (rows.map.rank != coordinates.size() || rows.map.pixels != 0) {
    Fail(Fault::kUndefined, "it needs a tiled map of rank %zu, and this is %s map of rank %d",
         coordinates.size(), rows.map.pixels != 0 ? "an im2col" : "a tiled", rows.map.rank);
  }
  for (uint32_t axis = 1; axis < rows.map.rank; ++axis) rows.rows *= BoxSteps(rows.map, axis);
  rows.columns = rows.map.box[0];
  std::ranges::copy(coordinates, rows.operands.begin());
  rows.origin = [](const TensorRows& self, uint32_t row) {
    TensorRows::Coordinates origin = {self.operands[0]};
    for (uint32_t axis = 1; axis < self.map.rank; ++axis) {
      const uint32_t steps = BoxSteps(self.map, axis);
      origin[axis] = int64_t{self.operands[axis]} + row % steps * self.map.element_strides[axis];
      row /= steps;
    }
    return origin;
  };
  return rows;
}

void LoadRows(const TensorRows& rows, tenon_peer_t destination, tenon_peer_t mbarrier) {
  if (Locate(destination, 0, 1).block != Locate(mbarrier, 0, 1).block) {
    Fail(Fault::kUndefined, "the destination and the mbarrier are in different blocks");
  }
  LoadRowsInPair(rows, destination, mbarrier);
}

void LoadRowsInPair(const TensorRows& rows, tenon_peer_t destination, tenon_peer_t mbarrier) {
  CheckCopy(rows);
  if (Locate(destination, 0, kSharedAlignment).block->rank / 2 !=
      Locate(mbarrier, 0, 1).block->rank / 2) {
    Fail(Fault::kUndefined, "the destination and the mbarrier are in different pairs of blocks");
  }
  Operation& load = Operation::Begin(Proxy::kAsync);
  for (uint32_t row = 0; row < rows.rows; ++row) {
    ForEachPiece(rows, destination, row, [&](SharedSpan to) { load.Own(to, Role::kDestination); });
  }
  load.Signal(MbarrierAt(mbarrier), rows.rows * RowBytes(rows));
  load.Issue([rows, destination] {
    for (uint32_t row = 0; row < rows.rows; ++row) {
      std::byte fetched[kLongestRow];
      FetchRow(rows, row, fetched);
      const std::byte* from = fetched;
      ForEachPiece(rows, destination, row, [&](SharedSpan to) {
        std::memcpy(to.data(), from, kPieceBytes);
        from += kPieceBytes;
      });
    }
  });
}

void LoadRowsMulticast(const TensorRows& rows, tenon_shared_t destination, tenon_shared_t mbarrier,
                       uint32_t mask) {
  for (mask &= 0xffff; mask != 0; mask &= mask - 1) {
    const uint32_t rank = std::countr_zero(mask);
    LoadRows(rows, MapToRank(destination, rank), MapToRank(mbarrier, rank));
  }
}

void LoadRowsMulticastInPairs(const TensorRows& rows, tenon_shared_t destination,
                              tenon_peer_t mbarrier, uint32_t mask) {
  const auto signalled = static_cast<uint32_t>(mbarrier);
  for (mask &= 0xffff; mask != 0; mask &= mask - 1) {
    const uint32_t rank = std::countr_zero(mask);
    LoadRowsInPair(rows, MapToRank(destination, rank),
                   MapToRank(signalled, (rank & ~1U) | (signalled >> kRankShift & 1)));
  }
}

void PrefetchRows(const TensorRows& rows) { CheckCopy(rows); }

void StoreRows(const TensorRows& rows, tenon_shared_t source, Reduction reduce) {
  CheckCopy(rows);
  const tenon_peer_t start = Locate(source, 0, kSharedAlignment).address();
  Operation& store = Operation::Begin(Proxy::kAsync);
  for (uint32_t row = 0; row < rows.rows; ++row) {
    ForEachPiece(rows, start, row, [&](SharedSpan from) { store.Capture(from); });
  }
  store.Join(BulkGroups());
  store.Issue([rows, reduce, &store] {
    for (uint32_t row = 0; row < rows.rows; ++row) {
      // The hardware writes whole pieces, past the tensor's width if need be.
      const Inside inside = Clip(rows, row, kPieceBytes);
      const std::byte* from = &store.snapshot[row * RowBytes(rows) + inside.skipped];
      if (reduce != nullptr) {
        reduce(static_cast<tenon_element>(rows.map.element), inside.memory, from, inside.bytes);
      } else {
        std::copy_n(from, inside.bytes, inside.memory);
      }
    }
  });
}

void TmaLoad(tenon_shared_t destination, const void* map,
             std::initializer_list<int32_t> coordinates, tenon_shared_t mbarrier) {
  // The instruction takes cluster addresses, so a bare offset means rank 0.
  LoadRows(TiledRows(map, coordinates), tenon_peer_t{destination}, tenon_peer_t{mbarrier});
}

void TmaLoadMulticast(tenon_shared_t destination, const void* map,
                      std::initializer_list<int32_t> coordinates, tenon_shared_t mbarrier,
                      uint32_t mask) {
  LoadRowsMulticast(TiledRows(map, coordinates), destination, mbarrier, mask);
}

void TmaStore(const void* map, std::initializer_list<int32_t> coordinates, tenon_shared_t source,
              Reduction reduce) {
  if (const int32_t lowest = std::min(coordinates); lowest < 0) {
    Fail(Fault::kOutOfRange, "a store's coordinate is %d, and must not be negative", lowest);
  }
  StoreRows(TiledRows(map, coordinates), source, reduce);
}

void PrefetchTensorMap(const void* map) {
  Global(map, sizeof(tenon_tensor_map), alignof(tenon_tensor_map));
}

}  // namespace tenon::sim
