// vote, match and redux.
#pragma once

#include "intrinsics/sim/arithmetic.h"
#include "intrinsics/sim/atomics.h"

namespace tenon::sim {

struct LaneVotes {
  bool all() const { return ayes == voters; }
  bool any() const { return ayes != 0; }
  bool unanimous() const { return all() || !any(); }
  uint32_t all_or_none() const { return all() ? voters : 0; }

  uint32_t voters;  // a bit for each lane
  uint32_t ayes;
};

// The ayes are the lanes whose value is this one's.
LaneVotes WarpMatch(uint32_t mask, uint64_t value);
LaneVotes WarpVote(uint32_t mask, bool predicate);

uint32_t WarpRedux(AtomicUpdate update, uint32_t mask, uint32_t value);
float WarpRedux(Arithmetic operation, uint32_t mask, float value, bool absolute);

}  // namespace tenon::sim
