#include "intrinsics/sim/votes.h"

#include <array>
#include <cmath>
#include <optional>

#include "intrinsics/sim/core/collective.h"

namespace tenon::sim {
namespace {

// Each lane's value, or nothing for one that takes no part.
template <class T>
std::array<std::optional<T>, kWarpSize> Exchange(uint32_t mask, T value) {
  struct Lane {
    T value;
    std::array<std::optional<T>, kWarpSize> all;
  } mine = {value};
  WarpCollective(mask, mine, [&](Lane* const* lanes) {
    for (uint32_t i = 0; i < kWarpSize; ++i) {
      if (lanes[i] != nullptr) mine.all[i] = lanes[i]->value;
    }
    for (uint32_t i = 0; i < kWarpSize; ++i) {
      if (lanes[i] != nullptr) lanes[i]->all = mine.all;
    }
  });
  return mine.all;
}

template <class T, class Combine>
T FoldLanes(uint32_t mask, T value, const Combine& combine) {
  std::optional<T> total;
  for (const std::optional<T>& lane : Exchange(mask, value)) {
    if (lane) total = total ? combine(*total, *lane) : *lane;
  }
  return total.value_or(value);
}

}  // namespace

LaneVotes WarpMatch(uint32_t mask, uint64_t value) {
  const auto lanes = Exchange(mask, value);
  LaneVotes votes = {};
  for (uint32_t i = 0; i < kWarpSize; ++i) {
    votes.voters |= uint32_t{lanes[i].has_value()} << i;
    votes.ayes |= uint32_t{lanes[i] == value} << i;
  }
  return votes;
}

LaneVotes WarpVote(uint32_t mask, bool predicate) {
  const LaneVotes alike = WarpMatch(mask, predicate);
  return {alike.voters, predicate ? alike.ayes : alike.voters & ~alike.ayes};
}

uint32_t WarpRedux(AtomicUpdate update, uint32_t mask, uint32_t value) {
  return FoldLanes(mask, value, [update](uint32_t total, uint32_t lane) {
    update.Apply(reinterpret_cast<std::byte*>(&total), &lane, 1, /*global=*/false);
    return total;
  });
}

float WarpRedux(Arithmetic operation, uint32_t mask, float value, bool absolute) {
  return FoldLanes(mask, absolute ? std::fabs(value) : value,
                   [operation](float a, float b) { return Calculate(operation, a, b); });
}

}  // namespace tenon::sim
