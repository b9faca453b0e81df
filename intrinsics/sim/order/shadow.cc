#include "intrinsics/sim/order/shadow.h"

#include <cstring>

namespace tenon::sim {
namespace {

Stamp ForQuarter(Stamp stamp, uint32_t quarter) {
  if (stamp.shared_out) {
    stamp.lanes = QuarterOf(stamp.lanes, quarter);
    stamp.shared_out = !std::has_single_bit(stamp.lanes);
  }
  return stamp;
}

uint32_t TakeSlot(std::vector<uint32_t>& spare, uint32_t& used) {
  if (spare.empty()) return used++;
  const uint32_t slot = spare.back();
  spare.pop_back();
  return slot;
}

}  // namespace

void Shadow::Reset(uint64_t bytes) {
  for (std::unique_ptr<Cell[]>& page : pages_) {
    if (page != nullptr) spare_pages_.push_back(std::move(page));
  }
  pages_.resize((bytes + kPageBytes - 1) / kPageBytes);
  quarters_used_ = more_used_ = 0;
  spare_quarters_.clear();
  spare_more_.clear();
}

Cell* Shadow::AddPage(uint64_t offset) {
  std::unique_ptr<Cell[]>& page = pages_[offset / kPageBytes];
  if (spare_pages_.empty()) {
    page = std::make_unique<Cell[]>(kPageCells);
  } else {
    page = std::move(spare_pages_.back());
    spare_pages_.pop_back();
    std::memset(static_cast<void*>(page.get()), 0, kPageCells * sizeof(Cell));
  }
  return page.get();
}

const Cell& Shadow::Leaf(uint64_t offset) {
  const Cell* cell = &At(offset);
  for (uint32_t size = Cell::kBytes / 4; cell->is_split(); size /= 4) {
    cell = Quarters(*cell) + offset / size % 4;
  }
  return *cell;
}

bool Shadow::WasReadSinceWrite(uint64_t offset) {
  const Cell& cell = Leaf(offset);
  return cell.write.scope == Scope::kNone && !cell.others[0].empty() && !cell.others[0].writes;
}

std::vector<Stamp>& Shadow::More(Cell& cell) {
  if (cell.link == 0) {
    cell.link = TakeSlot(spare_more_, more_used_) + 1;
    if (more_.size() < cell.link) more_.resize(cell.link);
    more_[cell.link - 1].clear();
  }
  return more_[cell.link - 1];
}

void Shadow::Split(Cell& cell) {
  const uint32_t slot = TakeSlot(spare_quarters_, quarters_used_);
  if (4 * uint64_t{slot} / kPageCells == quarter_pages_.size()) {
    quarter_pages_.push_back(std::make_unique_for_overwrite<Cell[]>(kPageCells));
  }
  const Cell whole = cell;
  cell.link = Cell::kSplit | slot;
  Cell* quarters = Quarters(cell);
  for (uint32_t i = 0; i < 4; ++i) {
    quarters[i] = {ForQuarter(whole.write, i),
                   {ForQuarter(whole.others[0], i), ForQuarter(whole.others[1], i)},
                   0};
    if (whole.link == 0) continue;
    std::vector<Stamp>& more = More(quarters[i]);
    for (const Stamp& stamp : Spilled(whole)) more.push_back(ForQuarter(stamp, i));
  }
  if (whole.link != 0) spare_more_.push_back(whole.link - 1);
}

void Shadow::Collapse(Cell& cell) {
  if (cell.is_split()) {
    Cell* quarters = Quarters(cell);
    for (uint32_t i = 0; i < 4; ++i) {
      if (quarters[i].link != 0) Collapse(quarters[i]);
    }
    spare_quarters_.push_back(cell.link & ~Cell::kSplit);
  } else if (cell.link != 0) {
    spare_more_.push_back(cell.link - 1);
  }
  cell.others[0].cluster = cell.others[1].cluster = 0;
  cell.link = 0;
}

}  // namespace tenon::sim
