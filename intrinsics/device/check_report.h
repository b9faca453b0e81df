// How the checked build ends a kernel. docs/checked.md has the whole design.
#include "intrinsics/device/composite.h"

#ifndef TENON_DEVICE_CHECK_REPORT_H_
#define TENON_DEVICE_CHECK_REPORT_H_
#ifdef TENON_CHECKED

#include "tenon/check_state.h"

#ifdef TENON_INLINE_PTX
#define TENON_CHECK_CALLER __func__
#define TENON_PRINTF printf
#else
// The library's builder turns a call of this into the name of the function that the kernel called.
extern "C" TENON_DEVICE const char* TenonCaller();
#define TENON_CHECK_CALLER TenonCaller()
#define TENON_PRINTF __builtin_printf
// NOLINTNEXTLINE(misc-definitions-in-headers): it is weak
TENON_DEVICE __attribute__((weak)) tenon_check_state tenon_checks = {
    TENON_CHECK_VERSION, TENON_WAIT_LIMIT_MS, nullptr, 0, 0, 0, {}};
#endif

// Whoever has the finished PTX may put code in place of these comments, which list its operands.
#define TENON_MARK(name_and_operands) "// tenon_check " name_and_operands "\n"

#define TENON_UNLIKELY(condition) (__builtin_expect(condition, 0) != 0)

namespace tenon::check {

// A shared address has its block's rank in the top byte.
constexpr uint32_t kRankShift = 24, kOffsetMask = (1 << kRankShift) - 1;

struct Site {
  const char* function;
  const char* place;  // null where the PTX has no lines
};

TENON_INLINE Site Here(const char* function) {
  Site site = {};
  asm volatile("mov.u64 %0, %2; " TENON_MARK("function %0") "mov.u64 %1, 0; " TENON_MARK("place %1")
               : "=l"(site.function), "=l"(site.place)
               : "l"(function));
  return site;
}

TENON_INLINE bool CallsReporter() {
  uint32_t calls = 0;
  asm volatile("mov.u32 %0, 1; " TENON_MARK("calls %0") : "=r"(calls));
  return calls != 0;
}

TENON_INLINE volatile tenon_check_state& State() { return tenon_checks; }

// The unit is 2^20 nanoseconds, which needs no division.
TENON_INLINE uint32_t Milliseconds() { return static_cast<uint32_t>(tenon_globaltimer() >> 20); }

TENON_INLINE uint32_t Thread() {
  return tenon_tid_x() + tenon_ntid_x() * (tenon_tid_y() + tenon_ntid_y() * tenon_tid_z());
}

TENON_INLINE uint32_t Block() {
  return tenon_ctaid_x() +
         tenon_nctaid_x() * (tenon_ctaid_y() + tenon_nctaid_y() * tenon_ctaid_z());
}

// The same number in all the blocks of a cluster.
TENON_INLINE uint32_t Cluster() {
  if (TENON_SM < 90) return Block();
  return tenon_clusterid_x() +
         tenon_nclusterid_x() * (tenon_clusterid_y() + tenon_nclusterid_y() * tenon_clusterid_z());
}

TENON_INLINE uint32_t ActiveLanes() {
  uint32_t lanes = 0;
  asm volatile("activemask.b32 %0;" : "=r"(lanes));
  return lanes;
}

TENON_INLINE uint32_t TakeTicket() {
  uint32_t ticket = 0;
  asm volatile("atom.add.u32 %0, [%1], 1;" : "=r"(ticket) : "l"(&tenon_checks.reporters));
  return ticket;
}

// Gives the index after the zero that ends it.
TENON_INLINE uint32_t CopyText(volatile char* to, uint32_t at, const char* text, uint32_t end) {
  TENON_NO_UNROLL
  while (text != nullptr && *text != 0 && at < end) to[at++] = *text++;
  to[at] = 0;
  return at + 1;
}

// Not inlined, so that a check stays small. A null `subject` means a wait.
[[noreturn]] static TENON_DEVICE __attribute__((noinline, unused)) void TenonReport(
    const char* function, const char* place, const char* subject, const char* rule, uint32_t a,
    uint32_t b, uint32_t c, uint32_t d, uint32_t e) {
  if ((ActiveLanes() & ((1U << tenon_laneid()) - 1)) == 0) {
    const uint32_t ticket = TakeTicket();
    if (State().reports != nullptr) {
      if (ticket < TENON_CHECK_REPORTS) {
        volatile tenon_check_report& report = State().reports->reports[ticket];
        report.values[0] = a;
        report.values[1] = b;
        report.values[2] = c;
        report.values[3] = d;
        report.values[4] = e;
        const uint32_t threads = tenon_ntid_x() * tenon_ntid_y() * tenon_ntid_z();
        report.warp = Block() * ((threads + 31) / 32) + Thread() / 32;
        report.grid[0] = tenon_nctaid_x();
        report.grid[1] = tenon_nctaid_y();
        report.thread = static_cast<uint16_t>(Thread());
        report.block_threads = static_cast<uint16_t>(threads);
        uint32_t at = CopyText(report.text, 0, function, 100);
        at = CopyText(report.text, at, place, 260);
        at = CopyText(report.text, at, subject, 290);
        CopyText(report.text, at, rule, TENON_CHECK_TEXT_BYTES - 1);
        asm volatile("fence.acq_rel.sys;" : : : "memory");
        report.addresses[2] = subject != nullptr;
        report.addresses[0] = 1;
        asm volatile("fence.acq_rel.sys;" : : : "memory");
      }
    } else {
      while (State().printed != ticket) tenon_nanosleep(1000);
      asm volatile("fence.acq_rel.gpu;" : : : "memory");
      if (ticket == 0) State().first_cluster = Cluster();
      // One broken rule, or all the waits of one cluster.
      if (ticket == 0 || (subject == nullptr && State().first_cluster == Cluster())) {
        TENON_PRINTF("tenon: block (%u, %u, %u), thread %u, in %s%s%s: %s", tenon_ctaid_x(),
                     tenon_ctaid_y(), tenon_ctaid_z(), Thread(), function,
                     place != nullptr ? " at " : "", place != nullptr ? place : "",
                     subject != nullptr ? subject : "waited too long for ");
        TENON_PRINTF(rule, a, b, c, d, e);
        TENON_PRINTF("%c", '\n');
      }
      asm volatile("fence.acq_rel.gpu;" : : : "memory");
      State().printed = ticket + 1;
    }
  }
  const uint32_t start = Milliseconds();
  while (Milliseconds() - start < TENON_CHECK_GRACE_MS) tenon_nanosleep(1000000);
  asm volatile("trap;");
  __builtin_unreachable();
}

enum class Failure {
  kTrap,      // which the default build has too
  kArgument,  // which the launcher may leave out
  kWait,
};

#define TENON_MARK_REPORT(name)                                                           \
  asm volatile(TENON_MARK(name " %0, %1, %2, %3, %4, %5, %6, %7, %8")                     \
               :                                                                          \
               : "l"(site.function), "l"(site.place), "l"(subject), "l"(rule), "r"(v[0]), \
                 "r"(v[1]), "r"(v[2]), "r"(v[3]), "r"(v[4]))

// Tenon's launcher puts its own code at the mark, in place of the call. That ends the kernel too,
// but may seem to ptxas to go on: see intrinsics/host/inline_reports.cc.
template <Failure kFailure = Failure::kArgument, class... Values>
TENON_INLINE void Fail(const char* function, const char* subject, const char* rule,
                       Values... values) {
  const Site site = Here(function);
  const uint32_t v[TENON_CHECK_VALUES] = {static_cast<uint32_t>(values)...};
  if (kFailure == Failure::kTrap) TENON_MARK_REPORT("trap");
  if (kFailure == Failure::kArgument) TENON_MARK_REPORT("argument");
  if (kFailure == Failure::kWait) TENON_MARK_REPORT("overdue");
  if (!CallsReporter()) return;
  TenonReport(site.function, site.place, subject, rule, v[0], v[1], v[2], v[3], v[4]);
}

}  // namespace tenon::check

#endif  // TENON_CHECKED
#endif  // TENON_DEVICE_CHECK_REPORT_H_
