#include "intrinsics/sim/core/spin_watch.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "intrinsics/host/backend.h"
#include "intrinsics/sim/core/scheduler.h"

namespace tenon::sim {
namespace {

constexpr long kPeriodNanoseconds = 1000000;

struct Sample {
  uint64_t now;
  std::array<uint64_t, 31> registers;

  bool operator==(const Sample&) const = default;
};

thread_local Sample last_sample;

const void* ModuleOf(const void* code) {
  Dl_info module;
  return dladdr(code, &module) != 0 ? module.dli_fbase : nullptr;
}

void TakeSample(int /*signal*/, siginfo_t* info, void* context) {
  Scheduler* scheduler = Scheduler::IfRunning();
  if (scheduler == nullptr || info->si_code != SI_TIMER) return;
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  Sample sample = {scheduler->now()};
#ifdef __x86_64__
  std::copy_n(machine.gregs, REG_RIP, sample.registers.begin());
  const auto* code = reinterpret_cast<const void*>(machine.gregs[REG_RIP]);
#else
  std::ranges::copy(machine.regs, sample.registers.begin());
  const auto* code = reinterpret_cast<const void*>(machine.pc);
#endif
  if (sample == std::exchange(last_sample, sample) &&
      ModuleOf(code) == ModuleOf(info->si_value.sival_ptr)) {
    scheduler->InterruptSpin();
  }
}

}  // namespace

SpinWatch::SpinWatch(void (*kernel)()) {
  // The handler switches to other fibers, which must be open to the signal too.
  struct sigaction action = {};
  action.sa_sigaction = TakeSample;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGVTALRM;
  event.sigev_value.sival_ptr = reinterpret_cast<void*>(kernel);
  event._sigev_un._tid = gettid();
  last_sample = {};
  if (sigaction(SIGVTALRM, &action, nullptr) != 0 ||
      timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) != 0) {
    host::Fail(TENON_ERROR_SYSTEM, "cannot make a timer: ", std::strerror(errno));
  }
  const itimerspec period = {{0, kPeriodNanoseconds}, {0, kPeriodNanoseconds}};
  timer_settime(timer_, 0, &period, nullptr);
}

SpinWatch::~SpinWatch() { timer_delete(timer_); }

}  // namespace tenon::sim
