// How a copy sees a tensor map. TMA caches maps, so one that a kernel writes must be released by
// its writer, and then acquired in each block that copies with it.
#pragma once

#include "intrinsics/sim/instructions/copy/tensor_map.h"
#include "intrinsics/sim/instructions/copy/transfer.h"

namespace tenon::sim {

// Fails unless the generic address is in parameter, constant or global memory.
Span LocateTensorMap(Thread thread, uint64_t address);

// Fails for a map that is not valid, or that TMA could still see as it was.
TensorMap FetchTensorMap(const Issuers& issuers, const Span& place);

// The copy has read its map once `done` is known, or once its bulk group has read its sources.
void HoldTensorMap(const Issuers& issuers, const Span& place, const Epoch& done);

// Warns if a copy may not have read the map that `thread` is about to change.
void CheckTensorMapIsFree(Thread thread, const Span& place);

// The tag of a write that releases the map itself.
inline uint8_t ReleasedTag(Scope scope) { return static_cast<uint8_t>(scope); }

// Takes .cta, .cluster, .gpu or .sys.
Scope TakeTensorMapScope(Decoder& decoder);

}  // namespace tenon::sim
