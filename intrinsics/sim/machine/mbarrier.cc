#include "intrinsics/sim/machine/mbarrier.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <map>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kBytes = 8;
constexpr int64_t kLargestCount = (1 << 20) - 1;  // of arrivals, and of bytes

struct Mbarriers : State {
  void Finish(const Thread& /*last*/) override {
    for (const auto& [offset, mbarrier] : by_offset) mbarrier.CheckAtExit();
  }

  std::map<uint32_t, Mbarrier> by_offset;
};

// A warp's mbarrier.init operations, which fence.mbarrier_init releases apart from its other
// writes.
struct Inits : State {
  explicit Inits(Thread thread)
      : queue(thread.warp.order.AddQueue(
            thread.warp.cluster->AddAgent(thread, "put a barrier after the mbarrier.init"),
            kUnfencedLevels)) {}

  Queue& queue;
  bool fenced = false;  // ever
};

}  // namespace

std::string Mbarrier::Name() const {
  return Format("the mbarrier at %#" PRIx64 " of %s", place_.offset(), block().Name().c_str());
}

void Mbarrier::Fail(const Origin& origin, Fault fault, const std::string& cause) const {
  Report report(*block().cluster->launch, fault, cause);
  report.Also("", origin);
  if (fault == Fault::kByteCount) {
    if (last_bytes_.cluster != 0)
      report.Also("the latest bytes come from the operation", last_bytes_);
    report.Remedy("expect exactly the bytes that each phase's operations deliver to this block");
  }
  report.Fail();
}

void Mbarrier::CheckCount(const Origin& origin, const char* what, uint32_t count,
                          uint32_t least) const {
  if (count < least || count > kLargestCount) {
    Fail(origin, Fault::kUndefined,
         Format("the %s is %u, and must be %u to %" PRId64, what, count, least, kLargestCount));
  }
}

void Mbarrier::CheckIdle(const Origin& origin) const {
  if (bytes_in_flight_ != 0 || !late_arrivals_.empty()) {
    Fail(origin, Fault::kBufferInUse, "an asynchronous operation has yet to complete on " + Name());
  }
}

void Mbarrier::Init(Thread thread, const Span& place, uint32_t count) {
  Warp& warp = thread.warp;
  const Origin origin = warp.origin(thread.lane);
  const bool is_new = place_.data == nullptr;
  place_ = place;
  CheckCount(origin, "arrival count", count, 1);
  CheckIdle(origin);
  if (is_new)
    agent_ = warp.cluster->AddAgent(thread, "wait on " + Name() + " first, for that phase");

  Queue& inits = warp.states.Get<Inits>(thread).queue;
  const Epoch done = inits.Everything(LaneBit(thread.lane));
  // Several threads may initialise it alike before anyone uses it.
  const uint64_t word = count;
  Access(warp, done.lanes, done, Proxy::kGeneric)
      .Write(place, reinterpret_cast<const std::byte*>(&word));
  std::memcpy(place.data, &word, kBytes);
  inits.Retire(done);
  init_ = place.region->shadow.LastWrite(place.offset());

  first_time_ += phase_ + 1;
  phase_ = 0;
  expected_ = pending_ = count;
  bytes_expected_ = bytes_completed_ = 0;
  released_.Clear();
  landed_.Clear();
  current_ = last_ = before_last_ = {};
  last_bytes_ = {};
  warp.launch->Progress();
}

void Mbarrier::Invalidate(Thread thread) {
  Access access(thread.warp, LaneBit(thread.lane));
  // Triton does not wait for its last tcgen05.commit on each stage. The word is busy until then.
  const std::optional<LateArrival> commit =
      !late_arrivals_.empty() && late_arrivals_.back().levels == LevelBit(kReached)
          ? std::optional(late_arrivals_.back())
          : std::nullopt;
  if (commit) {
    if (FirstWarning(thread.warp, Fault::kBufferInUse)) {
      Report(thread, Fault::kBufferInUse, "a tcgen05.commit has yet to arrive on " + Name())
          .Also("committed", commit->origin)
          .Remedy("wait for that phase first")
          .Warn();
    }
    dropped_arrivals_ += late_arrivals_.size();
    late_arrivals_.clear();
  }
  CheckIdle(thread.warp.origin(thread.lane));
  access.Settling().Write(place_);
  if (commit && !commit->completions.empty()) {
    Access(thread.warp, LaneBit(thread.lane), commit->completions.back(), Proxy::kGeneric)
        .Record(place_);
  }
  init_ = {};
}

void Mbarrier::Use(Warp& warp, Lanes lanes) {
  for (const uint32_t half : {0U, kBytes / 2}) {
    const Stamp& write = place_.region->shadow.LastWrite(place_.offset() + half);
    if (init_.empty() || write.agent != init_.agent || write.time != init_.time) {
      Report({warp, FirstLane(lanes)}, Fault::kUndefined,
             Name() + " has been " + (init_.empty() ? "invalidated" : "overwritten"))
          .Also("written", write.origin())
          .Fail();
    }
  }
  for (const View& view : warp.order.views()) {
    const Lanes users = view.lanes & lanes;
    if (users == 0 || warp.order.Missing(view, users, init_.epoch(), kVisible) == 0) continue;
    const bool remote = init_.warp / block().warps.size() != warp.block->rank;
    // CUTLASS initialises one mbarrier after its fence, with only a relaxed barrier to follow.
    Warp& initialiser = block().warps[init_.warp % block().warps.size()];
    const bool late = warp.order.Missing(view, users, init_.epoch(), kReached) == 0 &&
                      initialiser.states.Get<Inits>(Thread{initialiser, 0}).fenced;
    if (late && !FirstWarning(warp, Fault::kRace)) continue;
    Report report({warp, FirstLane(users)}, Fault::kRace,
                  "it uses " + Name() + ", whose initialisation it does not follow");
    report.Also("initialised", init_.origin())
        .Remedy(remote || late ? "run fence.mbarrier_init and then a cluster barrier between them"
                               : "put a block barrier between them");
    late ? report.Warn() : report.Fail();
  }
}

void Mbarrier::NoteUse(Warp& warp, Lanes lanes) {
  if (&block() == warp.block) {
    Access(warp, lanes, Scope::kCluster).Settling().Record(place_);
  } else {
    block().AddVisitor(warp.origin(FirstLane(lanes)), warp.order.Now(lanes), PhaseOver());
  }
}

// PTX requires a wait for each phase before any arrival in the next.
void Mbarrier::CheckSurplus(Warp& warp, Lanes lanes) const {
  if (last_.awaited) return;
  const uint32_t lane = FirstLane(lanes);
  const bool could_have_counted = std::ranges::any_of(last_.threads, [&](Epoch arrival) {
    if (arrival.agent == warp.index_in_cluster) arrival.lanes &= ~lanes;
    return !warp.order.Knows(lane, arrival, kReached);
  });
  if (!could_have_counted || !FirstWarning(warp, Fault::kBarrier)) return;
  Report({warp, lane}, Fault::kBarrier,
         Format("it arrives in phase %u of %s before any thread has waited for phase %u, whose "
                "count of %u it could as well have been part of",
                phase_, Name().c_str(), phase_ - 1, expected_))
      .Also("initialised", init_.origin())
      .Remedy("give the mbarrier a count of all the arrivals in one phase")
      .Warn();
}

void Mbarrier::Release(Warp& warp, Lanes lanes, Scope scope, bool relaxed) {
  const Epoch now = warp.order.Now(lanes);
  if (current_.threads.size() < kWarpSize * kWarpSize) current_.threads.push_back(now);
  warp.order.Release(lanes, released_, scope, relaxed);
}

void Mbarrier::Arrive(const Origin& origin, uint32_t count, bool drop) {
  CheckCount(origin, "arrival count", count, 1);
  if (count > pending_) {
    const bool miscounted = pending_ == 0 && bytes_in_flight_ == 0;
    Fail(origin, miscounted ? Fault::kByteCount : Fault::kBarrier,
         Format("%u more arrive at %s, whose phase %u lacks %u of %u arrivals and has %" PRId64
                " of %" PRId64 " expected bytes",
                count, Name().c_str(), phase_, pending_, expected_, bytes_completed_,
                bytes_expected_));
  }
  if (drop) expected_ -= count;
  pending_ -= count;
  Advance(origin);
}

void Mbarrier::AddPending(Thread thread) {
  CheckCount(thread.warp.origin(thread.lane), "number of pending arrivals", ++pending_, 1);
}

void Mbarrier::ExpectBytes(const Origin& origin, uint32_t bytes) {
  CheckCount(origin, "byte count", bytes, 0);
  bytes_expected_ += bytes;
  Advance(origin);
}

void Mbarrier::CompleteBytes(const Origin& origin, uint32_t bytes) {
  CheckCount(origin, "byte count", bytes, 0);
  bytes_completed_ += bytes;
  last_bytes_ = origin;
  Advance(origin);
}

Epoch Mbarrier::CompleteLater(Thread thread, uint32_t bytes) {
  const Origin origin = thread.warp.origin(thread.lane);
  bytes_in_flight_ += bytes;
  current_.asynchronous = true;
  last_bytes_ = origin;
  block().AddVisitor(origin, PhaseOver());
  thread.warp.cluster->Later([this, origin, bytes] {
    bytes_in_flight_ -= bytes;
    CompleteBytes(origin, bytes);
  });
  return PhaseOver();
}

void Mbarrier::ArriveLater(Thread thread, std::span<const Epoch> completions, LevelSet levels) {
  late_arrivals_.push_back(
      {{completions.begin(), completions.end()}, levels, thread.warp.origin(thread.lane)});
  thread.warp.cluster->Later([this] {
    if (dropped_arrivals_ != 0) {
      --dropped_arrivals_;
      return;
    }
    const LateArrival arrival = std::move(late_arrivals_.front());
    late_arrivals_.pop_front();
    for (const Epoch& completion : arrival.completions) landed_.Add(completion, arrival.levels);
    current_.asynchronous = true;
    Arrive(arrival.origin, 1, /*drop=*/false);
  });
}

void Mbarrier::Advance(const Origin& origin) {
  block().cluster->launch->Progress();
  if (pending_ != 0 || bytes_expected_ != bytes_completed_) return;
  // Nothing orders these bytes after the phase, so they could as well have counted towards it.
  if (bytes_in_flight_ != 0) {
    Fail(origin, Fault::kByteCount,
         Format("phase %u of %s completes with the %" PRId64
                " bytes that it expects, while %" PRId64 " more are on their way",
                phase_, Name().c_str(), bytes_expected_, bytes_in_flight_));
  }
  landed_.Add(PhaseOver(), LevelBit(kReached));
  completed_ = released_;
  completed_landed_ = landed_;
  std::swap(before_last_, last_);
  std::swap(last_, current_);
  current_.threads.clear();
  current_.asynchronous = current_.awaited = false;
  ++phase_;
  pending_ = expected_;
  bytes_expected_ = bytes_completed_ = 0;
  WakeAll();
}

// A parity names every second phase. Unless the waiter knows that the one before last is over, its
// wait could have passed two phases ago, and so proves nothing about the last.
bool Mbarrier::CouldPassEarly(const Ordering& order, const View& view, Lanes lanes) const {
  const auto unknown = [&](const Epoch& epoch) {
    return order.Missing(view, LaneBit(FirstLane(lanes)), epoch, kReached) != 0;
  };
  if (phase_ < 2 || !unknown({agent_, first_time_ + phase_ - 2})) return false;
  return before_last_.asynchronous || std::ranges::any_of(before_last_.threads, [&](Epoch epoch) {
           if (epoch.agent == order.Now(lanes).agent) epoch.lanes &= ~lanes;
           return unknown(epoch);
         });
}

bool Mbarrier::Test(Warp& warp, Lanes lanes, uint32_t parity, Scope scope, bool relaxed) {
  // ptxas keeps only the low bit, and Triton's warp specialisation passes all ones.
  if (parity > 1 && FirstWarning(warp, Fault::kUndefined)) {
    Report({warp, FirstLane(lanes)}, Fault::kUndefined,
           Format("the phase parity is %u, and must be 0 or 1", parity))
        .Warn();
  }
  parity %= 2;
  if (phase_ % 2 == parity) return false;
  NoteUse(warp, lanes);
  if (phase_ == 0) return true;
  last_.awaited = true;
  for (const View& view : warp.order.views()) {
    const Lanes waiters = view.lanes & lanes;
    if (waiters == 0 || !CouldPassEarly(warp.order, view, waiters)) continue;
    warp.block->missed_order = {MissedOrder::kSkippedPhase, warp.origin(FirstLane(waiters))};
    lanes &= ~waiters;
  }
  if (lanes == 0) return true;
  warp.order.Acquire(lanes, completed_, scope, relaxed);
  warp.order.Learn(lanes, completed_landed_);
  return true;
}

void Mbarrier::CheckAtExit() const {
  if (bytes_completed_ > bytes_expected_ && !init_.empty()) {
    Fail(last_bytes_, Fault::kByteCount,
         Format("its block exits while %s has received %" PRId64 " bytes and expects %" PRId64,
                Name().c_str(), bytes_completed_, bytes_expected_));
  }
}

std::string Mbarrier::Describe() const {
  std::string text =
      Format("phase %u of the mbarrier at %#" PRIx64 ", which ", phase_, place_.offset());
  if (pending_ != 0) return text + Format("lacks %u of %u arrivals", pending_, expected_);
  return text + Format("has a wrong byte count: it expects %" PRId64 " and received %" PRId64,
                       bytes_expected_, bytes_completed_);
}

std::optional<uint64_t> Mbarrier::Bits() const {
  const Stamp last = place_.region->shadow.LastWrite(place_.offset());
  if (init_.empty() || last.site != init_.site) return std::nullopt;
  const auto negated = [](int64_t count, int bits) { return -count & ((uint64_t{1} << bits) - 1); };
  return uint64_t{phase_} << 63 | negated(pending_, 20) << 43 |
         negated(bytes_expected_ - bytes_completed_, 21) << 21 | negated(expected_, 20) << 1;
}

std::optional<uint64_t> MbarrierBits(const Span& place) {
  if (place.region == nullptr || place.region->kind != Region::Kind::kShared) return std::nullopt;
  const auto& mbarriers = place.region->block->states.Get<Mbarriers>().by_offset;
  const auto found = mbarriers.find(place.offset());
  return found == mbarriers.end() ? std::nullopt : found->second.Bits();
}

Mbarrier& MbarrierAt(Warp& warp, Lanes lanes, Space space, uint64_t address) {
  const Thread thread = {warp, FirstLane(lanes)};
  const Span place = Locate(thread, space, address, kBytes, kBytes, Use::kRead);
  if (place.region == nullptr || place.region->kind != Region::Kind::kShared) {
    Fail(thread, Fault::kOutOfRange, "an mbarrier lies in shared memory, and %#" PRIx64 " does not",
         address);
  }
  auto& mbarriers = place.region->block->states.Get<Mbarriers>().by_offset;
  const auto found = mbarriers.find(place.offset());
  if (found == mbarriers.end()) {
    Report(
        thread, Fault::kUndefined,
        "the mbarrier at " + DescribeAddress(*place.region, place.offset()) + " is not initialised")
        .Remedy("run mbarrier.init, and then a barrier over all the threads that use it")
        .Fail();
  }
  found->second.Use(warp, lanes);
  return found->second;
}

void InitMbarrier(Thread thread, Space space, uint64_t address, uint32_t count) {
  const Span place = Locate(thread, space, address, kBytes, kBytes, Use::kWrite);
  if (place.region != &thread.warp.block->shared) {
    Fail(thread, Fault::kOutOfRange, "%#" PRIx64 " is not in the block's own shared memory",
         address);
  }
  thread.warp.block->states.Get<Mbarriers>().by_offset[place.offset()].Init(thread, place, count);
}

void ReleaseMbarrierInits(Warp& warp, Lanes lanes) {
  const Thread thread = {warp, FirstLane(lanes)};
  Inits& inits = warp.states.Get<Inits>(thread);
  inits.fenced = true;
  for (const Epoch& done : inits.queue.retired()) {
    warp.order.Update(done.lanes & lanes, [&](View& view) {
      for (const Scope scope : {Scope::kCta, Scope::kCluster}) {
        view.Fences().released[static_cast<size_t>(scope)].Add(
            {done.agent, done.time, done.lanes & view.lanes}, kUnfencedLevels);
      }
    });
  }
}

}  // namespace tenon::sim
