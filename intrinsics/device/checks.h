// What a primitive calls in the checked build. codegen/catalog/checks.cc chooses, from its entry.
// Each takes the caller's name, the name of a parameter and three numbers.
#ifndef TENON_DEVICE_CHECKS_H_
#define TENON_DEVICE_CHECKS_H_
#ifdef TENON_CHECKED

#include "intrinsics/device/check_report.h"
#include "intrinsics/device/check_waits.h"

namespace tenon::check {

TENON_INLINE uint32_t SharedEnd() { return tenon_dynamic_shared(1) + tenon_dynamic_smem_size(); }

TENON_INLINE uint32_t ClusterBlocks() { return TENON_SM >= 90 ? tenon_cluster_nctarank() : 1; }

TENON_INLINE bool HasClusterSize() {
  uint32_t has = 0;
  asm("{\n.reg .pred p;\nmov.pred p, %%is_explicit_cluster;\nselp.u32 %0, 1, 0, p;\n}" : "=r"(has));
  return has != 0;
}

TENON_INLINE void FailShared(const char* function, const char* name, uint32_t address,
                             uint32_t alignment, uint32_t bytes, bool may_be_peers) {
  const uint32_t rank = address >> kRankShift, end = SharedEnd();
  const bool is_misaligned = address % alignment != 0;
  const bool has_wrong_rank = may_be_peers ? rank >= ClusterBlocks()
                                           : (rank != end >> kRankShift) & (rank < ClusterBlocks());
  Fail(function, name,
       is_misaligned     ? " is %#x, which is not aligned to %u"
       : !has_wrong_rank ? " is %#x, and %u bytes from there pass the end of shared memory, at %#x"
       : may_be_peers
           ? " is %#x, an address of rank %u, and the cluster's size is %u"
           : " is %#x, an address of the block with rank %u, but must be this block's own",
       address,
       is_misaligned    ? alignment
       : has_wrong_rank ? rank
                        : bytes,
       may_be_peers && has_wrong_rank ? ClusterBlocks() : end & kOffsetMask);
}

// It has one report, since each is a piece of code in the kernel.
TENON_INLINE void RequireShared(const char* function, const char* name, uint32_t address,
                                uint32_t alignment, uint32_t bytes, bool may_be_peers) {
  const uint32_t end = SharedEnd() & kOffsetMask;
  // In the top byte, it leaves a rank that is not the block's own.
  const uint32_t offset = may_be_peers ? address & kOffsetMask : address ^ (SharedEnd() - end);
  const bool is_outside = (bytes > end) | (offset > end - bytes) |
                          (may_be_peers & (address >= ClusterBlocks() << kRankShift));
  if (TENON_UNLIKELY(is_outside | (address % alignment != 0))) {
    FailShared(function, name, address, alignment, bytes, may_be_peers);
  }
}

}  // namespace tenon::check

#define TENON_CHECK_ROUTINE(routine, a, b, c)                                             \
  TENON_COMPOSITE void TenonCheck##routine(                                               \
      [[maybe_unused]] const char* function, [[maybe_unused]] const char* name,           \
      [[maybe_unused]] uint64_t a /* NOLINT */, [[maybe_unused]] uint32_t b /* NOLINT */, \
      [[maybe_unused]] uint32_t c /* NOLINT */)

TENON_CHECK_ROUTINE(Shared, address, alignment, bytes) {
  tenon::check::RequireShared(function, name, static_cast<uint32_t>(address), alignment, bytes,
                              /*may_be_peers=*/false);
}

TENON_CHECK_ROUTINE(Peer, address, alignment, bytes) {
  tenon::check::RequireShared(function, name, static_cast<uint32_t>(address), alignment, bytes,
                              /*may_be_peers=*/true);
}

TENON_CHECK_ROUTINE(Multiple, value, unit, unused) {
  if (!TENON_UNLIKELY(value % unit != 0)) return;
  tenon::check::Fail(function, name, " is %u past a multiple of %u", value % unit, unit);
}

TENON_CHECK_ROUTINE(Range, value, least, most) {
  if (value >= least && value <= most) return;
  tenon::check::Fail(function, name, " is %d, and must be %u to %u", value, least, most);
}

TENON_CHECK_ROUTINE(Ranks, mask, unused, unused_too) {
  using namespace tenon::check;
  const uint32_t ranks = mask & 0xffff;
  if (ranks >> ClusterBlocks() == 0) return;
  Fail(function, name, " is %#x, which names a rank beyond the cluster's size, %u", ranks,
       ClusterBlocks());
}

TENON_CHECK_ROUTINE(Cluster, unused, unused_too, unused_as_well) {
  if (TENON_SM < 90 || tenon::check::HasClusterSize()) return;
  tenon::check::Fail(function, "", "it needs a launch with a cluster size, even one of 1");
}

// Where the element type and the interleave are, ptxas's code for tensormap.replace shows.
TENON_CHECK_ROUTINE(BoxStart, map, start, unused) {
  if (!TENON_UNLIKELY(start % 16 != 0)) return;
  const uint32_t format = reinterpret_cast<const uint32_t*>(map)[2];
  constexpr uint64_t kElementBytes =
      0x0004428442884421;  // a digit for each type; 0 if below a byte
  const uint32_t bytes = kElementBytes >> (format >> 7 & 15) * 4 & 15;
  if (start * bytes % 16 == 0 || (format >> 11 & 3) != 0) return;
  tenon::check::Fail(function, name,
                     " is %d, and a box of %u-byte elements must start at a multiple of 16 bytes",
                     start, bytes);
}

TENON_CHECK_ROUTINE(Illegal, value, unused, unused_too) {
  using namespace tenon::check;
  Fail<Failure::kTrap>(function, name, " is %d, which is not one of its legal values", value);
}

TENON_CHECK_ROUTINE(Trap, unused, unused_too, unused_as_well) {
  using namespace tenon::check;
  Fail<Failure::kTrap>(function, "", "the kernel asked to stop");
}

TENON_CHECK_ROUTINE(Lanes, mask, kind, is_exchange) {
  tenon::check::AwaitLanes(function, static_cast<uint32_t>(mask), kind, is_exchange != 0);
}

// The form has 1 for try_wait, and 2 for the cluster's scope.
TENON_CHECK_ROUTINE(Wait, mbarrier, parity, form) {
  tenon::check::Wait(function, static_cast<uint32_t>(mbarrier), parity, (form & 1) != 0,
                     (form & 2) != 0);
}

#endif  // TENON_CHECKED
#endif  // TENON_DEVICE_CHECKS_H_
