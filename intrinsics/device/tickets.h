// The counter that stands in for launch control on Hopper.
//
// The state is one 64-bit word, so relaxed atomics put all its changes in one order.
//
//   low half    A share from each cluster that has started. A launch's shares add up to
//   kAllStarted. high half   The tickets taken, plus the launch's stamp once for each cluster that
//   has started.
//
// Nothing runs when a cluster leaves its loop early, so nothing may depend on how clusters end.
// All of them do start, though. One that finds kAllStarted before it has added its own share is
// looking at what an earlier launch left, even in a graph's replays, which share a stamp.
#pragma once

#include "intrinsics/device/composite.h"

namespace tenon::detail::clc {

constexpr uint32_t kMaxClusters = (1U << 28) - 1;

TENON_INLINE uint32_t Clusters() {
  return tenon_nclusterid_x() * tenon_nclusterid_y() * tenon_nclusterid_z();
}

TENON_INLINE void RequireCountableGrid() {
  const uint64_t clusters =
      uint64_t{tenon_nclusterid_x()} * (tenon_nclusterid_y() * tenon_nclusterid_z());
  if (clusters > kMaxClusters)
    TENON_TRAP("the grid has %u x %u x %u clusters, and launch control counts at most %u",
               tenon_nclusterid_x(), tenon_nclusterid_y(), tenon_nclusterid_z(), kMaxClusters);
}

// The state as it was just before one cluster added to it.
struct Ticket {
  static constexpr uint32_t kAllStarted = 1U << 30;
  static constexpr uint64_t kOne = uint64_t{1} << 32;

  // A cluster's first ticket, and then each of its others.
  static TENON_INLINE Ticket TakeFirst(void* state) {
    const bool is_first_cluster =
        (tenon_clusterid_x() | tenon_clusterid_y() | tenon_clusterid_z()) == 0;
    const uint64_t step = (Stamp() + uint64_t{1}) * kOne + 1 + (is_first_cluster ? Surplus() : 0);
    uint64_t old = tenon_clc_state_add(state, step);
    if (IsLeftOver(old)) {
      // Only the first swap succeeds, since the state cannot fill up again without this cluster.
      for (old += step; IsLeftOver(old);) {
        const uint64_t found = tenon_clc_state_compare_and_swap(state, old, 0);
        old = found == old ? 0 : found;
      }
      old = tenon_clc_state_add(state, step);
    }
    return {old, old + step};
  }
  static TENON_INLINE Ticket TakeNext(void* state) {
    const uint64_t old = tenon_clc_state_add(state, kOne);
    return {old, old + kOne};
  }

  // The state once every cluster has started and this many tickets are out.
  static TENON_INLINE uint64_t Full(uint32_t tickets) {
    return (Stamp() * Clusters() + tickets) * kOne + kAllStarted;
  }

  TENON_INLINE uint32_t Started() const {
    const auto shares = static_cast<uint32_t>(before);
    return shares > kMaxClusters ? shares - Surplus() : shares;
  }
  // Another launch's stamps make it arbitrary, and so nearly always far too large.
  TENON_INLINE uint32_t Number() const {
    return static_cast<uint32_t>(before / kOne) - Stamp() * Started();
  }
  TENON_INLINE bool HaveAllStarted() const { return static_cast<uint32_t>(after) == kAllStarted; }

  uint64_t before, after;

 private:
  static TENON_INLINE uint32_t Stamp() {
    return static_cast<uint32_t>(tenon_gridid()) * 0x9E3779B1;
  }
  // What the first cluster's share has beyond the others' one.
  static TENON_INLINE uint32_t Surplus() { return kAllStarted - Clusters(); }
  // This launch's own shares may lie on top of it.
  static TENON_INLINE bool IsLeftOver(uint64_t word) {
    return static_cast<uint32_t>(word) - kAllStarted <= kAllStarted;
  }
};

}  // namespace tenon::detail::clc
