// wgmma accumulators between their multiply and their wait.
//
// The result is held here. The caller's registers get tickets: signalling NaNs that name the held
// value. Tickets survive any copying that a frontend does, and a wait or a pin redeems them through
// its own pointer. A ticket that is used as a number is reported where it is next seen.
#pragma once

#include "intrinsics/sim/core/operation.h"

namespace tenon::sim {

// Fails if the value is a ticket, or came from one by arithmetic.
void RequireRetired(float value);

// One thread's. Registers are passed as `void*`, since they may be floats or integers.
class Accumulators : public State {
 public:
  // The values that `fragment` stands for, to be updated in place by the next operation to join
  // `groups`. The fragment gets tickets.
  uint32_t* Hold(void* fragment, uint32_t count);
  // Replaces the tickets whose multiplies have been waited for.
  void Redeem(void* fragment, uint32_t count);
  void RequireRetired(uint32_t bits) const;
  void Finish() override;

  Groups groups;
  bool fenced = false;

 private:
  struct Held {
    std::vector<uint32_t> values;
    uint64_t operation = 0;  // the latest on it, as `groups` numbers them
    uint32_t unredeemed = 0;
  };

  const Held* Find(uint32_t bits) const;
  bool InFlight(const Held& held) const { return held.operation >= groups.completed(); }
  void CheckUntouched(const void* fragment, uint32_t count) const;
  uint32_t FreePlace();

  std::vector<Held> held_;
};

}  // namespace tenon::sim
