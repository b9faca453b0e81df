// Lanes that have diverged keep their own places. The earliest runs first, which brings them
// together again; lanes that poll give way, so that all of them make progress.
#include "intrinsics/sim/machine/warp.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kNever = std::numeric_limits<uint32_t>::max();
// Enough for the branch that follows a poll.
constexpr uint32_t kBudgetAfterPoll = 8;

uint64_t Mix(uint64_t hash, const void* data, size_t bytes) {
  return hash * 0x9e3779b97f4a7c15 +
         std::hash<std::string_view>()({static_cast<const char*>(data), bytes});
}

}  // namespace

void Waitable::WakeAll() {
  for (Warp* warp : sleepers_) warp->Wake(this);
  sleepers_.clear();
}

void Warp::Start(Block& owner, uint32_t index_in_block) {
  block = &owner;
  cluster = owner.cluster;
  launch = cluster->launch;
  index = index_in_block;
  index_in_cluster = owner.rank * owner.warps.size() + index;
  const Program& program = launch->program;
  const uint64_t threads = Count(launch->grid.threads) - index * kWarpSize;
  active_ = live_ = threads >= kWarpSize ? kAllLanes : LaneBit(threads) - 1;
  asleep_ = yielded_ = 0;
  pc_ = 0;
  sleepers_.clear();
  last_poll_ = {};
  states.Clear();
  order.Reset(index_in_cluster, live_, owner.rank, cluster->blocks.size(),
              program.has_acquire_fence);

  code_ = program.code.data();
  constants_ = program.constants.data();
  rows_.resize(program.rows);
  for (uint32_t row = 0; row < program.lasting_rows; ++row) {
    std::ranges::fill(rows_[row].lanes, Allocation::kFresh);
  }
  for (const SpecialRegister& special : program.specials) {
    uint64_t value = special.value(*this, 0);
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      if (!special.uniform) value = special.value(*this, lane);
      Set(special.reg, lane, value);
    }
  }
  if (!program.needs_stacks) return;
  const Function& kernel = program.functions[0];
  stacks.resize(kWarpSize);
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    stacks[lane].calls.clear();
    stacks[lane].Resize(0);
    stacks[lane].Resize(kernel.frame_alignment + kernel.frame_bytes);
    Set(kernel.frame, lane, kernel.frame_alignment);
  }
}

Origin Warp::origin(uint32_t lane) const {
  return {cluster->serial, pc_, static_cast<uint16_t>(index_in_cluster),
          static_cast<uint8_t>(lane)};
}

void Warp::Park(Lanes lanes, uint32_t pc) {
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    places_[lane] = (lanes >> lane & 1) != 0 ? pc : places_[lane];
  }
  active_ &= ~lanes;
  choose_at_ = 0;
}

// Picks the lanes to run. False if none can.
bool Warp::Choose() {
  const Lanes ready = live_ & ~asleep_;
  if (ready != active_) Park(active_, pc_);
  if ((ready & ~yielded_) == 0) yielded_ = 0;
  choose_at_ = kNever;
  if (ready == active_) return ready != 0;

  // Lanes inside a call go before those that wait for it to return.
  Lanes candidates = ready & ~yielded_;
  if (launch->program.functions.size() > 1) {
    size_t deepest = 0;
    for (const uint32_t lane : EachLane(candidates)) {
      deepest = std::max(deepest, stacks[lane].calls.size());
    }
    for (const uint32_t lane : EachLane(candidates)) {
      if (stacks[lane].calls.size() != deepest) candidates &= ~LaneBit(lane);
    }
  }
  uint32_t first = kNever, next = kNever;
  Lanes there = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    first = std::min(first, (candidates >> lane & 1) != 0 ? places_[lane] : kNever);
  }
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const uint32_t place = (ready >> lane & 1) != 0 ? places_[lane] : kNever;
    there |= Lanes{place == first} << lane;
    next = std::min(next, place > first ? place : kNever);
  }
  pc_ = first;
  active_ = there;
  choose_at_ = next;
  return true;
}

void Warp::Run(uint32_t budget) {
  if (!Choose()) return;
  budget_ = budget;
  uint8_t* executed = launch->executed.data();
  uint64_t instructions = 0, thread_instructions = 0;
  do {
    const Instruction& instruction = code_[pc_];
    Lanes lanes = active_;
    ++instructions;
    thread_instructions += std::popcount(lanes);
    next_pc_ = pc_ + 1;
    if (instruction.guard.bits != 0) lanes &= Predicate(instruction.guard);
    if (instruction.aligned && lanes != live_ && lanes != 0) lanes = Converge(lanes);
    if (lanes != 0) {
      executed[pc_] = 1;
      if (instruction.doubtful) {
        for (const Operand& operand : instruction.operands) {
          if (!operand.written) launch->uninitialised.CheckRegister(*this, operand, lanes);
        }
      }
      if (instruction.watched) CheckWatchedRegisters(*this, instruction, lanes);
      instruction.run(*this, instruction, lanes);
    }
    pc_ = next_pc_;
  } while (--budget_ != 0 && (pc_ < choose_at_ || Choose()));
  launch->warp_instructions += instructions;
  launch->thread_instructions += thread_instructions;
}

void Warp::Jump(Lanes lanes, uint32_t target) {
  if (launch->examining && target <= pc_) {
    yielded_ |= lanes;
    budget_ = 1;
  }
  if (lanes != active_) return Park(lanes, target);
  next_pc_ = target;
  if (active_ != (live_ & ~asleep_)) choose_at_ = 0;
}

void Warp::Poll(Lanes lanes, const Waitable* on) {
  last_poll_ = {lanes, pc_, on};
  Yield(lanes);
}

void Warp::Yield(Lanes lanes) {
  ++launch->polls;
  yielded_ |= lanes;
  budget_ = std::min(budget_, kBudgetAfterPoll);
}

void Warp::Sleep(Lanes lanes, Waitable& on, Resume resume) {
  Park(lanes, resume == Resume::kRetry ? pc_ : pc_ + 1);
  asleep_ |= lanes;
  sleepers_.push_back({lanes, pc_, &on, resume});
  if (resume != Resume::kAfterOrTimeOut || std::ranges::count(on.sleepers_, this) == 0) {
    on.sleepers_.push_back(this);
  }
}

void Warp::SleepAfterGather(Waitable& on) {
  for (const auto& [instruction, lanes] : parties_) {
    const auto pc = static_cast<uint32_t>(instruction - code_);
    Park(lanes, pc + 1);
    asleep_ |= lanes;
    sleepers_.push_back({lanes, pc, &on, Resume::kAfter});
  }
  on.sleepers_.push_back(this);
}

template <class Test>
void Warp::WakeIf(Test test) {
  std::erase_if(sleepers_, [&](const Sleeper& sleeper) {
    if (!test(sleeper)) return false;
    asleep_ &= ~sleeper.lanes;
    choose_at_ = 0;
    return true;
  });
}

void Warp::Wake(const Waitable* on) {
  WakeIf([on](const Sleeper& sleeper) { return sleeper.on == on; });
}

void Warp::TimeOut() {
  WakeIf([](const Sleeper& sleeper) { return sleeper.resume == Resume::kAfterOrTimeOut; });
}

Lanes Warp::Converge(Lanes lanes) {
  const auto here = [&](const Sleeper& sleeper) {
    return sleeper.on == nullptr && sleeper.members == 0 && sleeper.pc == pc_;
  };
  Lanes arrived = lanes;
  for (const Sleeper& sleeper : sleepers_) arrived |= here(sleeper) ? sleeper.lanes : 0;
  if (arrived == live_) {
    WakeIf(here);
    return active_ = live_;
  }
  Park(lanes, pc_);
  asleep_ |= lanes;
  sleepers_.push_back({lanes, pc_, nullptr, Resume::kRetry});
  return 0;
}

std::span<const Warp::Party> Warp::Gather(Lanes lanes, Lanes members) {
  parties_.assign(1, {&instruction(), lanes});
  if ((members & live_ & ~lanes) == 0) return parties_;
  const auto alike = [&](const Sleeper& sleeper) {
    const Instruction& other = code_[sleeper.pc];
    return sleeper.on == nullptr && sleeper.members == members && other.run == instruction().run &&
           other.statement->modifiers == instruction().statement->modifiers;
  };
  Lanes arrived = lanes;
  for (const Sleeper& sleeper : sleepers_) arrived |= alike(sleeper) ? sleeper.lanes : 0;
  if ((members & live_ & ~arrived) != 0) {
    Park(lanes, pc_);
    asleep_ |= lanes;
    sleepers_.push_back({lanes, pc_, nullptr, Resume::kRetry, members});
    return {};
  }
  WakeIf([&](const Sleeper& sleeper) {
    if (!alike(sleeper)) return false;
    parties_.push_back({&code_[sleeper.pc], sleeper.lanes});
    Park(sleeper.lanes, sleeper.pc + 1);
    return true;
  });
  return parties_;
}

void Warp::Exit(Lanes lanes) {
  const Thread last = {*this, FirstLane(lanes)};
  order.Publish(lanes, block->exited);
  live_ &= ~lanes;
  active_ &= ~lanes;
  choose_at_ = 0;
  Wake(nullptr);
  launch->Progress();
  if (live_ == 0 && --block->live_warps == 0) --cluster->live_blocks;
  for (States* owner : {&states, &block->states, &cluster->states}) {
    owner->ForEach([&](State& state) { state.LanesExited(last); });
  }
  const auto finish = [&](State& state) { state.Finish(last); };
  if (live_ == 0) states.ForEach(finish);
  if (block->live_warps == 0) {
    block->CheckVisitors(last);
    block->states.ForEach(finish);
    ++launch->finished_blocks;
  }
  if (cluster->live_blocks == 0) cluster->states.ForEach(finish);
}

uint64_t Warp::HashState() const {
  uint32_t where[kWarpSize + 2] = {index_in_cluster, asleep_};
  for (const uint32_t lane : EachLane(live_)) {
    where[2 + lane] = (active_ >> lane & 1) != 0 ? pc_ : places_[lane];
  }
  uint64_t hash = Mix(Mix(0, where, sizeof where), rows_.data(), rows_.size() * sizeof(Row));
  for (const Stack& stack : stacks) hash = Mix(hash, stack.bytes.data(), stack.bytes.size());
  return hash;
}

std::vector<Warp::Activity> Warp::Activities() const {
  std::vector<Activity> activities;
  const auto add = [&](Lanes lanes, uint32_t pc, std::string text) {
    for (Activity& activity : activities) {
      if (activity.pc != pc || activity.text != text) continue;
      activity.lanes |= lanes;
      return;
    }
    activities.push_back({lanes, pc, std::move(text)});
  };
  for (const Sleeper& sleeper : sleepers_) {
    add(sleeper.lanes, sleeper.pc,
        sleeper.on != nullptr ? "wait for " + sleeper.on->Describe()
        : sleeper.members != 0
            ? Format("wait for the rest of lanes %#x to make the same call", sleeper.members)
            : "wait for the rest of the warp to reach the same instruction");
  }
  for (const uint32_t lane : EachLane(live_ & ~asleep_)) {
    if (last_poll_.lanes == 0) {
      add(LaneBit(lane), (active_ >> lane & 1) != 0 ? pc_ : places_[lane], "loop for ever");
    } else {
      add(LaneBit(lane), last_poll_.pc,
          last_poll_.on != nullptr ? "wait for " + last_poll_.on->Describe()
                                   : "spin on a value that no thread changes");
    }
  }
  std::ranges::sort(activities, {}, [](const Activity& a) { return FirstLane(a.lanes); });
  return activities;
}

}  // namespace tenon::sim
