#include "intrinsics/sim/bulk_copy.h"

#include <algorithm>
#include <bit>

#include "intrinsics/sim/core/mbarrier.h"
#include "intrinsics/sim/core/report.h"
#include "intrinsics/sim/cp_async.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kUnit = 16;
constexpr uint32_t kLineBytes = 128;

std::byte* GlobalRun(const void* address, uint32_t bytes) {
  if (bytes % kUnit != 0) {
    Fail(Fault::kMisaligned, "the size is %u, which is no multiple of 16", bytes);
  }
  return Global(address, bytes, kUnit);
}

void LoadRun(SharedSpan to, const void* source, Mbarrier& mbarrier) {
  const std::byte* from = GlobalRun(source, to.bytes);
  Operation& load = Operation::Begin(Proxy::kAsync);
  load.Own(to, Role::kDestination);
  load.Signal(mbarrier, to.bytes);
  load.Issue([to, from] { std::copy_n(from, to.bytes, to.data()); });
}

// Calls write(to, from) when the store lands.
template <class Write>
void StoreRun(void* destination, tenon_shared_t source, uint32_t bytes, const Write& write) {
  std::byte* to = GlobalRun(destination, bytes);
  Operation& store = Operation::Begin(Proxy::kAsync);
  store.Capture(Locate(source, bytes, kUnit));
  store.Join(BulkGroups());
  store.Issue([to, write, &store] { write(to, store.snapshot.data()); });
}

}  // namespace

void BulkLoad(tenon_shared_t destination, const void* source, uint32_t bytes,
              tenon_shared_t mbarrier) {
  LoadRun(Locate(destination, bytes, kUnit), source, MbarrierAt(mbarrier));
}

void BulkLoadMulticast(tenon_shared_t destination, const void* source, uint32_t bytes,
                       tenon_shared_t mbarrier, uint32_t mask) {
  for (mask &= 0xffff; mask != 0; mask &= mask - 1) {
    const uint32_t rank = std::countr_zero(mask);
    LoadRun(Locate(MapToRank(destination, rank), bytes, kUnit), source,
            MbarrierAt(MapToRank(mbarrier, rank)));
  }
}

void BulkStore(void* destination, tenon_shared_t source, uint32_t bytes, uint32_t byte_mask) {
  StoreRun(destination, source, bytes, [=](std::byte* to, const std::byte* from) {
    for (uint32_t i = 0; i < bytes; ++i) {
      if ((byte_mask >> i % kUnit & 1) != 0) to[i] = from[i];
    }
  });
}

void BulkReduce(AtomicUpdate update, void* destination, tenon_shared_t source, uint32_t bytes) {
  StoreRun(destination, source, bytes, [=](std::byte* to, const std::byte* from) {
    // Unlike red, it keeps the subnormals of an f32 sum.
    update.Apply(to, from, bytes / update.bytes(), /*global=*/false);
  });
}

void BulkPrefetch(const void* source, uint32_t bytes) { GlobalRun(source, bytes); }

void BulkZero(tenon_shared_t destination, uint64_t bytes) {
  if (bytes % 8 != 0) Fail(Fault::kMisaligned, "the size is no multiple of 8");
  const uint32_t size = std::min<uint64_t>(bytes, kOffsetMask);
  std::memset(Access(destination, size, 8, Use::kWrite), 0, size);
}

AtomicUpdate TensorUpdate(AtomicOp op, tenon_element element) {
  const bool adds = op == AtomicOp::kAdd;
  const bool compares = op == AtomicOp::kMin || op == AtomicOp::kMax;
  const bool counts = op == AtomicOp::kIncrement || op == AtomicOp::kDecrement;
  const struct {
    tenon_element element;
    AtomicType type;
    bool allowed;
  } choices[] = {
      {TENON_ELEMENT_U32, AtomicType::kU32, true},
      {TENON_ELEMENT_I32, AtomicType::kI32, !counts},
      {TENON_ELEMENT_U64, AtomicType::kU64, !counts},
      {TENON_ELEMENT_I64, AtomicType::kI64, compares},
      {TENON_ELEMENT_F16, AtomicType::kF16, adds || compares},
      {TENON_ELEMENT_BF16, AtomicType::kBf16, adds || compares},
      {TENON_ELEMENT_F32, AtomicType::kF32, adds},
      {TENON_ELEMENT_F32_FTZ, AtomicType::kF32, adds},
      {TENON_ELEMENT_F64, AtomicType::kF64, adds},
  };
  for (const auto& choice : choices) {
    if (choice.element == element && choice.allowed) return {op, choice.type};
  }
  Fail(Fault::kUndefined, "this reduction does not take the map's element, number %d", element);
}

uint64_t FractionalPolicy(float fraction) {
  if (!(fraction > 0 && fraction <= 1)) {
    Fail(Fault::kUndefined, "the fraction is %g, and must be above 0 and at most 1", fraction);
  }
  return 0;
}

uint64_t RangePolicy(uint32_t bytes, uint32_t total_bytes) {
  if (bytes > total_bytes) {
    Fail(Fault::kUndefined, "the range's %u bytes exceed its total of %u", bytes, total_bytes);
  }
  return 0;
}

void DiscardLine(void* address) {
  std::memset(Global(address, kLineBytes, kLineBytes), 0xfd, kLineBytes);
}

}  // namespace tenon::sim
