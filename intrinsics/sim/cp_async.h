// Per-thread asynchronous copies, and the groups of bulk ones.
#pragma once

#include "intrinsics/sim/core/operation.h"

namespace tenon::sim {

void CpAsync(tenon_shared_t destination, const void* source, uint32_t bytes, uint32_t source_bytes);
void CpAsyncCommitGroup();
void CpAsyncWaitGroup(uint32_t pending);
void CpAsyncMbarrierArrive(tenon_shared_t mbarrier, bool increment);

// This thread's, for Operation::Join.
Groups& BulkGroups();
void BulkCommitGroup();
void BulkWaitGroup(uint32_t pending, bool read_only);

}  // namespace tenon::sim
