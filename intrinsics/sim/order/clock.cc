#include "intrinsics/sim/order/clock.h"

#include <algorithm>

namespace tenon::sim {
namespace {

bool Precedes(const Epoch& a, const Epoch& b) {
  return a.agent != b.agent ? a.agent < b.agent : a.time > b.time;
}

constexpr uint32_t kBranchBits = 3;
constexpr uint32_t kBranches = 1 << kBranchBits;
using Tree = std::shared_ptr<const void>;
using Node = std::array<Tree, kBranches>;

const Node& AsNode(const Tree& tree) { return *static_cast<const Node*>(tree.get()); }

// Gives one of its arguments wherever it can, so that later joins find the same pointers.
Tree JoinTrees(const Tree& a, const Tree& b, uint32_t height) {
  if (a == b || b == nullptr) return a;
  if (a == nullptr) return b;
  const auto keep = [&]<class T>(T& joined) -> Tree {
    if (joined == *static_cast<const T*>(b.get())) return b;
    if (joined == *static_cast<const T*>(a.get())) return a;
    return std::make_shared<const T>(std::move(joined));
  };
  if (height == 0) {
    Levels joined = *static_cast<const Levels*>(a.get());
    const Levels& other = *static_cast<const Levels*>(b.get());
    for (size_t level = 0; level < kLevels; ++level) joined[level].Join(other[level]);
    return keep(joined);
  }
  Node joined;
  for (uint32_t i = 0; i < kBranches; ++i) {
    joined[i] = JoinTrees(AsNode(a)[i], AsNode(b)[i], height - 1);
  }
  return keep(joined);
}

Tree Parent(Tree child, uint32_t branch) {
  Node node;
  node[branch] = std::move(child);
  return std::make_shared<const Node>(std::move(node));
}

}  // namespace

Lanes Times::MissingFromParts(const Epoch& epoch) const {
  Lanes missing = epoch.lanes;
  auto part = std::ranges::lower_bound(parts_, epoch.agent, {}, &Epoch::agent);
  for (; part != parts_.end() && part->agent == epoch.agent && part->time >= epoch.time; ++part) {
    missing &= ~part->lanes;
  }
  return missing;
}

// Drops what other entries imply, and moves an agent whose lanes are all known into `whole_`.
void Times::Settle(std::vector<Epoch>& parts) {
  size_t kept = 0;
  Lanes covered = 0;
  int agent = -1;
  for (Epoch part : parts) {
    if (part.agent != agent) covered = 0;
    agent = part.agent;
    part.lanes &= ~covered;
    if (part.lanes == 0 || part.time <= whole_[agent]) continue;
    covered |= part.lanes;
    const bool same_time =
        kept != 0 && parts[kept - 1].agent == agent && parts[kept - 1].time == part.time;
    if (covered == kAllLanes) {
      whole_[agent] = part.time;
      kept -= same_time;
    } else if (same_time) {
      parts[kept - 1].lanes |= part.lanes;
    } else {
      parts[kept++] = part;
    }
  }
  parts.resize(kept);
}

void Times::Add(const Epoch& epoch) {
  if (epoch.agent >= whole_.size()) whole_.resize(epoch.agent + 1);
  if (epoch.time <= whole_[epoch.agent]) return;
  if (epoch.lanes == kAllLanes) {
    whole_[epoch.agent] = epoch.time;
    if (parts_.empty()) return;
  } else {
    parts_.insert(std::ranges::lower_bound(parts_, epoch, Precedes), epoch);
  }
  Settle(parts_);
}

void Times::Join(const Times& other) {
  const size_t count = other.whole_.size();
  if (count == 0) return;
  if (whole_.size() < count) whole_.resize(count);
  uint32_t* __restrict mine = whole_.data();
  const uint32_t* __restrict theirs = other.whole_.data();
  for (size_t i = 0; i < count; ++i) mine[i] = std::max(mine[i], theirs[i]);
  if (!other.parts_.empty()) {
    // Merged from the back, which needs no second buffer.
    size_t a = parts_.size(), b = other.parts_.size();
    parts_.resize(a + b);
    for (size_t out = a + b; b != 0;) {
      const bool take_mine = a != 0 && Precedes(other.parts_[b - 1], parts_[a - 1]);
      parts_[--out] = take_mine ? parts_[--a] : other.parts_[--b];
    }
  }
  if (!parts_.empty()) Settle(parts_);
}

void Times::Clear() {
  whole_.clear();
  parts_.clear();
}

const Levels* ClusterLevels::Find(uint32_t cluster) const {
  if (uint64_t{cluster} >> (kBranchBits * height_) != 0) return nullptr;
  const Tree* tree = &root_;
  for (uint32_t height = height_; height != 0 && *tree != nullptr; --height) {
    tree = &AsNode(*tree)[cluster >> (kBranchBits * (height - 1)) & (kBranches - 1)];
  }
  return static_cast<const Levels*>(tree->get());
}

void ClusterLevels::Add(uint32_t cluster, std::shared_ptr<const Levels> levels) {
  ClusterLevels one;
  one.root_ = std::move(levels);
  for (; cluster != 0; cluster >>= kBranchBits, ++one.height_) {
    one.root_ = Parent(std::move(one.root_), cluster % kBranches);
  }
  Join(one);
}

void ClusterLevels::Grow(uint32_t height) {
  for (; height_ < height; ++height_) {
    if (root_ != nullptr) root_ = Parent(std::move(root_), 0);
  }
}

void ClusterLevels::Join(const ClusterLevels& other) {
  if (other.root_ == nullptr || other.root_ == root_) return;
  ClusterLevels level = other;
  level.Grow(height_);
  Grow(level.height_);
  root_ = JoinTrees(root_, level.root_, height_);
}

void Clock::Add(const Epoch& epoch, LevelSet which) {
  for (size_t level = 0; level < kLevels; ++level) {
    if ((which >> level & 1) != 0) levels[level].Add(epoch);
  }
}

void Clock::Join(const Clock& other, LevelSet which) {
  for (size_t level = 0; level < kLevels; ++level) {
    if ((which >> level & 1) != 0) levels[level].Join(other.levels[level]);
  }
  after_grid_wait |= other.after_grid_wait;
  if ((which & LevelBit(kVisible)) == 0 || other.others.empty()) return;
  others.Join(other.others);
  fenced_others.Join(other.fenced_others);
}

void Clock::Clear() {
  for (Times& times : levels) times.Clear();
  others = fenced_others = {};
  after_grid_wait = false;
}

}  // namespace tenon::sim
