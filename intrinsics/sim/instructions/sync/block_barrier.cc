// bar and barrier: a block's sixteen named barriers. The hardware counts whole warps.
#include <algorithm>
#include <utility>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kBarriers = 16;

enum class Action : uint8_t { kSync, kArrive, kCount, kAll, kAny };

// The operands are the id, the thread count, the predicate and the result.
struct Form {
  Action action;
};

class Barrier final : public Waitable {
 public:
  std::string Describe() const override {
    return Format("barrier %u, which has %u of %u threads", id_, arrived_, Expected());
  }

  void Arrive(Warp& warp, std::span<const Warp::Party> parties, uint32_t id, uint32_t threads) {
    const Thread thread = {warp, FirstLane(parties[0].lanes)};
    block_ = warp.block;
    id_ = id;
    if (arrived_ == 0) {
      threads_ = threads;
      first_ = warp.origin(thread.lane);
    }
    Check(thread, threads);
    const bool waits = parties[0].instruction->Detail<Form>().action != Action::kArrive;
    warp.order.Publish(warp.live(), known_);
    warps_ |= 1U << warp.index;
    arrived_ += kWarpSize;
    some_went_on_ |= !waits;
    if (waits) {
      for (const auto& [instruction, lanes] : parties) {
        waiters_.push_back({&warp, instruction, lanes});
        voters_ += std::popcount(lanes);
        if (instruction->Detail<Form>().action == Action::kSync) continue;
        ayes_ += std::popcount(warp.Predicate((*instruction)[2]) & lanes);
      }
      if (arrived_ < Expected()) warp.SleepAfterGather(*this);
    }
    OpenIfFull(thread);
  }

  void OpenIfFull(Thread last) {
    if (arrived_ == 0 || arrived_ < Expected()) return;
    const bool is_whole_block = Named(threads_) == Named(0);
    if (is_whole_block) known_.clock.Join(block_->exited.clock);
    partial_ = std::exchange(some_went_on_, false) || !is_whole_block;
    if (partial_) {
      if (openings_ == 0) agent_ = last.warp.cluster->AddAgent(last, "");
      known_.clock.Add({agent_, ++openings_}, LevelBit(kReached));
      previous_ = first_;
    }
    const Warp* taught = nullptr;
    for (const auto& [warp, instruction, lanes] : waiters_) {
      if (std::exchange(taught, warp) != warp) warp->order.Learn(warp->live(), known_);
      GiveResult(*warp, *instruction, lanes);
    }
    previous_warps_ = warps_;
    waiters_.clear();
    known_.clock.Clear();
    known_.fences = nullptr;
    arrived_ = warps_ = voters_ = ayes_ = 0;
    WakeAll();
  }

 private:
  struct Waiter {
    Warp* warp;
    const Instruction* instruction;
    Lanes lanes;
  };

  uint32_t Named(uint32_t threads) const {
    return threads != 0 ? threads : block_->warps.size() * kWarpSize;
  }
  uint32_t Expected() const {
    if (Named(threads_) != Named(0)) return threads_;
    const auto counts = [&](const Warp& warp) {
      return warp.live() != 0 || (warps_ >> warp.index & 1) != 0;
    };
    if (block_->live_warps == block_->warps.size()) return Named(0);
    return std::ranges::count_if(block_->warps, counts) * kWarpSize;
  }

  void Check(Thread thread, uint32_t threads) const {
    const Warp& warp = thread.warp;
    if (threads % kWarpSize != 0 || threads > Named(0)) {
      Fail(thread, Fault::kBarrier,
           "the thread count is %u, and must be a multiple of 32 that is at most the block's %u",
           threads, Named(0));
    }
    if (Named(threads) != Named(threads_)) {
      Report(thread, Fault::kBarrier,
             Format("it names %u threads for barrier %u, and another warp has named %u",
                    Named(threads), id_, Named(threads_)))
          .Also("that warp arrived", first_)
          .Remedy("give each group of warps a barrier of its own")
          .Fail();
    }
    if ((warps_ >> warp.index & 1) != 0) {
      Report(thread, Fault::kBarrier,
             Format("its warp arrives at barrier %u again before that has opened", id_))
          .Also("the first arrival was", first_)
          .Remedy("wait for the other side, on another barrier, between two arrivals")
          .Fail();
    }
    // An arrival that nothing holds back could have been counted in the opening before.
    if (partial_ && !warp.order.Knows(thread.lane, {agent_, openings_}, kReached)) {
      Report(thread, Fault::kBarrier,
             Format("it arrives at barrier %u with nothing to order it after that barrier's last "
                    "opening, so it could have been counted there%s",
                    id_, (previous_warps_ >> warp.index & 1) != 0 ? " twice" : ""))
          .Also("that opening began", previous_)
          .Remedy(
              "give each group of warps a barrier of its own, and count every thread that "
              "arrives")
          .Fail();
    }
  }

  void GiveResult(Warp& warp, const Instruction& instruction, Lanes lanes) const {
    const Action action = instruction.Detail<Form>().action;
    if (action == Action::kCount) {
      for (const uint32_t lane : EachLane(lanes)) warp.Set(instruction[3], lane, ayes_);
    } else if (action != Action::kSync) {
      const bool holds = action == Action::kAll ? ayes_ == voters_ : ayes_ != 0;
      warp.SetPredicate(instruction[3], lanes, holds ? kAllLanes : 0);
    }
  }

  Block* block_ = nullptr;
  uint32_t id_ = 0;
  uint32_t threads_ = 0;  // as the first arrival named it; 0 for the whole block
  uint32_t arrived_ = 0, voters_ = 0, ayes_ = 0;
  uint32_t warps_ = 0, previous_warps_ = 0;
  Origin first_, previous_;
  std::vector<Waiter> waiters_;
  View known_;
  bool some_went_on_ = false;
  bool partial_ = false;  // some warps did not wait for its last opening
  Agent agent_ = 0;       // whose times count such openings
  uint32_t openings_ = 0;
};

struct Barriers : State {
  void LanesExited(const Thread& last) override {
    if (last.warp.live() != 0) return;
    for (const std::unique_ptr<Barrier>& barrier : by_id) {
      if (barrier != nullptr) barrier->OpenIfFull(last);
    }
  }

  std::unique_ptr<Barrier> by_id[kBarriers];
};

void RunBarrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const std::span<const Warp::Party> parties = warp.Gather(lanes, kAllLanes);
  if (parties.empty()) return;
  const Thread thread = {warp, FirstLane(lanes)};
  const uint32_t id = warp.Get(instruction[0], thread.lane);
  const uint32_t threads = warp.Get(instruction[1], thread.lane);
  for (const auto& [other, members] : parties) {
    for (const uint32_t lane :
         EachLane((*other)[0].constant && (*other)[1].constant ? members & -members : members)) {
      if (warp.Get((*other)[0], lane) != id || warp.Get((*other)[1], lane) != threads) {
        Fail(thread, Fault::kBarrier, "the lanes of one warp name different barriers or counts");
      }
    }
  }
  if (id >= kBarriers) Fail(thread, Fault::kBarrier, "barrier %u is not 0 to 15", id);
  if (threads == 0 && instruction.Detail<Form>().action == Action::kArrive) {
    Fail(thread, Fault::kBarrier, "the thread count is 0");
  }
  std::unique_ptr<Barrier>& barrier = warp.block->states.Get<Barriers>().by_id[id];
  if (barrier == nullptr) barrier = std::make_unique<Barrier>();
  barrier->Arrive(warp, parties, id, threads);
}

void DecodeBarrier(Decoder& decoder) {
  decoder.Take("cta");
  if (decoder.Take("aligned") || decoder.opcode() == "bar") decoder.Aligned();
  const bool reduces = decoder.Take("red");
  const auto action =
      reduces ? decoder.TakeOne<Action>(
                    {{"popc", Action::kCount}, {"and", Action::kAll}, {"or", Action::kAny}})
              : decoder.TakeOne<Action>({{"sync", Action::kSync}, {"arrive", Action::kArrive}});
  if (!action) decoder.Malformed("it has no operation");
  size_t next = reduces ? 1 : 0;
  const bool has_count = decoder.operand_count() > (reduces ? 3 : 1);
  decoder.Read(decoder[next++], kB32);
  if (has_count) {
    decoder.Read(decoder[next++], kB32);
  } else {
    decoder.Constant(0, kB32);
  }
  if (reduces) {
    decoder.TakeType();
    decoder.Read(decoder[next], kPred);
    decoder.Write(decoder[0], *action == Action::kCount ? kB32 : kPred);
  }
  decoder.Run(RunBarrier, Form{*action});
}

const Opcodes opcodes = {{"bar", DecodeBarrier}, {"barrier", DecodeBarrier}};

}  // namespace
}  // namespace tenon::sim
