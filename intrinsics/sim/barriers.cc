#include "intrinsics/sim/barriers.h"

#include <algorithm>

#include "intrinsics/sim/core/collective.h"
#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kBarriers = 16;
// A state token is the phase, below the pending count of a no_complete arrival.
constexpr uint32_t kPendingShift = 40;

// The hardware counts whole warps, however many of their lanes exist.
struct BlockBarrier {
  uint32_t Expected(const Block& block) const {
    if (threads != 0) return threads;
    return kWarpSize * std::ranges::count_if(block.warps, [](const Warp& w) { return w.live; });
  }

  void OpenIfFull(const Block& block) {
    if (arrived == 0 || arrived < Expected(block)) return;
    for (BarrierVotes* result : results) *result = votes;
    results.clear();
    votes = {};
    arrived = 0;
    waiters.WakeAll();
  }

  uint32_t threads = 0;  // as the first arrival named it
  uint32_t arrived = 0;
  BarrierVotes votes = {};
  std::vector<BarrierVotes*> results;  // of the threads that wait
  WaitList waiters;
};

struct BlockBarriers : State {
  void ThreadExited(Thread& thread) override {
    if (thread.warp->live != 0) return;
    for (BlockBarrier& barrier : by_id) barrier.OpenIfFull(*thread.block);
  }

  BlockBarrier by_id[kBarriers];
};

struct Arrival {
  uint32_t id;
  uint32_t threads;
  bool waits;
  bool predicate;
  BarrierVotes result = {};
};

BarrierVotes ArriveAtBarrier(Arrival mine) {
  if (mine.id >= kBarriers) Fail(Fault::kUndefined, "barrier %u is not 0 to 15", mine.id);
  if (mine.threads % kWarpSize != 0) {
    Fail(Fault::kUndefined, "the thread count is %u, which is no multiple of 32", mine.threads);
  }
  Block& block = ThisBlock();
  BlockBarrier& barrier = block.states.Get<BlockBarriers>().by_id[mine.id];
  WarpCollective(kAllLanes, mine, [&](Arrival* const* lanes) {
    const uint32_t whole_block = block.warps.size() * kWarpSize;
    const auto named = [&](uint32_t threads) { return threads == 0 ? whole_block : threads; };
    if (barrier.arrived == 0) barrier.threads = mine.threads;
    if (named(barrier.threads) != named(mine.threads)) {
      Fail(Fault::kUndefined, "it names %u threads for barrier %u, and another warp named %u",
           named(mine.threads), mine.id, named(barrier.threads));
    }
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      Arrival* arrival = lanes[lane];
      if (arrival == nullptr) continue;
      if (arrival->id != mine.id) {
        Fail(Fault::kUndefined, "one warp names barriers %u and %u", mine.id, arrival->id);
      }
      if (!arrival->waits) continue;
      ++barrier.votes.threads;
      barrier.votes.ayes += arrival->predicate;
      barrier.results.push_back(&arrival->result);
    }
    barrier.arrived += kWarpSize;
    barrier.OpenIfFull(block);
  });
  while (mine.waits && mine.result.threads == 0) {
    barrier.waiters.Wait([&mine, &block] {
      const BlockBarrier& stuck = block.states.Get<BlockBarriers>().by_id[mine.id];
      return Format("barrier %u, which has %u of %u threads", mine.id, stuck.arrived,
                    stuck.Expected(block));
    });
  }
  NoteSynchronisation();
  return mine.result;
}

// The phase that a thread has arrived in and not yet waited for.
struct ClusterArrival : State {
  std::optional<uint64_t> phase;
};

// A thread that has exited no longer counts.
struct ClusterBarrier : State {
  void ThreadExited(Thread& thread) override {
    if (thread.states.Get<ClusterArrival>().phase == phase) --arrived;
    OpenIfFull(*thread.block->cluster);
  }

  void OpenIfFull(const Cluster& cluster) {
    if (arrived == 0 || arrived < cluster.live_threads) return;
    arrived = 0;
    ++phase;
    waiters.WakeAll();
  }

  uint32_t arrived = 0;
  uint64_t phase = 0;
  WaitList waiters;
};

template <class Address>
uint64_t ExpectAndArrive(Address address, uint32_t count, uint32_t bytes, bool drop) {
  Yield();
  Mbarrier& mbarrier = MbarrierAt(address);
  if (bytes != 0) mbarrier.ExpectBytes(bytes);
  return drop ? mbarrier.ArriveAndDrop(count) : mbarrier.Arrive(count);
}

}  // namespace

BarrierVotes BarReduce(uint32_t id, uint32_t threads, bool predicate) {
  return ArriveAtBarrier({.id = id, .threads = threads, .waits = true, .predicate = predicate});
}

void SyncThreads() { BarReduce(0, 0, false); }
void BarSync(uint32_t id, uint32_t threads) { BarReduce(id, threads, false); }

void BarArrive(uint32_t id, uint32_t threads) {
  if (threads == 0) Fail(Fault::kUndefined, "the thread count is 0");
  ArriveAtBarrier({.id = id, .threads = threads, .waits = false});
}

void ClusterArrive(bool /*release*/, bool aligned) {
  if (aligned) Converge();
  ClusterBarrier& barrier = ThisCluster().states.Get<ClusterBarrier>();
  std::optional<uint64_t>& phase = ThisThread().states.Get<ClusterArrival>().phase;
  if (phase) Fail(Fault::kUndefined, "it arrives at the cluster barrier twice with no wait");
  phase = barrier.phase;
  ++barrier.arrived;
  barrier.OpenIfFull(ThisCluster());
}

void ClusterWait(bool aligned) {
  if (aligned) Converge();
  const Cluster& cluster = ThisCluster();
  ClusterBarrier& barrier = ThisCluster().states.Get<ClusterBarrier>();
  std::optional<uint64_t>& phase = ThisThread().states.Get<ClusterArrival>().phase;
  if (!phase) Fail(Fault::kUndefined, "it waits at the cluster barrier without having arrived");
  while (barrier.phase == *phase) {
    barrier.waiters.Wait([&barrier, &cluster] {
      return Format("the cluster barrier, which has %u of %u threads", barrier.arrived,
                    cluster.live_threads);
    });
  }
  phase.reset();
  NoteSynchronisation();
}

void MbarrierInit(tenon_shared_t mbarrier, uint32_t arrivals) {
  Yield();
  InitMbarrier(mbarrier, arrivals);
}

void MbarrierInval(tenon_shared_t mbarrier) { MbarrierAt(mbarrier).Invalidate(); }

uint64_t MbarrierArrive(tenon_shared_t mbarrier, uint32_t count, uint32_t bytes, bool drop) {
  return ExpectAndArrive(mbarrier, count, bytes, drop);
}

uint64_t MbarrierArrive(tenon_peer_t mbarrier, uint32_t count, uint32_t bytes, bool drop) {
  return ExpectAndArrive(mbarrier, count, bytes, drop);
}

uint64_t MbarrierArriveNoComplete(tenon_shared_t mbarrier, uint32_t count, bool drop) {
  const uint64_t phase = MbarrierArrive(mbarrier, count, 0, drop);
  const Mbarrier& after = MbarrierAt(mbarrier);
  if (after.phase() != phase) Fail(Fault::kUndefined, "its %u arrivals complete the phase", count);
  return uint64_t{after.pending() + count} << kPendingShift | phase;
}

uint32_t MbarrierPendingCount(uint64_t state) {
  const uint32_t pending = state >> kPendingShift;
  if (pending == 0) Fail(Fault::kUndefined, "the state is not from a no_complete arrival");
  return pending;
}

void MbarrierExpectTx(tenon_shared_t mbarrier, uint32_t bytes) {
  MbarrierAt(mbarrier).ExpectBytes(bytes);
}

void MbarrierCompleteTx(tenon_shared_t mbarrier, uint32_t bytes) {
  MbarrierAt(mbarrier).CompleteBytes(bytes);
}

bool MbarrierTestParity(tenon_shared_t mbarrier, uint32_t parity) {
  return MbarrierAt(mbarrier).TryWait(parity);
}

void MbarrierWaitParity(tenon_shared_t mbarrier, uint32_t parity) {
  MbarrierAt(mbarrier).Wait(parity);
}

}  // namespace tenon::sim
