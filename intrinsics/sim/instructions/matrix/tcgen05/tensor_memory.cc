#include "intrinsics/sim/instructions/matrix/tcgen05/tensor_memory.h"

#include <algorithm>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

uint32_t FirstTensorLane(TensorLanes lanes) { return __builtin_ctzg(lanes); }

// It has no columns if they do not meet.
TensorTile Overlap(const TensorTile& a, const TensorTile& b) {
  const uint32_t first = std::max(a.column, b.column);
  const uint32_t end = std::min(a.column + a.columns, b.column + b.columns);
  const TensorLanes lanes = a.lanes & b.lanes;
  return {lanes, first, end > first && lanes != 0 ? end - first : 0};
}

}  // namespace

TensorMemory::TensorMemory(Block& block)
    : cells_(std::make_unique_for_overwrite<Cells[]>(kTensorColumns)) {
  region_.kind = Region::Kind::kTensor;
  region_.data = reinterpret_cast<std::byte*>(cells_.get());
  region_.block = &block;
}

void TensorMemory::RequireAllocated(Thread thread, const TensorTile& tile, const char* verb) {
  for (uint32_t column = tile.column; column < tile.column + tile.columns;
       column = (column | (kSliceColumns - 1)) + 1) {
    const Slice slice = column < kTensorColumns ? slices_[column / kSliceColumns] : Slice();
    if (slice.allocated) continue;
    Report report(
        thread, Fault::kTensorMemory,
        Format("it %s columns %u to %u of the tensor memory of %s, but column %u %s", verb,
               tile.column, tile.column + tile.columns - 1, region_.block->Name().c_str(), column,
               slice.changed ? "has been freed" : "is not allocated"));
    if (slice.changed) {
      report.Also("freed", *slice.changed)
          .Remedy(
              "wait for every use, and put a barrier between that and tcgen05.dealloc: one for "
              "both blocks, in a pair");
    }
    report.Fail();
  }
}

void TensorMemory::Check(Warp& warp, const Record& later) {
  TensorOrder& order = TensorOrder::Of(warp);
  for (const Record& earlier : records_) {
    const TensorTile overlap = Overlap(earlier.tile, later.tile);
    if (overlap.columns == 0 || !(earlier.writes || later.writes)) continue;
    order.Check(earlier.operation, earlier.writes, later.operation, later.writes, region_,
                4 * (overlap.column * kTensorLanes + FirstTensorLane(overlap.lanes)));
  }
}

// A write takes the place of all before it, and a read that of its agent's earlier reads.
void TensorMemory::Add(const Record& record) {
  const Epoch& done = record.operation.done;
  spare_records_.clear();
  for (const Record& earlier : records_) {
    const Epoch& earlier_done = earlier.operation.done;
    const bool replaced = record.writes || (!earlier.writes && earlier_done.agent == done.agent &&
                                            earlier_done.lanes == done.lanes);
    const auto [lanes, column, columns] = earlier.tile;
    const TensorTile overlap = Overlap(earlier.tile, record.tile);
    const auto keep = [&](const TensorTile& tile) {
      if (tile.lanes == 0 || tile.columns == 0) return;
      spare_records_.push_back({tile, earlier.writes, earlier.operation});
    };
    if (!replaced || overlap.columns == 0) {
      keep(earlier.tile);
      continue;
    }
    const uint32_t end = overlap.column + overlap.columns;
    keep({lanes, column, overlap.column - column});
    keep({lanes & ~overlap.lanes, overlap.column, overlap.columns});
    keep({lanes, end, column + columns - end});
  }
  std::swap(records_, spare_records_);
  records_.push_back(record);
}

void TensorMemory::Read(Warp& warp, const TensorOperation& operation, const TensorTile& tile) {
  const Thread thread = {warp, operation.origin.lane};
  RequireAllocated(thread, tile, "reads");
  const Record record = {tile, false, operation};
  Check(warp, record);
  Add(record);
  NoteUnwritten(thread, tile);
}

void TensorMemory::Update(Warp& warp, const TensorOperation& operation, const TensorTile& tile) {
  const Thread thread = {warp, operation.origin.lane};
  RequireAllocated(thread, tile, "writes");
  NoteUnwritten(thread, tile);
  Write(warp, operation, tile);
}

void TensorMemory::NoteUnwritten(Thread thread, const TensorTile& tile) {
  for (uint32_t column = tile.column; column < tile.column + tile.columns; ++column) {
    for (TensorLanes rest = tile.lanes & ~written_[column]; rest != 0;) {
      const uint32_t first = FirstTensorLane(rest), count = __builtin_ctzg(~(rest >> first), 128);
      thread.warp.launch->uninitialised.Note(
          thread, {reinterpret_cast<std::byte*>(Column(column) + first), 4 * count, &region_});
      rest &= ~LaneRange(first, count);
    }
  }
}

void TensorMemory::Write(Warp& warp, const TensorOperation& operation, const TensorTile& tile) {
  RequireAllocated({warp, operation.origin.lane}, tile, "writes");
  const Record record = {tile, true, operation};
  Check(warp, record);
  Add(record);
  const TensorLanes lanes = tile.lanes;
  for (TensorLanes& written : std::span(written_).subspan(tile.column, tile.columns))
    written |= lanes;
  warp.launch->Progress();
}

std::optional<uint32_t> TensorMemory::FindRoom(uint32_t columns) const {
  for (uint32_t column = 0; column + columns <= kTensorColumns; column += kSliceColumns) {
    const auto slices = std::span(slices_).subspan(column / kSliceColumns, columns / kSliceColumns);
    if (std::ranges::none_of(slices, &Slice::allocated)) return column;
  }
  return std::nullopt;
}

void TensorMemory::Allocate(const TensorOperation& operation, uint32_t column, uint32_t columns) {
  std::fill_n(&slices_[column / kSliceColumns], columns / kSliceColumns,
              Slice{true, operation.origin});
  std::fill_n(&written_[column], columns, 0);
  Add({{kAllTensorLanes, column, columns}, true, operation});
}

void TensorMemory::Free(Warp& warp, const TensorOperation& operation, uint32_t column,
                        uint32_t columns) {
  RequireAllocated({warp, 0}, {kAllTensorLanes, column, columns}, "frees");
  std::fill_n(&slices_[column / kSliceColumns], columns / kSliceColumns,
              Slice{false, operation.origin});
}

void TensorMemory::CheckIdle(Warp& warp, const TensorOperation& operation, uint32_t column,
                             uint32_t columns) {
  Check(warp, {{kAllTensorLanes, column, columns}, true, operation});
}

uint32_t TensorMemory::allocated_columns() const {
  return kSliceColumns * std::ranges::count_if(slices_, &Slice::allocated);
}

void TensorMemory::Finish(const Thread& last) {
  const auto leaked = std::ranges::find_if(slices_, &Slice::allocated);
  if (leaked == slices_.end()) return;
  Report(last, Fault::kTensorMemory,
         Format("its block exits with %u columns of tensor memory allocated", allocated_columns()))
      .Also("allocated", *leaked->changed)
      .Remedy("free them with tcgen05.dealloc")
      .Fail();
}

std::span<Block> BlocksOfGroup(Thread thread, uint32_t group) {
  Block& block = *thread.warp.block;
  uint32_t& named = TensorMemory::Of(block).group;
  if (named != 0 && named != group) {
    Fail(thread, Fault::kTensorMemory, "it has .cta_group::%u, but an earlier instruction had ::%u",
         group, named);
  }
  named = group;
  const std::span<Block> blocks = block.cluster->blocks;
  if (blocks.size() % group != 0) {
    Report(thread, Fault::kTensorMemory,
           Format("it is for a pair of blocks, but its cluster has %zu", blocks.size()))
        .Remedy("launch clusters of an even size, or use .cta_group::1")
        .Fail();
  }
  return blocks.subspan(block.rank / group * group, group);
}

void ShiftDown(TensorMemory& memory, uint32_t first_lane, uint32_t column, uint32_t columns) {
  for (uint32_t i = 0; i < columns; ++i) {
    uint32_t* lanes = memory.Column(column + i) + first_lane;
    std::copy(lanes + 1, lanes + kWarpSize, lanes);
  }
}

}  // namespace tenon::sim
