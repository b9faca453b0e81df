// The happens-before state of one warp. See docs/simulator.md for the model.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "intrinsics/sim/order/clock.h"

namespace tenon::sim {

// kNone is a weak access. The system's scope is the GPU's here.
enum class Scope : uint8_t { kNone, kCta, kCluster, kGpu };

// Asynchronous operations that each lane commits in groups, and waits for by itself.
class Queue {
 public:
  Queue(Agent agent, LevelSet levels) : agent_(agent), levels_(levels) {}

  // The completion of an operation that `lanes` start now.
  Epoch Start(Lanes lanes) { return {agent_, now_, lanes}; }
  // The completion of all that `lanes` have started, committed or not.
  Epoch Everything(Lanes lanes) { return {agent_, now_++, lanes}; }
  void Commit(Lanes lanes) { groups_.push_back(Everything(lanes)); }
  // Retires all but each lane's `pending` latest groups.
  void Wait(Lanes lanes, uint32_t pending);
  // The lanes themselves now know of it, and their releases pass that on.
  void Retire(const Epoch& epoch);

  Agent agent() const { return agent_; }
  LevelSet levels() const { return levels_; }
  const std::vector<Epoch>& retired() const { return retired_; }

 private:
  Agent agent_;
  LevelSet levels_;  // at which a retired operation is known
  uint32_t now_ = 1;
  std::deque<Epoch> groups_;
  std::vector<Epoch> retired_;  // lanes disjoint
};

// The halves of "fence, then relaxed write" and "relaxed read, then fence", by scope.
struct FenceClocks {
  void Join(const FenceClocks& other);

  std::array<Clock, 4> released, observed;
};

// What the lanes in `lanes` know, apart from their own past.
struct View {
  FenceClocks& Fences();

  Lanes lanes = kAllLanes;
  Clock clock;
  std::shared_ptr<FenceClocks> fences;  // usually absent; copied before it is changed
};

// What the releases on one mbarrier phase, barrier or flag have published to their own cluster.
struct Channel {
  void Clear();

  std::vector<Clock> by_rank;  // for acquirers in the releaser's block
  Clock wide;                  // for the other blocks
};

class Ordering {
 public:
  void Reset(Agent agent, Lanes existing, uint32_t rank, uint32_t blocks, bool has_fences);

  // Of an access that `lanes` make now.
  Epoch Now(Lanes lanes) const { return {agent_, now_, lanes}; }
  const std::vector<View>& views() const { return views_; }
  const View& ViewOf(uint32_t lane) const;
  // Those lanes of `epoch` that some lane of `lanes`, all of `view`, does not know at `level`.
  Lanes Missing(const View& view, Lanes lanes, const Epoch& epoch, Level level) const;
  bool Knows(uint32_t lane, const Epoch& epoch, Level level) const {
    return Missing(ViewOf(lane), LaneBit(lane), epoch, level) == 0;
  }

  // Adds the past of `lanes` to `clock`. Their later accesses are not part of it.
  void Publish(Lanes lanes, Clock& clock, LevelSet levels = kAllLevels);
  void Learn(Lanes lanes, const Clock& clock, LevelSet levels = kAllLevels);
  // `lanes` have seen asynchronous operations complete.
  void Learn(Lanes lanes, const Epoch& completion);

  // A barrier passes on all that its threads know, their fences included.
  void Publish(Lanes lanes, View& barrier);
  void Learn(Lanes lanes, const View& barrier);
  void SyncLanes(Lanes lanes);
  // A shuffle or a vote, which orders no memory.
  void MeetLanes(Lanes lanes);

  // A strong write and a strong read, with release and acquire semantics or relaxed.
  void Release(Lanes lanes, Channel& channel, Scope scope, bool relaxed);
  void Acquire(Lanes lanes, const Channel& channel, Scope scope, bool relaxed);
  void Fence(Lanes lanes, Scope scope, bool acquire, bool release);
  // `level` is kFencedShared or kFencedGlobal.
  void ProxyFence(Lanes lanes, Level level);

  // A release or a relaxed write, as other clusters see it.
  Clock ReleaseToGrid(Lanes lanes, bool relaxed);
  void AcquireFromGrid(Lanes lanes, const ClusterLevels& published, bool relaxed);
  bool HasFenced(Lanes lanes) const;

  const Queue* FindQueue(Agent agent) const;
  Queue& AddQueue(Agent agent, LevelSet levels) { return queues_.emplace_back(agent, levels); }

  // Calls `change` on the views of exactly `lanes`.
  template <class Change>
  void Update(Lanes lanes, Change change) {
    Split(lanes);
    for (View& view : views_) {
      if ((view.lanes & lanes) != 0) change(view);
    }
  }

 private:
  void Split(Lanes lanes);
  void AddOwnPast(Lanes lanes, Clock& clock, LevelSet levels) const;

  Agent agent_ = 0;
  uint32_t now_ = 1;
  Lanes absent_ = 0;  // lanes past the block's last thread
  uint32_t rank_ = 0, blocks_ = 1;
  bool has_fences_ = false;  // the kernel has an acquire fence
  std::vector<View> views_;  // lanes disjoint
  std::deque<Queue> queues_;
};

}  // namespace tenon::sim
