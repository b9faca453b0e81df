#include "intrinsics/sim/order/flags.h"

#include <unordered_map>
#include <utility>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

struct Flag {
  uint64_t sequence = 0;  // changes when a write ends the release sequence
  ClusterLevels published;
};

struct Flags : State {
  std::unordered_map<const std::byte*, Flag> by_address;
  uint64_t sequences = 0;
  std::shared_ptr<const Levels> latest;  // most clusters publish the same as the one before
};

struct ClusterFlags : State {
  struct Entry {
    uint64_t sequence = 0;
    Channel channel;
  };
  std::unordered_map<const std::byte*, Entry> by_address;
};

bool IsEmpty(const Levels& levels) { return levels[kReached] == Times(); }

void NoteMissedOrder(Warp& warp, Lanes lanes, const Stamp& write, const Flag* flag,
                     Semantics semantics) {
  const bool near = write.cluster == warp.cluster->serial;
  if (near && write.warp == warp.index_in_cluster) return;
  if (flag == nullptr || (!near && flag->published.empty() && warp.launch->program.acquires)) {
    warp.block->missed_order = {MissedOrder::kNoRelease, write.origin()};
  } else if (!semantics.acquires || (!near && semantics.scope != Scope::kGpu)) {
    warp.block->missed_order = {MissedOrder::kNoAcquire, warp.origin(FirstLane(lanes))};
  }
}

}  // namespace

void ObserveFlag(Warp& warp, Lanes lanes, const Span& flag, Semantics semantics) {
  const Stamp& write = flag.region->shadow.LastWrite(flag.offset());
  if (write.empty() || write.scope == Scope::kNone) return;
  auto& flags = warp.launch->setting.overlap_states.Get<Flags>().by_address;
  const auto found = flags.find(flag.data);
  NoteMissedOrder(warp, lanes, write, found == flags.end() ? nullptr : &found->second, semantics);
  if (found == flags.end()) return;
  const auto& local = warp.cluster->states.Get<ClusterFlags>().by_address;
  const auto entry = local.find(flag.data);
  if (entry != local.end() && entry->second.sequence == found->second.sequence) {
    warp.order.Acquire(lanes, entry->second.channel, semantics.scope, !semantics.acquires);
  }
  warp.order.AcquireFromGrid(lanes, found->second.published,
                             !semantics.acquires || semantics.scope != Scope::kGpu);
}

void PublishFlag(Warp& warp, Lanes lanes, const Span& flag, Semantics semantics,
                 const Stamp& replaced, bool is_update) {
  Flags& flags = warp.launch->setting.overlap_states.Get<Flags>();
  const bool same_writer =
      replaced.cluster == warp.cluster->serial && replaced.warp == warp.index_in_cluster;
  const bool continues =
      !replaced.empty() && replaced.scope != Scope::kNone && (is_update || same_writer);
  if (!continues && !flags.by_address.empty()) flags.by_address.erase(flag.data);
  if (!semantics.releases && !warp.order.HasFenced(lanes)) return;

  Flag& shared = flags.by_address[flag.data];
  if (shared.sequence == 0) shared.sequence = ++flags.sequences;
  if (!warp.launch->program.acquires) return;
  ClusterFlags::Entry& entry = warp.cluster->states.Get<ClusterFlags>().by_address[flag.data];
  if (std::exchange(entry.sequence, shared.sequence) != shared.sequence) entry.channel.Clear();
  warp.order.Release(lanes, entry.channel, semantics.scope, !semantics.releases);
  if (flag.region->kind != Region::Kind::kGlobal) return;
  Clock clock =
      warp.order.ReleaseToGrid(lanes, !semantics.releases || semantics.scope != Scope::kGpu);
  if (IsEmpty(clock.levels)) return;
  if (flags.latest == nullptr || *flags.latest != clock.levels) {
    flags.latest = std::make_shared<const Levels>(std::move(clock.levels));
  }
  shared.published.Join(clock.others);
  shared.published.Add(warp.cluster->serial, flags.latest);
}

}  // namespace tenon::sim
