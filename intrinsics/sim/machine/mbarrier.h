// An mbarrier object in shared memory.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "intrinsics/sim/machine/memory.h"
#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {

class Mbarrier final : public Waitable {
 public:
  // ---- For asynchronous operations ----

  // An operation that `thread` starts will complete `bytes` here, late. Gives its completion.
  Epoch CompleteLater(Thread thread, uint32_t bytes);
  // One arrival, late, that tells its waiters of `completions` at `levels`.
  void ArriveLater(Thread thread, std::span<const Epoch> completions, LevelSet levels);
  // cp.async.mbarrier.arrive without .noinc.
  void AddPending(Thread thread);

  // ---- For the mbarrier instructions ----

  void Init(Thread thread, const Span& place, uint32_t count);
  void Invalidate(Thread thread);
  // Fails unless it is initialised, as far as `lanes` can know.
  void Use(Warp& warp, Lanes lanes);
  // Makes a later overwrite of it race with these lanes.
  void NoteUse(Warp& warp, Lanes lanes);
  // Before an arrival: warns if it looks like one too many for the phase before.
  void CheckSurplus(Warp& warp, Lanes lanes) const;
  void Release(Warp& warp, Lanes lanes, Scope scope, bool relaxed);
  void Arrive(const Origin& origin, uint32_t count, bool drop);
  void ExpectBytes(const Origin& origin, uint32_t bytes);
  void CompleteBytes(const Origin& origin, uint32_t bytes);
  // Whether the phase of that parity is over. If it is, `lanes` acquire it.
  bool Test(Warp& warp, Lanes lanes, uint32_t parity, Scope scope, bool relaxed);
  void CheckAtExit() const;

  uint32_t phase() const { return phase_; }
  uint32_t pending() const { return pending_; }
  Block& block() const { return *place_.region->block; }
  std::string Describe() const override;
  // As Hopper has them. Nothing once it is invalidated or overwritten.
  std::optional<uint64_t> Bits() const;

 private:
  // The completion of the current phase.
  Epoch PhaseOver() const { return {agent_, first_time_ + phase_}; }
  bool CouldPassEarly(const Ordering& order, const View& view, Lanes lanes) const;
  void CheckIdle(const Origin& origin) const;
  void Advance(const Origin& origin);
  void CheckCount(const Origin& origin, const char* what, uint32_t count, uint32_t least) const;
  [[noreturn]] void Fail(const Origin& origin, Fault fault, const std::string& cause) const;
  std::string Name() const;

  struct LateArrival {
    std::vector<Epoch> completions;
    LevelSet levels;
    Origin origin;
  };

  // Who completed a phase.
  struct Arrivals {
    std::vector<Epoch> threads;
    bool asynchronous = false;
    bool awaited = false;
  };

  Span place_;
  Stamp init_ = {};  // empty once it is invalidated
  Agent agent_ = 0;
  uint32_t first_time_ = 0;  // of phase 0. Times go on rising when it is initialised again
  uint32_t phase_ = 0;
  uint32_t expected_ = 0, pending_ = 0;
  int64_t bytes_expected_ = 0, bytes_completed_ = 0, bytes_in_flight_ = 0;
  std::deque<LateArrival> late_arrivals_;
  size_t dropped_arrivals_ = 0;  // they were on their way when it was invalidated
  Origin last_bytes_;
  Channel released_, completed_;     // by all arrivals so far, and by those of finished phases
  Clock landed_, completed_landed_;  // the same, of asynchronous operations
  Arrivals current_, last_, before_last_;
};

// Fails unless an initialised mbarrier is there. `lanes` all name it.
Mbarrier& MbarrierAt(Warp& warp, Lanes lanes, Space space, uint64_t address);
inline Mbarrier& MbarrierAt(Thread thread, Space space, uint64_t address) {
  return MbarrierAt(thread.warp, LaneBit(thread.lane), space, address);
}

// PTX keeps them opaque, but the checked build reads them for its report.
std::optional<uint64_t> MbarrierBits(const Span& place);

void InitMbarrier(Thread thread, Space space, uint64_t address, uint32_t count);
// fence.mbarrier_init
void ReleaseMbarrierInits(Warp& warp, Lanes lanes);

}  // namespace tenon::sim
