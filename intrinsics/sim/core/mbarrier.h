// An mbarrier object: its phases, arrivals and byte count.
#pragma once

#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/core/schedule.h"

namespace tenon::sim {

class Mbarrier {
 public:
  void Init(SharedSpan place, uint32_t count);
  void Invalidate();

  // These return the phase in which they arrived, which is also the state token.
  uint64_t Arrive(uint32_t count = 1);
  uint64_t ArriveAndDrop(uint32_t count = 1);
  // One more arrival is owed in this phase.
  void AddPending();
  void ExpectBytes(uint32_t bytes);
  void CompleteBytes(uint32_t bytes);

  // Whether the latest phase of this parity has completed. It serves test_wait too: blocking for a
  // time is no different from a slow thread.
  bool TryWait(uint32_t parity);
  void Wait(uint32_t parity);

  uint64_t phase() const { return phase_; }
  uint32_t pending() const { return pending_; }

  // For Operation::Signal.
  void NoteIssued(uint32_t bytes) { bytes_in_flight_ += bytes; }
  void NoteLanded(uint32_t bytes);

  // Fails unless it is initialised and whole, and its block is running.
  void CheckValid() const;
  // Fails if bytes came that nobody expected.
  void CheckAtExit() const;

 private:
  void Advance();
  bool HasCompleted(uint32_t parity) const;
  std::string Describe() const;

  SharedSpan place_ = {};
  uint64_t phase_ = 0;
  uint32_t expected_ = 0;
  uint32_t pending_ = 0;
  int64_t bytes_expected_ = 0;  // in this phase
  int64_t bytes_completed_ = 0;
  int64_t bytes_in_flight_ = 0;
  WaitList waiters_;
};

// The reference lasts as long as the cluster. All but the first fail unless it is initialised.
Mbarrier& InitMbarrier(tenon_shared_t address, uint32_t count);
Mbarrier& MbarrierAt(tenon_shared_t address);
Mbarrier& MbarrierAt(tenon_peer_t address);

}  // namespace tenon::sim
