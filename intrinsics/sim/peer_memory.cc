#include "intrinsics/sim/peer_memory.h"

#include <array>

#include "intrinsics/sim/basics.h"
#include "intrinsics/sim/core/mbarrier.h"
#include "intrinsics/sim/core/operation.h"
#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kBulkAlignment = 16;

Operation& BeginPeerWrite(Proxy proxy, SharedSpan to, Role role, tenon_peer_t mbarrier) {
  if (!ThisGrid().has_clusters) {
    Fail(Fault::kUndefined, "it is an illegal instruction in a launch with no cluster attribute");
  }
  if (QuerySharedRank(mbarrier) != to.block->rank) {
    Fail(Fault::kUndefined, "the destination is in rank %u, and the mbarrier in rank %u",
         to.block->rank, QuerySharedRank(mbarrier));
  }
  Operation& write = Operation::Begin(proxy);
  write.Own(to, role);
  write.Signal(MbarrierAt(mbarrier), to.bytes);
  return write;
}

}  // namespace

void* MapSharedRankGeneric(const void* pointer, uint32_t rank) {
  return ToGeneric(MapToRank(SharedAddress(pointer), rank));
}

uint32_t QuerySharedRank(tenon_peer_t address) {
  return static_cast<uint32_t>(address) >> kRankShift;
}

void StoreAsync(tenon_peer_t address, const void* values, uint32_t bytes, tenon_peer_t mbarrier) {
  const SharedSpan to = Locate(address, bytes, bytes);
  std::array<std::byte, 16> copy;
  std::memcpy(copy.data(), values, bytes);
  BeginPeerWrite(Proxy::kGeneric, to, Role::kDestination, mbarrier).Issue([to, copy] {
    std::memcpy(to.data(), copy.data(), to.bytes);
  });
}

void ReduceAsync(AtomicUpdate update, tenon_peer_t address, uint64_t value, tenon_peer_t mbarrier) {
  const SharedSpan to = Locate(address, update.bytes(), update.bytes());
  BeginPeerWrite(Proxy::kGeneric, to, Role::kReduction, mbarrier).Issue([update, to, value] {
    update.Apply(to.data(), &value, 1, /*global=*/false);
  });
}

void CopyToPeer(tenon_peer_t destination, tenon_shared_t source, uint32_t bytes,
                tenon_peer_t mbarrier, std::optional<AtomicUpdate> update) {
  if (bytes % kBulkAlignment != 0) {
    Fail(Fault::kMisaligned, "the size is %u, which is no multiple of 16", bytes);
  }
  const SharedSpan from = Locate(source, bytes, kBulkAlignment);
  const SharedSpan to = Locate(destination, bytes, kBulkAlignment);
  if (to.block == from.block) Fail(Fault::kUndefined, "the destination is in this block");
  Operation& copy =
      BeginPeerWrite(Proxy::kAsync, to, update ? Role::kReduction : Role::kDestination, mbarrier);
  copy.Capture(from);
  copy.Issue([to, update, &copy] {
    if (update) {
      update->Apply(to.data(), copy.snapshot.data(), to.bytes / update->bytes(), /*global=*/false);
    } else {
      std::memcpy(to.data(), copy.snapshot.data(), to.bytes);
    }
  });
}

}  // namespace tenon::sim
