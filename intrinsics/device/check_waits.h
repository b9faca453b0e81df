// The checked build's waits, which have a limit.
#ifndef TENON_DEVICE_CHECK_WAITS_H_
#define TENON_DEVICE_CHECK_WAITS_H_
#ifdef TENON_CHECKED

#include "intrinsics/device/check_report.h"

namespace tenon::check {

// The limit counts from the last time that any wait in the block had to wait. So a warp may sit out
// a long kernel whose other warps go on.
class Patience {
 public:
  TENON_INLINE Patience() : looked_(Clock()) { Pulse() = 0; }

  TENON_INLINE bool HasRunOut() {
    constexpr uint32_t kCyclesBetweenLooks = 1 << 20;
    if (Clock() - looked_ < kCyclesBetweenLooks) return false;
    looked_ = Clock();
    if (State().reporters != 0) return true;
    const uint32_t since = Pulse();
    if (since == 0) {
      Pulse() = Milliseconds();
      return false;
    }
    const uint32_t limit = State().wait_limit_ms;
    return limit != 0 && static_cast<int32_t>(Milliseconds() - since) > static_cast<int32_t>(limit);
  }

 private:
  static TENON_INLINE uint32_t Clock() {
    uint32_t cycles = 0;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles));
    return cycles;
  }

  static TENON_INLINE volatile uint32_t& Pulse() {
    // Volatile, so that the address is not kept in registers between waits.
    uint32_t x = 0;
    asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(x));
    return State().pulses[(x + 37 * tenon_ctaid_y()) % TENON_CHECK_PULSES][0];
  }

  uint32_t looked_;
};

// Not the library's functions, which would check the address again.
#define TENON_TRY_WAIT(form)                         \
  asm volatile("{\n.reg .pred done;\nmbarrier." form \
               ".shared.b64 done, [%1], %2;\n"       \
               "selp.u32 %0, 1, 0, done;\n}"         \
               : "=r"(done)                          \
               : "r"(mbarrier), "r"(parity)          \
               : "memory")

TENON_INLINE bool TryWait(tenon_shared_t mbarrier, uint32_t parity, bool suspends, bool cluster) {
  uint32_t done = 0;
  if (TENON_SM >= 90 && suspends && cluster) {
    TENON_TRY_WAIT("try_wait.parity.acquire.cluster");
  } else if (TENON_SM >= 90 && suspends) {
    TENON_TRY_WAIT("try_wait.parity");
  } else if (TENON_SM >= 90 && cluster) {
    TENON_TRY_WAIT("test_wait.parity.acquire.cluster");
  } else {
    TENON_TRY_WAIT("test_wait.parity");
  }
  return done != 0;
}

TENON_INLINE void FailMbarrier(const char* function, tenon_shared_t mbarrier, uint32_t parity) {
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
  Fail<Failure::kWait>(
      function, nullptr,
      TENON_SM == 90
          ? "parity %u of the mbarrier at %#x, which lacks %u of %u arrivals and %d bytes"
          : "parity %u of the mbarrier at %#x",
      parity, mbarrier & kOffsetMask, pending, expected, bytes);
}

TENON_INLINE void Wait(const char* function, tenon_shared_t mbarrier, uint32_t parity,
                       bool suspends, bool cluster) {
  uint32_t start = 0;
  asm volatile("mov.u32 %0, 0; " TENON_MARK("waiting %0") : "=r"(start));
  if (TENON_UNLIKELY(!TryWait(mbarrier, parity, suspends, cluster))) {
    Patience patience;
    TENON_NO_UNROLL
    do {
      if (TENON_UNLIKELY(patience.HasRunOut())) FailMbarrier(function, mbarrier, parity);
    } while (!TryWait(mbarrier, parity, suspends, cluster));
  }
  const Site site = Here(function);
  asm volatile(TENON_MARK("waited %0, %1, %2") : : "r"(start), "l"(site.function), "l"(site.place));
}

// Lanes that are apart meet in memory first. If another warp has taken the entry, or nobody has
// filled in the mark, they are not checked.
TENON_INLINE void AwaitLanes(const char* function, uint32_t mask, uint32_t kind, bool is_exchange) {
  if (!TENON_UNLIKELY((mask & ~ActiveLanes()) != 0)) return;
  uint64_t entry = 0;
  uint32_t warp = 0;
  asm volatile("mov.u64 %0, 0; mov.u32 %1, 0; " TENON_MARK("lanes %0, %1") TENON_MARK("tracked %0")
               : "=l"(entry), "=r"(warp));
  if (is_exchange) asm volatile(TENON_MARK("exchange %0") : "+l"(entry));
  if (entry == 0) return;
  const uint32_t here = ActiveLanes();
  const uint64_t arrivals = entry + uint64_t{4} * (2 + kind);
  uint32_t owner = 0, exited = 0, arrived = 0;
  Patience patience;
  TENON_NO_UNROLL
  while (true) {
    asm volatile(
        "red.relaxed.gpu.global.or.b32 [%4], %5;\nld.relaxed.gpu.global.u32 %2, [%4];\n"
        "ld.relaxed.gpu.global.v2.u32 {%0, %1}, [%3];"
        : "=r"(owner), "=r"(exited), "=r"(arrived)
        : "l"(entry), "l"(arrivals), "r"(here));
    const uint32_t missing = mask & ~(exited | arrived);
    if (owner != warp || missing == 0) break;
    if (patience.HasRunOut()) {
      Fail<Failure::kWait>(function, nullptr, "the lanes %#x, which must make this call too",
                           missing);
    }
    tenon_nanosleep(500);
  }
  // No lane takes its bit back before the others have seen it.
  asm volatile("bar.warp.sync %0;" : : "r"(mask));
  if (owner != warp) return;
  asm volatile("red.relaxed.gpu.global.and.b32 [%0], %1;"
               :
               : "l"(arrivals), "r"(~(1U << tenon_laneid())));
}

}  // namespace tenon::check

#endif  // TENON_CHECKED
#endif  // TENON_DEVICE_CHECK_WAITS_H_
