#include "intrinsics/sim/basics.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "intrinsics/sim/accumulators.h"
#include "intrinsics/sim/core/collective.h"
#include "intrinsics/sim/core/report.h"
#include "intrinsics/sim/core/schedule.h"
#include "intrinsics/sim/core/scheduler.h"
#include "intrinsics/sim/core/symbols.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kRegistersPerLane = 65536 / kWarpSize;
constexpr uint32_t kSharedUnit = 128;
constexpr uint32_t kLongestSleep = 1000000;

// What each warp has asked for. The count at entry is ptxas's choice, so it stands as zero.
struct RegisterFile : State {
  uint32_t Total() const { return std::accumulate(std::begin(by_warp), std::end(by_warp), 0U); }

  void ThreadExited(Thread& thread) override {
    if (thread.warp->live != 0) return;
    by_warp[thread.warp->index] = 0;
    waiters.WakeAll();
  }

  uint32_t by_warp[32] = {};
  WaitList waiters;
};

}  // namespace

Registers Ids() {
  const Thread& thread = ThisThread();
  const Block& block = *thread.block;
  const Grid& grid = ThisGrid();
  return {.tid = thread.id,
          .ntid = grid.block_threads,
          .ctaid = block.id,
          .nctaid = grid.blocks,
          .cluster_ctaid = block.id_in_cluster,
          .cluster_nctaid = grid.cluster_blocks,
          .clusterid = block.cluster->id,
          .nclusterid = grid.clusters(),
          .cluster_ctarank = block.rank,
          .cluster_nctarank = static_cast<uint32_t>(grid.cluster_blocks.count()),
          .laneid = thread.lane(),
          .dynamic_smem_size = grid.shared_bytes,
          .smid = block.sm};
}

uint32_t AllocatedSharedBytes() {
  return (ThisGrid().shared_bytes + kSharedUnit - 1) / kSharedUnit * kSharedUnit;
}

uint32_t TargetSm() { return ThisGrid().sm; }
uint32_t TargetSharedBytes() { return Targets()[ThisGrid().target].shared_bytes; }

uint64_t Clock() {
  Poll();
  Progress();  // a loop on the clock does end
  return Now();
}

tenon_shared_t DynamicShared(uint32_t alignment) {
  if (!std::has_single_bit(alignment)) {
    Fail(Fault::kUndefined, "the alignment is %u, which is no power of two", alignment);
  }
  return (ThisBlock().rank << kRankShift) + std::max(kDynamicSharedOffset, alignment);
}

tenon_shared_t SharedAddress(const void* pointer) {
  const std::optional<tenon_peer_t> address = FromGeneric(pointer);
  if (!address) {
    Fail(Fault::kOutOfRange, "%p is not in dynamic shared memory, the only kind that is simulated",
         pointer);
  }
  return static_cast<tenon_shared_t>(*address);
}

void* SharedPointer(tenon_shared_t address) { return ToGeneric(Locate(address, 0, 1).address()); }

tenon_peer_t MapSharedRank(tenon_shared_t address, uint32_t rank) {
  return MapToRank(address, rank);
}

void LoadShared(void* values, tenon_shared_t address, uint32_t bytes) {
  LoadVector(static_cast<std::byte*>(values), bytes, address);
}

void StoreShared(tenon_shared_t address, const void* values, uint32_t bytes) {
  StoreVector(address, static_cast<const std::byte*>(values), bytes);
}

void StoreShared(tenon_shared_t address, const float* values, uint32_t bytes) {
  std::for_each_n(values, bytes / sizeof(float), RequireRetired);
  StoreShared(address, static_cast<const void*>(values), bytes);
}

void Fence() { NoteSynchronisation(); }
void FenceMbarrierInit() {}

void FenceProxyAsync(bool shared, bool /*global*/) {
  if (shared) FenceProxyAsync();
}

void SetMaxRegisters(bool increase, uint32_t registers) {
  RequireWholeWarp();
  Converge();
  RegisterFile& file = ThisBlock().states.Get<RegisterFile>();
  uint32_t& held = file.by_warp[ThisThread().warp->index];
  if (held != 0 && (increase ? registers < held : registers > held)) {
    Fail(Fault::kUndefined, "it cannot %s the limit from %u to %u", increase ? "raise" : "lower",
         held, registers);
  }
  while (increase && file.Total() - held + registers > kRegistersPerLane) {
    file.waiters.Wait([registers] { return Format("%u registers each to be free", registers); });
  }
  held = registers;
  if (!increase) file.waiters.WakeAll();
}

void Sleep(uint32_t nanoseconds) { Poll(std::min(nanoseconds, kLongestSleep)); }

void Trap() { Fail(Fault::kTrap, "the kernel stopped itself"); }
void ExitThread() { Scheduler::Running().EndThread(); }

}  // namespace tenon::sim
