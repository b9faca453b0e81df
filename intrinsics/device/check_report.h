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
    TENON_CHECK_VERSION, TENON_WAIT_LIMIT_MS, nullptr, nullptr, 0, 0, 0, {}};
#endif

// Whoever has the finished PTX may rewrite the instructions that have these comments.
#define TENON_MARK(name) "; // tenon_check " name "\n"

namespace tenon::check {

struct Site {
  const char* function;
  const char* place;  // null where the PTX has no lines
};

TENON_INLINE Site Here(const char* function) {
  Site site = {};
  asm volatile("mov.u64 %0, %2" TENON_MARK("function") "mov.u64 %1, 0" TENON_MARK("place")
               : "=l"(site.function), "=l"(site.place)
               : "l"(function));
  return site;
}

// A call of printf, even one that is never made, has ptxas serialise the kernel's wgmma.
TENON_INLINE bool MayPrint() {
  uint32_t may = 0;
  asm volatile("mov.u32 %0, 1" TENON_MARK("print") : "=r"(may));
  return may != 0;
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

TENON_INLINE bool IsFirstActiveLane() {
  uint32_t lanes = 0;
  asm volatile("activemask.b32 %0;" : "=r"(lanes));
  return (lanes & ((1U << tenon_laneid()) - 1)) == 0;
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
  asm volatile("// tenon_check enter %0, %1, %2, %3, %4, %5, %6, %7, %8"
               : "+l"(function), "+l"(place), "+l"(subject), "+l"(rule), "+r"(a), "+r"(b), "+r"(c),
                 "+r"(d), "+r"(e));
  if (IsFirstActiveLane()) {
    const uint32_t ticket = TakeTicket();
    if (State().reports != nullptr) {
      if (ticket < TENON_CHECK_REPORTS) {
        volatile tenon_check_report& report = State().reports[ticket];
        report.values[0] = a;
        report.values[1] = b;
        report.values[2] = c;
        report.values[3] = d;
        report.values[4] = e;
        report.is_wait = subject == nullptr;
        report.block[0] = tenon_ctaid_x();
        report.block[1] = tenon_ctaid_y();
        report.block[2] = tenon_ctaid_z();
        report.thread = Thread();
        report.block_threads = tenon_ntid_x() * tenon_ntid_y() * tenon_ntid_z();
        uint32_t at = CopyText(report.text, 0, function, 100);
        at = CopyText(report.text, at, place, 260);
        at = CopyText(report.text, at, subject, 290);
        CopyText(report.text, at, rule, TENON_CHECK_TEXT_BYTES - 1);
        asm volatile("fence.acq_rel.sys;" : : : "memory");
        report.is_written = 1;
        asm volatile("fence.acq_rel.sys;" : : : "memory");
      }
    } else if (MayPrint()) {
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
  // The other waiting warps need time to notice, and to report.
  constexpr uint32_t kGraceMilliseconds = 250;
  const uint32_t start = Milliseconds();
  while (Milliseconds() - start < kGraceMilliseconds) tenon_nanosleep(1000000);
  asm volatile("trap;");
  __builtin_unreachable();
}

template <class... Values>
[[noreturn]] TENON_INLINE void Fail(const char* function, const char* subject, const char* rule,
                                    Values... values) {
  const Site site = Here(function);
  const uint32_t v[TENON_CHECK_VALUES] = {static_cast<uint32_t>(values)...};
  // Tenon's launcher puts a copy of the reporter here.
  asm volatile("// tenon_check call %0, %1, %2, %3, %4, %5, %6, %7, %8"
               :
               : "l"(site.function), "l"(site.place), "l"(subject), "l"(rule), "r"(v[0]), "r"(v[1]),
                 "r"(v[2]), "r"(v[3]), "r"(v[4]));
  TenonReport(site.function, site.place, subject, rule, v[0], v[1], v[2], v[3], v[4]);
}

}  // namespace tenon::check

#endif  // TENON_CHECKED
#endif  // TENON_DEVICE_CHECK_REPORT_H_
