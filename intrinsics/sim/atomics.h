// atom and red, in any space.
#pragma once

#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/core/schedule.h"

namespace tenon::sim {

enum class AtomicOp { kAdd, kMin, kMax, kIncrement, kDecrement, kAnd, kOr, kXor, kExchange };
enum class AtomicType { kU32, kU64, kI32, kI64, kF32, kF64, kF16, kF16x2, kBf16, kBf16x2 };

struct AtomicUpdate {
  AtomicOp op;
  AtomicType type;

  uint32_t bytes() const;
  // Folds `count` operands into `to`. Global memory flushes the subnormals of an f32 sum.
  void Apply(std::byte* to, const void* operands, uint32_t count, bool global) const;
};

template <class Address>
void Red(AtomicUpdate update, Address address, const void* operands, uint32_t count) {
  Yield();
  const uint32_t bytes = count * update.bytes();
  update.Apply(Access(address, bytes, bytes, Use::kWrite), operands, count,
               std::is_pointer_v<Address>);
}

// A launch that only repeats atomics which change nothing is stuck, so those count as reads.
template <class Address, class Change>
uint64_t ReadModifyWrite(Address address, uint32_t bytes, const Change& change) {
  Poll();
  uint64_t old = 0;
  std::memcpy(&old, Access(address, bytes, bytes, Use::kRead), bytes);
  const uint64_t result = change(old);
  if (result != old) std::memcpy(Access(address, bytes, bytes, Use::kWrite), &result, bytes);
  return old;
}

template <class T, class Address>
T Atom(AtomicUpdate update, Address address, T value) {
  const uint64_t old = ReadModifyWrite(address, update.bytes(), [&](uint64_t bits) {
    update.Apply(reinterpret_cast<std::byte*>(&bits), &value, 1, std::is_pointer_v<Address>);
    return bits;
  });
  std::memcpy(&value, &old, sizeof(T));
  return value;
}

template <class T, class Address>
T CompareAndSwap(Address address, T expected, T value) {
  return ReadModifyWrite(address, sizeof(T), [&](T old) { return old == expected ? value : old; });
}

}  // namespace tenon::sim
