#include "intrinsics/sim/core/fiber.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstdint>
#include <cstdlib>

// Weak, so that a sanitized kernel also works on a simulator that was built without.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __asan_unpoison_memory_region

namespace tenon::sim {
namespace {

namespace context = boost::context::detail;

constexpr size_t kStacksPerMapping = 64;
constexpr size_t kMappingBytes = kStacksPerMapping * StackPool::kStackBytes;
// MADV_GUARD_INSTALL, from Linux 6.13. With mprotect each guard would use up one of the 65,530
// mappings that a process may have.
constexpr int kInstallGuard = 102;

bool Sanitized() { return &__sanitizer_start_switch_fiber != nullptr; }

}  // namespace

StackPool::~StackPool() {
  for (std::byte* mapping : mappings_) {
    if (Sanitized()) __asan_unpoison_memory_region(mapping, kMappingBytes);
    munmap(mapping, kMappingBytes);
  }
}

std::byte* StackPool::Take() {
  if (free_.empty()) {
    void* mapping = mmap(nullptr, kMappingBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    mappings_.push_back(static_cast<std::byte*>(mapping));
    for (size_t offset = 0; offset < kMappingBytes; offset += kStackBytes) {
      free_.push_back(mappings_.back() + offset);
      madvise(free_.back(), getpagesize(), kInstallGuard);
    }
  }
  std::byte* stack = free_.back();
  free_.pop_back();
  return stack;
}

struct Fiber::Switch {
  Fiber* from;
  Fiber* to;

  static Fiber& Arrive(context::transfer_t transfer, void* fake_stack) {
    auto [from, to] = *static_cast<Switch*>(transfer.data);
    from->context_ = transfer.fctx;
    if (Sanitized()) __sanitizer_finish_switch_fiber(fake_stack, &from->bottom_, &from->size_);
    return *to;
  }

  // Uninstrumented, so that `message` is on the real stack, which outlives a fiber that leaves.
  [[gnu::no_sanitize_address]] static void Jump(Fiber& from, Fiber& to, bool returns) {
    void* fake_stack = nullptr;
    Switch message = {&from, &to};
    if (Sanitized()) {
      __sanitizer_start_switch_fiber(returns ? &fake_stack : nullptr, to.bottom_, to.size_);
    }
    const context::transfer_t transfer = context::jump_fcontext(to.context_, &message);
    Arrive(transfer, fake_stack);
  }
};

void Fiber::Prepare(std::byte* stack, void (*entry)()) {
  // Stagger the tops, or the hot end of every stack competes for the same cache sets.
  const size_t stagger = reinterpret_cast<uintptr_t>(stack) / StackPool::kStackBytes % 61 * 320;
  stack_ = stack;
  entry_ = entry;
  bottom_ = stack;
  size_ = StackPool::kStackBytes - stagger;
  if (Sanitized()) __asan_unpoison_memory_region(stack, size_);
  context_ = context::make_fcontext(stack + size_, size_, [](context::transfer_t transfer) {
    Switch::Arrive(transfer, nullptr).entry_();
  });
}

void Fiber::SwitchTo(Fiber& next) { Switch::Jump(*this, next, true); }

void Fiber::Leave(Fiber& next) {
  Switch::Jump(*this, next, false);
  std::abort();
}

}  // namespace tenon::sim
