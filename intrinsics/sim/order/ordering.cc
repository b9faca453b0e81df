#include "intrinsics/sim/order/ordering.h"

#include <algorithm>

namespace tenon::sim {
namespace {

// What a release and an acquire pass on when a scope leaves one of their threads out.
constexpr LevelSet kNarrowLevels = kAllLevels & ~LevelBit(kVisible);

constexpr size_t Index(Scope scope) { return static_cast<size_t>(scope); }

LevelSet LevelsForPeers(Scope scope) {
  return scope >= Scope::kCluster ? kAllLevels : kNarrowLevels;
}

void JoinFences(View& view, const View& other) {
  if (other.fences == nullptr || other.fences == view.fences) return;
  if (view.fences == nullptr) {
    view.fences = other.fences;
  } else {
    view.Fences().Join(*other.fences);
  }
}

}  // namespace

void Queue::Wait(Lanes lanes, uint32_t pending) {
  // beyond[i] is the lanes that have i later groups than the one being looked at.
  std::vector<Lanes> beyond(std::min<size_t>(pending, groups_.size()) + 1);
  beyond[0] = lanes;
  Lanes retired = 0;
  for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
    const Lanes done = group->lanes & beyond.back();
    if ((done & ~retired) != 0) Retire({agent_, group->time, done & ~retired});
    retired |= done;
    for (size_t i = beyond.size() - 1; i != 0; --i) beyond[i] |= beyond[i - 1] & group->lanes;
    group->lanes &= ~done;
  }
  std::erase_if(groups_, [](const Epoch& group) { return group.lanes == 0; });
}

void Queue::Retire(const Epoch& epoch) {
  Epoch added = epoch;
  for (Epoch& earlier : retired_) {
    if (earlier.time == epoch.time) added.lanes |= earlier.lanes;
    if (earlier.time <= epoch.time) {
      earlier.lanes &= ~added.lanes;
    } else {
      added.lanes &= ~earlier.lanes;
    }
  }
  retired_.push_back(added);
  std::erase_if(retired_, [](const Epoch& part) { return part.lanes == 0; });
}

void FenceClocks::Join(const FenceClocks& other) {
  for (size_t scope = Index(Scope::kCta); scope < released.size(); ++scope) {
    released[scope].Join(other.released[scope]);
    observed[scope].Join(other.observed[scope]);
  }
}

FenceClocks& View::Fences() {
  if (fences == nullptr) {
    fences = std::make_shared<FenceClocks>();
  } else if (fences.use_count() > 1) {
    fences = std::make_shared<FenceClocks>(*fences);
  }
  return *fences;
}

void Channel::Clear() {
  for (Clock& clock : by_rank) clock.Clear();
  wide.Clear();
}

void Ordering::Reset(Agent agent, Lanes existing, uint32_t rank, uint32_t blocks, bool has_fences) {
  agent_ = agent;
  now_ = 1;
  absent_ = ~existing;
  rank_ = rank;
  blocks_ = blocks;
  has_fences_ = has_fences;
  views_.resize(1);
  views_[0].lanes = existing;
  views_[0].clock.Clear();
  views_[0].fences = nullptr;
  queues_.clear();
}

const View& Ordering::ViewOf(uint32_t lane) const {
  for (const View& view : views_) {
    if ((view.lanes & LaneBit(lane)) != 0) return view;
  }
  return views_[0];
}

const Queue* Ordering::FindQueue(Agent agent) const {
  for (const Queue& queue : queues_) {
    if (queue.agent() == agent) return &queue;
  }
  return nullptr;
}

Lanes Ordering::Missing(const View& view, Lanes lanes, const Epoch& epoch, Level level) const {
  const Lanes missing = view.clock.levels[level].Missing(epoch);
  if ((missing & lanes) == 0 || level > kVisible || !std::has_single_bit(lanes)) return missing;
  if (epoch.agent == agent_) return missing & ~lanes;
  if (const Queue* queue = FindQueue(epoch.agent)) {
    for (const Epoch& retired : queue->retired()) {
      if ((retired.lanes & lanes) != 0 && retired.time >= epoch.time) return missing & ~lanes;
    }
  }
  return missing;
}

void Ordering::Split(Lanes lanes) {
  for (size_t i = 0, count = views_.size(); i < count; ++i) {
    const Lanes inside = views_[i].lanes & lanes;
    if (inside == 0 || inside == views_[i].lanes) continue;
    View part = views_[i];
    part.lanes = inside;
    views_[i].lanes &= ~lanes;
    views_.push_back(std::move(part));
  }
}

void Ordering::AddOwnPast(Lanes lanes, Clock& clock, LevelSet levels) const {
  clock.Add({agent_, now_, lanes | absent_}, levels);
  for (const Queue& queue : queues_) {
    // A proxy fence follows what generic operations have retired.
    const bool generic = (queue.levels() & LevelBit(kVisible)) != 0;
    for (const Epoch& retired : queue.retired()) {
      if ((retired.lanes & lanes) == 0) continue;
      clock.Add({retired.agent, retired.time, (retired.lanes & lanes) | absent_},
                generic ? levels : levels & queue.levels());
    }
  }
}

void Ordering::Publish(Lanes lanes, Clock& clock, LevelSet levels) {
  for (const View& view : views_) {
    if ((view.lanes & lanes) != 0) clock.Join(view.clock, levels);
  }
  AddOwnPast(lanes, clock, levels & kUnfencedLevels);
  ++now_;
}

void Ordering::Learn(Lanes lanes, const Clock& clock, LevelSet levels) {
  Update(lanes, [&](View& view) { view.clock.Join(clock, levels); });
}

void Ordering::Learn(Lanes lanes, const Epoch& completion) {
  Update(lanes, [&](View& view) { view.clock.Add(completion, LevelBit(kReached)); });
}

void Ordering::Publish(Lanes lanes, View& barrier) {
  Publish(lanes, barrier.clock);
  for (const View& view : views_) {
    if ((view.lanes & lanes) != 0) JoinFences(barrier, view);
  }
}

// The barrier holds what these lanes knew, so their views become one.
void Ordering::Learn(Lanes lanes, const View& barrier) {
  View* merged = nullptr;
  for (View& view : views_) {
    view.lanes &= ~lanes;
    if (view.lanes == 0 && merged == nullptr) merged = &view;
  }
  if (merged == nullptr) merged = &views_.emplace_back();
  *merged = barrier;
  merged->lanes = lanes;
  if (views_.size() > 1) std::erase_if(views_, [](const View& view) { return view.lanes == 0; });
}

void Ordering::SyncLanes(Lanes lanes) {
  if (views_.size() == 1 && views_[0].lanes == lanes) {
    AddOwnPast(lanes, views_[0].clock, kUnfencedLevels);
    ++now_;
    return;
  }
  View barrier;
  Publish(lanes, barrier);
  Learn(lanes, barrier);
}

// On a GPU an acquire acts for its whole warp, and cooperative groups count on that.
void Ordering::MeetLanes(Lanes lanes) {
  if (views_.size() > 1 || views_[0].lanes != lanes) {
    View met;
    for (const View& view : views_) {
      if ((view.lanes & lanes) == 0) continue;
      met.clock.Join(view.clock);
      JoinFences(met, view);
    }
    Learn(lanes, met);
  }
  Update(lanes, [&](View& view) { AddOwnPast(lanes, view.clock, LevelBit(kReached)); });
  ++now_;
}

void Ordering::Release(Lanes lanes, Channel& channel, Scope scope, bool relaxed) {
  if (channel.by_rank.size() <= rank_) channel.by_rank.resize(rank_ + 1);
  Clock& own = channel.by_rank[rank_];
  Publish(lanes, own, relaxed ? LevelBit(kReached) : kAllLevels);
  if (blocks_ > 1) {
    Publish(lanes, channel.wide, relaxed ? LevelBit(kReached) : LevelsForPeers(scope));
  }
  if (!relaxed && (blocks_ == 1 || scope >= Scope::kCluster)) return;
  for (const View& view : views_) {
    if ((view.lanes & lanes) == 0 || view.fences == nullptr) continue;
    const auto& released = view.fences->released;
    own.Join(released[Index(Scope::kCta)]);
    if (blocks_ == 1) continue;
    channel.wide.Join(released[Index(Scope::kCta)], kNarrowLevels);
    channel.wide.Join(released[Index(Scope::kCluster)]);
  }
}

void Ordering::Acquire(Lanes lanes, const Channel& channel, Scope scope, bool relaxed) {
  const Clock* own = rank_ < channel.by_rank.size() ? &channel.by_rank[rank_] : nullptr;
  Update(lanes, [&](View& view) {
    if (own != nullptr) view.clock.Join(*own, relaxed ? LevelBit(kReached) : kAllLevels);
    if (blocks_ > 1) {
      view.clock.Join(channel.wide, relaxed ? LevelBit(kReached) : LevelsForPeers(scope));
    }
    if (!has_fences_) return;
    if (relaxed) {
      Clock& observed = view.Fences().observed[Index(Scope::kCta)];
      if (own != nullptr) observed.Join(*own);
      observed.Join(channel.wide, kNarrowLevels);
    }
    if (blocks_ > 1 && (relaxed || scope < Scope::kCluster)) {
      view.Fences().observed[Index(Scope::kCluster)].Join(channel.wide);
    }
  });
}

Clock Ordering::ReleaseToGrid(Lanes lanes, bool relaxed) {
  Clock clock;
  if (!relaxed) Publish(lanes, clock);
  for (const View& view : views_) {
    if ((view.lanes & lanes) == 0 || view.fences == nullptr) continue;
    clock.Join(view.fences->released[Index(Scope::kGpu)]);
  }
  return clock;
}

void Ordering::AcquireFromGrid(Lanes lanes, const ClusterLevels& published, bool relaxed) {
  if (published.empty() || (relaxed && !has_fences_)) return;
  Update(lanes, [&](View& view) {
    (relaxed ? view.Fences().observed[Index(Scope::kGpu)] : view.clock).others.Join(published);
  });
}

bool Ordering::HasFenced(Lanes lanes) const {
  return std::ranges::any_of(views_, [&](const View& view) {
    return (view.lanes & lanes) != 0 && view.fences != nullptr;
  });
}

// Lanes that fence together share what they release: on a GPU it is one instruction for the warp.
void Ordering::Fence(Lanes lanes, Scope scope, bool acquire, bool release) {
  Update(lanes, [&](View& view) {
    for (size_t s = Index(Scope::kCta); acquire && view.fences && s <= Index(scope); ++s) {
      view.clock.Join(view.fences->observed[s]);
    }
    for (size_t s = Index(Scope::kCta); release && s <= Index(scope); ++s) {
      Clock& released = view.Fences().released[s];
      released.Join(view.clock);
      AddOwnPast(view.lanes, released, kUnfencedLevels);
    }
  });
  ++now_;
}

void Ordering::ProxyFence(Lanes lanes, Level level) {
  Update(lanes, [&](View& view) {
    view.clock.levels[level].Join(view.clock.levels[kOrdered]);
    AddOwnPast(view.lanes, view.clock, LevelBit(level));
    if (level == kFencedGlobal) view.clock.fenced_others = view.clock.others;
  });
  ++now_;
}

}  // namespace tenon::sim
