#include "intrinsics/sim/atomics.h"

#include <algorithm>
#include <cmath>

#include "intrinsics/sim/numbers.h"

namespace tenon::sim {
namespace {

template <class T>
T CombineIntegers(AtomicOp op, T old, T value) {
  using Unsigned = std::make_unsigned_t<T>;
  switch (op) {
    case AtomicOp::kAdd:
      return static_cast<T>(static_cast<Unsigned>(old) + static_cast<Unsigned>(value));
    case AtomicOp::kMin:
      return std::min(old, value);
    case AtomicOp::kMax:
      return std::max(old, value);
    case AtomicOp::kIncrement:
      return old >= value ? 0 : old + 1;
    case AtomicOp::kDecrement:
      return old == 0 || old > value ? value : old - 1;
    case AtomicOp::kAnd:
      return old & value;
    case AtomicOp::kOr:
      return old | value;
    case AtomicOp::kXor:
      return old ^ value;
    case AtomicOp::kExchange:
      break;
  }
  return value;
}

uint16_t CombineHalves(AtomicOp op, Element element, uint16_t old, uint16_t value) {
  const double a = Decode(element, old);
  const double b = Decode(element, value);
  if (op == AtomicOp::kAdd) return Encode(element, a + b);
  // The two zeros differ in their sign bit alone, and -0 is the smaller.
  if (a == b) return op == AtomicOp::kMin ? old | value : old & value;
  return Encode(element, op == AtomicOp::kMin ? std::fmin(a, b) : std::fmax(a, b));
}

float Flush(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

template <class T, class Combine>
void Fold(std::byte* to, const void* operands, uint32_t bytes, const Combine& combine) {
  for (uint32_t offset = 0; offset < bytes; offset += sizeof(T)) {
    T old, value;
    std::memcpy(&old, to + offset, sizeof(T));
    std::memcpy(&value, static_cast<const std::byte*>(operands) + offset, sizeof(T));
    const T result = combine(old, value);
    std::memcpy(to + offset, &result, sizeof(T));
  }
}

}  // namespace

uint32_t AtomicUpdate::bytes() const {
  using enum AtomicType;
  if (type == kF16 || type == kBf16) return 2;
  return type == kU64 || type == kI64 || type == kF64 ? 8 : 4;
}

void AtomicUpdate::Apply(std::byte* to, const void* operands, uint32_t count, bool global) const {
  using enum AtomicType;
  const uint32_t total = count * bytes();
  const auto integers = [this](auto old, auto value) { return CombineIntegers(op, old, value); };
  switch (type) {
    case kU32:
      return Fold<uint32_t>(to, operands, total, integers);
    case kU64:
      return Fold<uint64_t>(to, operands, total, integers);
    case kI32:
      return Fold<int32_t>(to, operands, total, integers);
    case kI64:
      return Fold<int64_t>(to, operands, total, integers);
    case kF32:
      return Fold<float>(to, operands, total, [global](float a, float b) {
        return global ? Flush(Flush(a) + Flush(b)) : a + b;
      });
    case kF64:
      return Fold<double>(to, operands, total, std::plus());
    default:
      const Element element = type == kF16 || type == kF16x2 ? Element::kF16 : Element::kBf16;
      return Fold<uint16_t>(to, operands, total, [&](uint16_t old, uint16_t value) {
        return CombineHalves(op, element, old, value);
      });
  }
}

}  // namespace tenon::sim
