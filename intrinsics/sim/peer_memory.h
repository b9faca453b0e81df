// Ranks of shared addresses, and asynchronous writes from one block of a cluster to another.
#pragma once

#include "intrinsics/sim/atomics.h"

namespace tenon::sim {

void* MapSharedRankGeneric(const void* pointer, uint32_t rank);
uint32_t QuerySharedRank(tenon_peer_t address);

void StoreAsync(tenon_peer_t address, const void* values, uint32_t bytes, tenon_peer_t mbarrier);
void ReduceAsync(AtomicUpdate update, tenon_peer_t address, uint64_t value, tenon_peer_t mbarrier);
// With `update`, it is a reduction.
void CopyToPeer(tenon_peer_t destination, tenon_shared_t source, uint32_t bytes,
                tenon_peer_t mbarrier, std::optional<AtomicUpdate> update = {});

}  // namespace tenon::sim
