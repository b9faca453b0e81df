#include "intrinsics/sim/order/clock.h"

#include <algorithm>

namespace tenon::sim {
namespace {

using LaneTimes [[gnu::aligned(4)]] = uint32_t __attribute__((ext_vector_type(kWarpSize)));
using LaneFlags = bool __attribute__((ext_vector_type(kWarpSize)));

using Stored = std::array<uint32_t, kWarpSize>;

const LaneTimes* AsVector(const Stored& times) {
  return reinterpret_cast<const LaneTimes*>(&times);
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
  const auto part = std::ranges::lower_bound(parts_, epoch.agent, {}, &Part::agent);
  if (part == parts_.end() || part->agent != epoch.agent) return epoch.lanes;
  const LaneTimes times = *AsVector(*part->times);
  return epoch.lanes &
         __builtin_bit_cast(Lanes, __builtin_convertvector(times < epoch.time, LaneFlags));
}

void Times::Add(const Epoch& epoch) {
  if (epoch.agent >= whole_.size()) whole_.resize(epoch.agent + 1);
  if (Missing(epoch) == 0) return;
  uint32_t& whole = whole_[epoch.agent];
  auto part = std::ranges::lower_bound(parts_, epoch.agent, {}, &Part::agent);
  const bool found = part != parts_.end() && part->agent == epoch.agent;
  const LaneTimes added =
      __builtin_bit_cast(LaneFlags, epoch.lanes) ? LaneTimes(epoch.time) : LaneTimes(0);
  const LaneTimes times = __builtin_elementwise_max(added, found ? *AsVector(*part->times) : added);
  whole = std::max(whole, __builtin_reduce_min(times));
  const uint32_t latest = __builtin_reduce_max(times);
  if (latest <= whole) {
    if (found) parts_.erase(part);
    return;
  }
  if (!found) part = parts_.emplace(part);
  *part = {epoch.agent, latest, std::make_shared<const Stored>(__builtin_bit_cast(Stored, times))};
}

void Times::Merge(Part& part, const Part& other) {
  const LaneTimes mine = *AsVector(*part.times), theirs = *AsVector(*other.times);
  const bool ahead = __builtin_reduce_or(mine > theirs) != 0;
  const bool behind = __builtin_reduce_or(mine < theirs) != 0;
  if (ahead && behind) {
    const LaneTimes times = __builtin_elementwise_max(mine, theirs);
    part.times = std::make_shared<const Stored>(__builtin_bit_cast(Stored, times));
    part.latest = std::max(part.latest, other.latest);
    whole_[part.agent] = std::max(whole_[part.agent], __builtin_reduce_min(times));
  } else if (behind || (!ahead && other.times < part.times)) {
    part = other;
  }
}

void Times::Join(const Times& other) {
  const size_t count = other.whole_.size();
  if (count == 0 || &other == this) return;
  if (whole_.size() < count) whole_.resize(count);
  uint32_t* mine = whole_.data();
  const uint32_t* theirs = other.whole_.data();
  for (size_t i = 0; i < count; ++i) mine[i] = std::max(mine[i], theirs[i]);

  const auto is_spent = [&](const Part& part) { return part.latest <= whole_[part.agent]; };
  auto part = parts_.begin();
  for (const Part& next : other.parts_) {
    while (part != parts_.end() && part->agent < next.agent) ++part;
    if (part != parts_.end() && part->agent == next.agent) {
      if (part->times != next.times) Merge(*part, next);
      ++part;
    } else if (!is_spent(next)) {
      part = parts_.insert(part, next) + 1;
    }
  }
  std::erase_if(parts_, is_spent);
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
