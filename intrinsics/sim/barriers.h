// Block barriers, the cluster barrier, and the instructions on an mbarrier.
#pragma once

#include "intrinsics/sim/core/mbarrier.h"

namespace tenon::sim {

// A warp's part in barrier `id`. `threads` is 0 for the whole block.
struct BarrierVotes {
  bool all() const { return ayes == threads; }
  bool any() const { return ayes != 0; }

  uint32_t threads;  // that waited
  uint32_t ayes;     // of those, the ones whose predicate was true
};
BarrierVotes BarReduce(uint32_t id, uint32_t threads, bool predicate);
void SyncThreads();
void BarSync(uint32_t id, uint32_t threads);
void BarArrive(uint32_t id, uint32_t threads);

// Memory is sequentially consistent here, so a relaxed arrival releases too.
void ClusterArrive(bool release, bool aligned = true);
void ClusterWait(bool aligned = true);

void MbarrierInit(tenon_shared_t mbarrier, uint32_t arrivals);
void MbarrierInval(tenon_shared_t mbarrier);
// Expects `bytes`, then arrives `count` times. Gives the state token.
uint64_t MbarrierArrive(tenon_shared_t mbarrier, uint32_t count, uint32_t bytes, bool drop = false);
uint64_t MbarrierArrive(tenon_peer_t mbarrier, uint32_t count, uint32_t bytes, bool drop = false);
uint64_t MbarrierArriveNoComplete(tenon_shared_t mbarrier, uint32_t count, bool drop);
uint32_t MbarrierPendingCount(uint64_t state);
void MbarrierExpectTx(tenon_shared_t mbarrier, uint32_t bytes);
void MbarrierCompleteTx(tenon_shared_t mbarrier, uint32_t bytes);
// test_wait or try_wait, once.
bool MbarrierTestParity(tenon_shared_t mbarrier, uint32_t parity);
void MbarrierWaitParity(tenon_shared_t mbarrier, uint32_t parity);

}  // namespace tenon::sim
