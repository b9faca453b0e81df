#include "codegen/cli/crash_guard.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>

namespace tenon {
namespace {

// Far above what a valid input takes: LLVM reads over 5 MB a second, into about 30 times its size.
constexpr time_t kBaseSeconds = 5;
constexpr size_t kBytesPerSecond = 1 << 20;
constexpr rlim_t kBaseMemory = 1 << 30;
constexpr rlim_t kMemoryPerByte = 200;

// Not on the heap, which may be what is damaged.
char last_words[4096];
char signal_stack[1 << 16];

void Exit(int /*signal*/) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, last_words, strlen(last_words));
  _exit(1);
}

void InstallHandlers() {
  const stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof(signal_stack)};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = Exit;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGVTALRM}) {
    sigaction(signal, &action, nullptr);
  }
  std::set_new_handler([] { Exit(0); });
}

void SetLimits(time_t seconds, rlim_t memory) {
  const itimerval timer = {.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
  static const rlimit original = [] {
    rlimit limit = {};
    getrlimit(RLIMIT_DATA, &limit);
    return limit;
  }();
  const rlimit limit = {std::min(memory, original.rlim_cur), original.rlim_max};
  setrlimit(RLIMIT_DATA, &limit);
}

}  // namespace

void GuardAgainstCrash(const LinkInput* reading) {
  const std::string message = reading
                                  ? reading->name + " is damaged: LLVM's reader failed on it"
                                  : "LLVM failed while compiling the input, which may be damaged";
  std::snprintf(last_words, sizeof(last_words), "tenon: error: %s\n", message.c_str());
  InstallHandlers();
  if (!reading) return SetLimits(0, RLIM_INFINITY);
  // The larger inputs are in memory too.
  static size_t largest = 0;
  largest = std::max(largest, reading->contents.size());
  SetLimits(kBaseSeconds + reading->contents.size() / kBytesPerSecond,
            kBaseMemory + largest * kMemoryPerByte);
}

}  // namespace tenon
