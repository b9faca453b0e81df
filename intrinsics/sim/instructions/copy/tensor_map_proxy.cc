#include "intrinsics/sim/instructions/copy/tensor_map_proxy.h"

#include <algorithm>
#include <cinttypes>
#include <map>

#include "intrinsics/sim/instructions/memory/qualifiers.h"
#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kAlignment = 64;

// The latest writes of a map's words, without repeats. Empty if the host wrote it.
using Writes = std::vector<Stamp>;

bool SameWrite(const Stamp& a, const Stamp& b) {
  return a.cluster == b.cluster && a.site == b.site && a.epoch() == b.epoch();
}

Writes WritesOf(const Span& place) {
  Writes writes;
  for (uint32_t at = 0; at < TensorMap::kBytes; at += 4) {
    const Stamp& write = place.region->shadow.LastWrite(place.offset() + at);
    if (!write.empty() && (writes.empty() || !SameWrite(writes.back(), write))) {
      writes.push_back(write);
    }
  }
  return writes;
}

// What each cluster's release fences have followed, by their scope.
struct Releases : State {
  std::map<uint32_t, std::array<Clock, 4>> by_cluster;
};

// A block's acquire fences that followed a map's latest writes and their release.
struct Acquires : State {
  struct Map {
    Writes writes;
    std::vector<Epoch> fences;
  };
  std::map<const std::byte*, Map> by_place;
};

// A cluster's latest copies with each map.
struct Holds : State {
  struct Hold {
    Origin origin;
    Epoch done, group_read;
  };
  std::map<const std::byte*, std::vector<Hold>> by_place;
};

Scope ScopeBetween(const Warp& warp, const Stamp& write) {
  if (write.cluster != warp.cluster->serial) return Scope::kGpu;
  return write.warp / warp.block->warps.size() == warp.block->rank ? Scope::kCta : Scope::kCluster;
}

bool KnownFromAfar(const Clock& clock, const Stamp& write) {
  const Levels* levels = clock.others.Find(write.cluster);
  return levels != nullptr && (*levels)[kVisible].Missing(write.epoch()) == 0;
}

// An earlier launch's end releases its writes, and Access sees that they are waited for.
bool InEarlierLaunch(const Warp& warp, const Stamp& write) {
  return write.cluster < warp.launch->grid.first_serial;
}

bool IsReleased(Warp& warp, const Stamp& write) {
  const auto needed = static_cast<uint32_t>(ScopeBetween(warp, write));
  if (InEarlierLaunch(warp, write) || write.tag >= needed) return true;
  const auto& by_cluster = warp.launch->states.Get<Releases>().by_cluster;
  if (const auto own = by_cluster.find(write.cluster); own != by_cluster.end()) {
    for (uint32_t scope = needed; scope < own->second.size(); ++scope) {
      if (own->second[scope].levels[kReached].Missing(write.epoch()) == 0) return true;
    }
  }
  return std::ranges::any_of(by_cluster, [&](const auto& cluster) {
    return KnownFromAfar(cluster.second[static_cast<size_t>(Scope::kGpu)], write);
  });
}

bool Follows(Thread thread, const Stamp& write) {
  const Warp& warp = thread.warp;
  if (write.cluster == warp.cluster->serial) {
    return warp.order.Knows(thread.lane, write.epoch(), kReached);
  }
  const Clock& clock = warp.order.ViewOf(thread.lane).clock;
  return (InEarlierLaunch(warp, write) && clock.after_grid_wait) || KnownFromAfar(clock, write);
}

bool KnowsAnyLane(Thread thread, const Epoch& epoch) {
  const Ordering& order = thread.warp.order;
  return order.Missing(order.ViewOf(thread.lane), LaneBit(thread.lane), epoch, kReached) !=
         epoch.lanes;
}

void CheckFences(const Issuers& issuers, const Span& place) {
  const Writes writes = WritesOf(place);
  if (writes.empty()) return;
  Warp& warp = issuers.warp;
  const Acquires::Map& acquired = warp.block->states.Get<Acquires>().by_place[place.data];
  const bool current = std::ranges::equal(writes, acquired.writes, SameWrite);
  for (const uint32_t lane : EachLane(issuers.lanes)) {
    const Thread thread = {warp, lane};
    if (current && std::ranges::any_of(acquired.fences, [&](const Epoch& fence) {
          return KnowsAnyLane(thread, fence);
        })) {
      continue;
    }
    const auto unreleased =
        std::ranges::find_if(writes, [&](const Stamp& write) { return !IsReleased(warp, write); });
    const bool released = unreleased == writes.end();
    Report(thread, Fault::kProxyFence,
           Format("a kernel wrote the tensor map at %s, and %s",
                  DescribeAddress(*place.region, place.offset()).c_str(),
                  released ? "this block has not acquired it since"
                           : "did not release it to this block"))
        .Also("written", (released ? writes.front() : *unreleased).origin())
        .Remedy(released ? "after the map's release, run fence.proxy.tensormap::generic.acquire "
                           "on it, with a scope that holds its writer, in this thread or before a "
                           "barrier"
                         : "after the write, run fence.proxy.tensormap::generic.release with a "
                           "scope that holds this block, and then acquire the map here")
        .Fail();
  }
}

void Release(Warp& warp, const Instruction& instruction, Lanes lanes) {
  auto& clocks = warp.launch->states.Get<Releases>().by_cluster[warp.cluster->serial];
  warp.order.Publish(lanes, clocks[static_cast<size_t>(instruction.Detail<Scope>())]);
}

void Acquire(const Issuers& issuers, const Instruction& instruction) {
  Warp& warp = issuers.warp;
  // It reads nothing, and CUTLASS's grouped GEMMs give it a null pointer in most warps.
  const Span place = TryLocate(issuers.thread(), Space::kGlobal, issuers.Address(instruction[0]),
                               TensorMap::kBytes, Use::kRead);
  if (place.region == nullptr) return;
  Writes writes = WritesOf(place);
  Lanes lanes = writes.empty() ? 0 : issuers.lanes;
  for (const Stamp& write : writes) {
    if (instruction.Detail<Scope>() < ScopeBetween(warp, write) || !IsReleased(warp, write)) return;
    for (const uint32_t lane : EachLane(lanes)) {
      if (!Follows({warp, lane}, write)) lanes &= ~LaneBit(lane);
    }
  }
  if (lanes == 0) return;
  Acquires::Map& acquired = warp.block->states.Get<Acquires>().by_place[place.data];
  if (!std::ranges::equal(writes, acquired.writes, SameWrite)) acquired = {std::move(writes), {}};
  // A lane's first fence is the one that most threads can follow.
  for (const Epoch& fence : acquired.fences) {
    if (fence.agent == warp.order.Now(lanes).agent) lanes &= ~fence.lanes;
  }
  if (lanes != 0) acquired.fences.push_back(warp.order.Now(lanes));
}

void DecodeFence(Decoder& decoder) {
  decoder.NeedsSm(90);
  const Scope scope = TakeTensorMapScope(decoder);
  if (decoder.Take("release")) {
    decoder.Run(Release, scope);
    return;
  }
  if (!decoder.Take("acquire")) decoder.Malformed("it needs .release or .acquire");
  decoder.Address(decoder[0], Space::kGeneric);
  if (decoder.Integer(decoder[1]) != TensorMap::kBytes) decoder.Malformed("its size must be 128");
  decoder.Run(ForEachCopy<Acquire>, scope);
}

const Opcodes opcodes = {{"fence.proxy.tensormap::generic", DecodeFence}};

}  // namespace

Span LocateTensorMap(Thread thread, uint64_t address) {
  const Space space = SpaceOf(address);
  if (space == Space::kLocal || space == Space::kCluster) {
    Report(thread, Fault::kUndefined,
           Format("its tensor map is in %s memory, which TMA cannot read",
                  space == Space::kLocal ? "local" : "shared"))
        .Remedy(space == Space::kLocal
                    ? "pass the address of the kernel's parameter itself (__grid_constant__), "
                      "and make no copy of the map"
                    : "publish the map to global memory with tensormap.cp_fenceproxy")
        .Fail();
  }
  return Locate(thread, Space::kGeneric, address, TensorMap::kBytes, kAlignment, Use::kRead);
}

TensorMap FetchTensorMap(const Issuers& issuers, const Span& place) {
  if (place.region != nullptr) {
    Access(issuers.warp, issuers.lanes).Read(place);
    CheckFences(issuers, place);
  }
  TensorMap map;
  std::memcpy(&map, place.data, sizeof map);
  map.Validate(issuers.thread());
  return map;
}

void HoldTensorMap(const Issuers& issuers, const Span& place, const Epoch& done) {
  if (place.region == nullptr) return;
  const Holds::Hold hold = {issuers.warp.origin(FirstLane(issuers.lanes)), done, BulkRead(issuers)};
  auto& holds = issuers.warp.cluster->states.Get<Holds>().by_place[place.data];
  std::erase_if(holds, [&](const Holds::Hold& earlier) {
    return earlier.done.agent == done.agent && earlier.done.lanes == done.lanes;
  });
  holds.push_back(hold);
}

void CheckTensorMapIsFree(Thread thread, const Span& place) {
  Warp& warp = thread.warp;
  const auto holds = warp.cluster->states.Get<Holds>().by_place.extract(place.data);
  if (holds.empty()) return;
  for (const auto& [origin, done, group_read] : holds.mapped()) {
    if (warp.order.Knows(thread.lane, done, kReached) ||
        warp.order.Knows(thread.lane, group_read, kReached) ||
        !FirstWarning(warp, Fault::kBufferInUse)) {
      continue;
    }
    Report(thread, Fault::kBufferInUse, "it changes a tensor map that a copy may not have read yet")
        .Also("the copy starts", origin)
        .Remedy(
            "wait for the copy, or run cp.async.bulk.commit_group and "
            "cp.async.bulk.wait_group.read in the thread that started it")
        .Warn();
  }
}

Scope TakeTensorMapScope(Decoder& decoder) {
  const Scope scope = TakeScope(decoder, Scope::kNone);
  if (scope == Scope::kNone) decoder.Malformed("it needs a scope");
  return scope;
}

}  // namespace tenon::sim
