// Fibers on Boost.Context's switch, made known to the address sanitizer.
#pragma once

#include <cstddef>
#include <vector>

namespace tenon::sim {

// Stacks are address space until they are touched, and are reused.
class StackPool {
 public:
  static constexpr size_t kStackBytes = size_t{256} << 10;

  StackPool() = default;
  StackPool(const StackPool&) = delete;
  ~StackPool();

  // Null when the system has no more memory.
  std::byte* Take();
  void Give(std::byte* stack) { free_.push_back(stack); }

 private:
  std::vector<std::byte*> mappings_;
  std::vector<std::byte*> free_;
};

// A fiber is never unwound: its frames may be those of any language.
class Fiber {
 public:
  // `entry` starts at the first switch to this fiber, and ends with Leave. A fiber that is not
  // prepared stands for the host's own stack.
  void Prepare(std::byte* stack, void (*entry)());
  std::byte* stack() const { return stack_; }

  void SwitchTo(Fiber& next);
  [[noreturn]] void Leave(Fiber& next);

 private:
  struct Switch;

  void* context_ = nullptr;
  std::byte* stack_ = nullptr;
  void (*entry_)() = nullptr;
  const void* bottom_ = nullptr;  // the sanitizer's view of the stack
  size_t size_ = 0;
};

}  // namespace tenon::sim
