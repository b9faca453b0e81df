// What a primitive calls in the checked build. codegen/catalog/checks.cc chooses, from its entry.
// Each takes the caller's name, the name of a parameter and three numbers.
#ifndef TENON_DEVICE_CHECKS_H_
#define TENON_DEVICE_CHECKS_H_
#ifdef TENON_CHECKED

#include "intrinsics/device/check_report.h"

namespace tenon::check {

// A shared address has its block's rank in the top byte.
constexpr uint32_t kRankShift = 24, kOffsetMask = (1 << kRankShift) - 1;

TENON_INLINE uint32_t SharedEnd() { return tenon_dynamic_shared(1) + tenon_dynamic_smem_size(); }

TENON_INLINE uint32_t ClusterBlocks() { return TENON_SM >= 90 ? tenon_cluster_nctarank() : 1; }

TENON_INLINE bool HasClusterSize() {
  uint32_t has = 0;
  asm("{\n.reg .pred p;\nmov.pred p, %%is_explicit_cluster;\nselp.u32 %0, 1, 0, p;\n}" : "=r"(has));
  return has != 0;
}

// `offset` is below the end only if the address has a rank that it may have.
TENON_INLINE void RequireShared(const char* function, const char* name, uint32_t address,
                                uint32_t offset, uint32_t alignment, uint32_t bytes) {
  const uint32_t end = SharedEnd() & kOffsetMask;
  const bool misaligned = address % alignment != 0;
  if (!(misaligned | (bytes > end) | (offset > end - bytes))) return;
  const bool is_peers = address >> kRankShift < ClusterBlocks() && offset > kOffsetMask;
  Fail(function, name,
       misaligned ? " is %#x, which is not aligned to %u"
       : is_peers ? " is %#x, an address of the block with rank %u, but must be this block's own"
                  : " is %#x, and %u bytes from there pass the end of shared memory, at %#x",
       address,
       misaligned ? alignment
       : is_peers ? address >> kRankShift
                  : bytes,
       end);
}

TENON_INLINE bool TryWait(tenon_shared_t mbarrier, uint32_t parity, bool suspends, bool cluster) {
  if (TENON_SM >= 90) {
    if (suspends && cluster) return tenon_mbarrier_try_wait_parity_cluster(mbarrier, parity) != 0;
    if (suspends) return tenon_mbarrier_try_wait_parity(mbarrier, parity) != 0;
    if (cluster) return tenon_mbarrier_test_wait_parity_cluster(mbarrier, parity) != 0;
  }
  return tenon_mbarrier_test_wait_parity(mbarrier, parity) != 0;
}

TENON_INLINE volatile uint32_t& Pulse() {
  return State().pulses[(tenon_ctaid_x() + 37 * tenon_ctaid_y()) % TENON_CHECK_PULSES][0];
}

// The limit counts from the last time that any wait in the block had to wait. So a warp may sit out
// a long kernel whose other warps go on.
TENON_INLINE bool IsOverdue() {
  if (State().reporters != 0) return true;
  const uint32_t since = Pulse();
  if (since == 0) {
    Pulse() = Milliseconds();
    return false;
  }
  const uint32_t limit = State().wait_limit_ms;
  return limit != 0 && static_cast<int32_t>(Milliseconds() - since) > static_cast<int32_t>(limit);
}

[[noreturn]] TENON_INLINE void FailWait(const char* function, tenon_shared_t mbarrier,
                                        uint32_t parity) {
  // PTX keeps an mbarrier's bits opaque. These are Hopper's, whose counts rise to zero.
  uint64_t bits = 0;
  if (TENON_SM == 90) {
    // They lie in a cache of their own, which mbarrier.inval writes back. Other waits go on.
    asm volatile("mbarrier.inval.shared.b64 [%1];\nld.relaxed.sys.shared.b64 %0, [%1];"
                 : "=l"(bits)
                 : "r"(mbarrier)
                 : "memory");
  }
  const uint32_t expected = -static_cast<uint32_t>(bits >> 1) & 0xfffff;
  const uint32_t pending = -static_cast<uint32_t>(bits >> 43) & 0xfffff;
  const int32_t bytes = -(static_cast<int32_t>(static_cast<uint32_t>(bits >> 21) << 11) >> 11);
  Fail(function, nullptr,
       TENON_SM == 90
           ? "parity %u of the mbarrier at %#x, which lacks %u of %u arrivals and %d bytes"
           : "parity %u of the mbarrier at %#x",
       parity, mbarrier & kOffsetMask, pending, expected, bytes);
}

// Counted from the first that is traced.
TENON_INLINE uint32_t TracedBlock() {
  uint32_t first = 0;
  asm("mov.u32 %0, 0" TENON_MARK("first_block") : "=r"(first));
  return Block() - first;
}

// The count is read twice, since ptxas drops the tracing only for a plain test against zero.
TENON_INLINE bool IsTraced() {
  uint32_t any = 0;
  uint32_t blocks = 0;
  asm("mov.u32 %0, 0" TENON_MARK("blocks") "mov.u32 %1, 0" TENON_MARK("blocks")
      : "=r"(any), "=r"(blocks));
  return any != 0 && TracedBlock() < blocks;
}

TENON_INLINE void Trace(const char* function, uint32_t start) {
  const uint64_t now = tenon_clock64();
  const uint32_t cycles = static_cast<uint32_t>(now) - start;
  if (cycles < TENON_TRACE_CYCLES) return;
  const Site site = Here(function);
  // In one statement, so that no part of it is kept in registers between waits. The lanes all
  // write the same words.
  asm volatile(
      "{\n.reg .b32 warp, size, index;\n.reg .b64 slot, word;\n"
      "mov.u32 warp, %%tid.z;\nmov.u32 size, %%ntid.y;\nmov.u32 index, %%tid.y;\n"
      "mad.lo.u32 warp, warp, size, index;\nmov.u32 size, %%ntid.x;\nmov.u32 index, %%tid.x;\n"
      "mad.lo.u32 warp, warp, size, index;\nshr.u32 warp, warp, 5;\n"
      "mad.lo.u32 warp, %1, %7, warp;\nmad.lo.u32 index, warp, %8, %2;\n"
      "ld.u64 slot, [%0];\nmad.wide.u32 slot, index, 32, slot;\n"
      "mov.u64 word, %%gridid;\ncvt.u32.u64 index, word;\nmov.b64 word, {%4, index};\n"
      "st.relaxed.cta.global.v2.u64 [slot], {%3, word};\n"
      "st.relaxed.cta.global.v2.u64 [slot+16], {%5, %6};\n}"
      :
      : "l"(&tenon_checks.trace), "r"(TracedBlock()),
        "r"(start / TENON_TRACE_CYCLES % TENON_TRACE_SLOTS), "l"(now - cycles), "r"(cycles),
        "l"(site.function), "l"(site.place), "n"(int{TENON_TRACE_WARPS}),
        "n"(int{TENON_TRACE_SLOTS}));
}

TENON_INLINE uint32_t Clock() {
  uint32_t cycles = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles));
  return cycles;
}

TENON_INLINE void Wait(const char* function, tenon_shared_t mbarrier, uint32_t parity,
                       bool suspends, bool cluster) {
  constexpr uint32_t kCyclesBetweenLooks = 1 << 20;
  const uint32_t start = IsTraced() ? Clock() : 0;
  if (!TryWait(mbarrier, parity, suspends, cluster)) {
    Pulse() = 0;
    uint32_t looked = Clock();
    while (!TryWait(mbarrier, parity, suspends, cluster)) {
      if (Clock() - looked < kCyclesBetweenLooks) continue;
      if (IsOverdue()) FailWait(function, mbarrier, parity);
      looked = Clock();
    }
  }
  if (IsTraced()) Trace(function, start);
}

}  // namespace tenon::check

#define TENON_CHECK_ROUTINE(routine, a, b, c)                                             \
  TENON_COMPOSITE void TenonCheck##routine(                                               \
      [[maybe_unused]] const char* function, [[maybe_unused]] const char* name,           \
      [[maybe_unused]] uint64_t a /* NOLINT */, [[maybe_unused]] uint32_t b /* NOLINT */, \
      [[maybe_unused]] uint32_t c /* NOLINT */)

TENON_CHECK_ROUTINE(Shared, address, alignment, bytes) {
  using namespace tenon::check;
  const auto at = static_cast<uint32_t>(address);
  RequireShared(function, name, at, at - (SharedEnd() & ~kOffsetMask), alignment, bytes);
}

TENON_CHECK_ROUTINE(Peer, address, alignment, bytes) {
  using namespace tenon::check;
  const auto at = static_cast<uint32_t>(address);
  if (at >> kRankShift >= ClusterBlocks()) {
    Fail(function, name, " is %#x, an address of rank %u, and the cluster's size is %u", at,
         at >> kRankShift, ClusterBlocks());
  }
  RequireShared(function, name, at, at & kOffsetMask, alignment, bytes);
}

TENON_CHECK_ROUTINE(Multiple, value, unit, unused) {
  if (value % unit == 0) return;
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
  if (start % 16 == 0) return;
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
  tenon::check::Fail(function, name, " is %d, which is not one of its legal values", value);
}

TENON_CHECK_ROUTINE(Trap, unused, unused_too, unused_as_well) {
  tenon::check::Fail(function, "", "the kernel asked to stop");
}

// The form has 1 for try_wait, and 2 for the cluster's scope.
TENON_CHECK_ROUTINE(Wait, mbarrier, parity, form) {
  tenon::check::Wait(function, static_cast<uint32_t>(mbarrier), parity, (form & 1) != 0,
                     (form & 2) != 0);
}

#endif  // TENON_CHECKED
#endif  // TENON_DEVICE_CHECKS_H_
