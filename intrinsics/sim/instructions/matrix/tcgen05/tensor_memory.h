// A block's tensor memory, and the operations on it that a later one could conflict with.
//
// Operations cover large rectangles and have their own rules of order, so this keeps a list of
// rectangles in place of a Shadow.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "intrinsics/sim/instructions/matrix/tcgen05/operation.h"
#include "intrinsics/sim/machine/cluster.h"

namespace tenon::sim {

constexpr uint32_t kTensorColumns = 512;

// A bit for each lane of tensor memory.
using TensorLanes = unsigned __int128;
constexpr TensorLanes kAllTensorLanes = ~TensorLanes{0};
constexpr TensorLanes LaneRange(uint32_t first, uint32_t count) {
  return kAllTensorLanes >> (kTensorLanes - count) << first;
}

struct TensorAddress {
  // CUTLASS keeps a byte's index in the top eight bits, which the hardware ignores.
  explicit TensorAddress(uint64_t bits) : lane(bits >> 16 & 0xff), column(bits & 0xffff) {}

  uint32_t lane, column;
};

struct TensorTile {
  TensorLanes lanes;
  uint32_t column, columns;
};

class TensorMemory final : public State {
 public:
  static TensorMemory& Of(Block& block) { return block.states.Get<TensorMemory>(block); }
  explicit TensorMemory(Block& block);

  // The 128 lanes of a column. The next column follows them.
  uint32_t* Column(uint32_t column) { return cells_[column].lanes; }

  // Call these before the data moves. `warp` starts the operation.
  void Read(Warp& warp, const TensorOperation& operation, const TensorTile& tile);
  void Write(Warp& warp, const TensorOperation& operation, const TensorTile& tile);
  void Update(Warp& warp, const TensorOperation& operation, const TensorTile& tile);

  // The lowest place for so many columns, if there is one.
  std::optional<uint32_t> FindRoom(uint32_t columns) const;
  void Allocate(const TensorOperation& operation, uint32_t column, uint32_t columns);
  // Fails unless the columns are allocated. From now on nothing may use them.
  void Free(Warp& warp, const TensorOperation& operation, uint32_t column, uint32_t columns);
  // Fails unless `warp` knows that nothing still uses them.
  void CheckIdle(Warp& warp, const TensorOperation& operation, uint32_t column, uint32_t columns);
  uint32_t allocated_columns() const;

  void Finish(const Thread& last) override;

  uint32_t group = 0;  // the kernel's .cta_group, once an instruction has named it

 private:
  static constexpr uint32_t kSliceColumns = 32;

  struct alignas(64) Cells {
    uint32_t lanes[kTensorLanes];
  };
  struct Slice {
    bool allocated = false;
    std::optional<Origin> changed;  // where it was last allocated or freed
  };
  struct Record {
    TensorTile tile;
    bool writes;
    TensorOperation operation;
  };

  void RequireAllocated(Thread thread, const TensorTile& tile, const char* verb);
  void NoteUnwritten(Thread thread, const TensorTile& tile);
  void Check(Warp& warp, const Record& later);
  void Add(const Record& record);

  std::unique_ptr<Cells[]> cells_;
  Region region_;
  std::array<TensorLanes, kTensorColumns> written_ = {};
  std::array<Slice, kTensorColumns / kSliceColumns> slices_;
  std::vector<Record> records_, spare_records_;
};

// The thread's block, or else both of its pair, even first. Fails if it has no peer.
std::span<Block> BlocksOfGroup(Thread thread, uint32_t group);

// Gives each lane but the last of a warp's 32 the value of the next, in those columns.
void ShiftDown(TensorMemory& memory, uint32_t first_lane, uint32_t column, uint32_t columns);

}  // namespace tenon::sim
