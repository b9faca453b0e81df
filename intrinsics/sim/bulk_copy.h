// Bulk copies and reductions with no tensor map, and cache control.
#pragma once

#include "intrinsics/sim/atomics.h"
#include "tenon/host.h"

namespace tenon::sim {

void BulkLoad(tenon_shared_t destination, const void* source, uint32_t bytes,
              tenon_shared_t mbarrier);
void BulkLoadMulticast(tenon_shared_t destination, const void* source, uint32_t bytes,
                       tenon_shared_t mbarrier, uint32_t mask);
// `byte_mask` chooses among each 16 bytes.
void BulkStore(void* destination, tenon_shared_t source, uint32_t bytes,
               uint32_t byte_mask = 0xffff);
void BulkReduce(AtomicUpdate update, void* destination, tenon_shared_t source, uint32_t bytes);
void BulkPrefetch(const void* source, uint32_t bytes);
void BulkZero(tenon_shared_t destination, uint64_t bytes);

// Fails on an element that a tensor reduction of this kind does not take.
AtomicUpdate TensorUpdate(AtomicOp op, tenon_element element);

// A Reduction, for StoreRows.
template <AtomicOp kOp>
void ReduceElements(tenon_element element, std::byte* to, const std::byte* from, uint32_t bytes) {
  const AtomicUpdate update = TensorUpdate(kOp, element);
  update.Apply(to, from, bytes / update.bytes(), /*global=*/element == TENON_ELEMENT_F32_FTZ);
}

// There is no cache, so these check their operands and give a policy that nothing reads.
uint64_t FractionalPolicy(float fraction);
uint64_t RangePolicy(uint32_t bytes, uint32_t total_bytes);
// Poisons the line.
void DiscardLine(void* address);

}  // namespace tenon::sim
