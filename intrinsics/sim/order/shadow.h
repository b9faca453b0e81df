// The accesses to a memory that a later one could race with.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "intrinsics/sim/order/ordering.h"

namespace tenon::sim {

// Who ran which instruction, in a form that outlives its block.
struct Origin {
  uint32_t cluster = 0;  // serial number, from 1
  uint32_t site = 0;     // the instruction's index in its kernel
  uint16_t warp = 0;     // in the cluster
  uint8_t lane = 0;
};

struct Stamp {
  bool empty() const { return cluster == 0; }
  Epoch epoch() const { return {agent, time, lanes}; }
  Origin origin() const {
    return {cluster, site, static_cast<uint16_t>(warp), static_cast<uint8_t>(FirstLane(lanes))};
  }

  uint32_t cluster;
  uint32_t time;
  Lanes lanes;
  uint32_t site : 22;
  uint32_t warp : 10;
  Agent agent;
  bool writes : 1;
  Scope scope : 2;
  bool settles : 1;     // kReached is enough to order it
  bool redundant : 1;   // a write that raced with another of the same value
  bool observes : 1;    // a strong read of the latest write
  bool shared_out : 1;  // the lanes have equal, consecutive shares of the cell
  uint8_t tag : 4;      // for the instruction's own use, such as a copy's swizzle
};

// The lanes, of those that share a cell out, that have this quarter of it.
inline Lanes QuarterOf(Lanes lanes, uint32_t quarter) {
  const uint32_t count = std::popcount(lanes);
  return (LaneBit(std::max(count / 4, 1U)) - 1) << (FirstLane(lanes) + quarter * count / 4);
}

// Sixteen bytes, or a quarter of its parent once accesses have told the quarters apart.
struct Cell {
  static constexpr uint32_t kBytes = 16;
  static constexpr uint32_t kSplit = 1U << 31;

  bool is_split() const { return (link & kSplit) != 0; }

  Stamp write;      // the latest
  Stamp others[2];  // reads since, and writes that `write` does not follow
  uint32_t link;    // kSplit and the index of the quarters; or that of more `others`; or 0
};

class Shadow {
 public:
  // Forgets every access. Cells are made as they are first touched.
  void Reset(uint64_t bytes);

  Cell& At(uint64_t offset) {
    Cell* page = pages_[offset / kPageBytes].get();
    return (page != nullptr ? page : AddPage(offset))[offset % kPageBytes / Cell::kBytes];
  }
  // Empty if nothing has written that byte.
  const Stamp& LastWrite(uint64_t offset) { return Leaf(offset).write; }
  bool WasReadSinceWrite(uint64_t offset);

  Cell* Quarters(const Cell& cell) {
    const uint32_t first = 4 * (cell.link & ~Cell::kSplit);
    return &quarter_pages_[first / kPageCells][first % kPageCells];
  }
  std::span<Stamp> Spilled(const Cell& cell) {
    return cell.link == 0 ? std::span<Stamp>() : more_[cell.link - 1];
  }
  std::vector<Stamp>& More(Cell& cell);
  void Split(Cell& cell);
  // Leaves it whole, with no `others`.
  void Collapse(Cell& cell);

 private:
  static constexpr uint64_t kPageBytes = 4096;
  static constexpr uint32_t kPageCells = kPageBytes / Cell::kBytes;

  const Cell& Leaf(uint64_t offset);
  Cell* AddPage(uint64_t offset);

  std::vector<std::unique_ptr<Cell[]>> pages_, spare_pages_, quarter_pages_;
  std::vector<std::vector<Stamp>> more_;
  uint32_t quarters_used_ = 0, more_used_ = 0;
  std::vector<uint32_t> spare_quarters_, spare_more_;
};

}  // namespace tenon::sim
