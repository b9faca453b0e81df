#include "intrinsics/sim/instructions/combine.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>
#include <string>

#include "intrinsics/sim/instructions/numbers.h"

namespace tenon::sim {
namespace {

using Op = Combiner::Op;
using Number = Combiner::Number;

// In the order of Op.
constexpr std::string_view kOps[] = {"and", "or",  "xor", "add",  "inc",
                                     "dec", "min", "max", "exch", "cas"};

struct NamedType {
  std::string_view name;
  Type type;
  Number number;
};

constexpr NamedType kTypes[] = {
    {"b16", kB16, Number::kUnsigned},
    {"b32", kB32, Number::kUnsigned},
    {"b64", kB64, Number::kUnsigned},
    {"b128", kB128, Number::kUnsigned},
    {"u32", {Type::Kind::kUnsigned, 32}, Number::kUnsigned},
    {"u64", {Type::Kind::kUnsigned, 64}, Number::kUnsigned},
    {"s32", {Type::Kind::kSigned, 32}, Number::kSigned},
    {"s64", {Type::Kind::kSigned, 64}, Number::kSigned},
    {"f16", kB16, Number::kF16},
    {"f16x2", kB32, Number::kF16},
    {"bf16", kB16, Number::kBf16},
    {"bf16x2", kB32, Number::kBf16},
    {"f32", kF32, Number::kF32},
    {"f64", kF64, Number::kF64},
};

bool Allows(const NamedType& named, Op op) {
  if (op == Op::kExch || op == Op::kCas) return true;
  if (named.number >= Number::kF16) return op == Op::kAdd || op == Op::kMin || op == Op::kMax;
  return named.type.bits == 32 || named.type.bits == 64;
}

template <class T>
T CombineIntegers(Op op, bool is_signed, T old, T value) {
  const T flip = is_signed ? T{1} << (sizeof(T) * 8 - 1) : 0;
  switch (op) {
    case Op::kAnd:
      return old & value;
    case Op::kOr:
      return old | value;
    case Op::kXor:
      return old ^ value;
    case Op::kInc:
      return old >= value ? 0 : old + 1;
    case Op::kDec:
      return old == 0 || old > value ? value : old - 1;
    case Op::kMin:
      return std::min<T>(old ^ flip, value ^ flip) ^ flip;
    case Op::kMax:
      return std::max<T>(old ^ flip, value ^ flip) ^ flip;
    default:
      return old + value;
  }
}

double CombineNumbers(Op op, double old, double value) {
  return op == Op::kAdd ? old + value : op == Op::kMin ? Smaller(old, value) : Larger(old, value);
}

float Flush(float value) {
  return std::fabs(value) < 0x1p-126F ? std::copysign(0.0F, value) : value;
}

float CombineSingles(Op op, float old, float value, bool global) {
  const float result =
      op == Op::kAdd && global ? Flush(Flush(old) + Flush(value)) : CombineNumbers(op, old, value);
  return std::isnan(result) ? std::bit_cast<float>(kSingleNan) : result;
}

// A sum keeps a NaN's payload. Shared memory makes it quiet, and global memory does not.
double CombineDoubles(Op op, double old, double value, bool global) {
  const double result = CombineNumbers(op, old, value);
  if (!std::isnan(result)) return result;
  if (!std::isunordered(old, value)) return std::bit_cast<double>(kDoubleNan);
  if (global) return std::isnan(value) ? value : old;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(std::isnan(old) ? old : value) | kQuietBit);
}

template <class T, class Combine>
void Fold(std::byte* memory, const std::byte* operand, const Combine& combine) {
  T old, value;
  std::memcpy(&old, memory, sizeof(T));
  std::memcpy(&value, operand, sizeof(T));
  const T result = combine(old, value);
  std::memcpy(memory, &result, sizeof(T));
}

}  // namespace

void Combiner::Apply(std::byte* memory, const std::byte* operand, const std::byte* second,
                     bool global) const {
  if (op == Op::kExch) {
    std::memcpy(memory, operand, bytes);
  } else if (op == Op::kCas) {
    if (std::memcmp(memory, operand, bytes) == 0) std::memcpy(memory, second, bytes);
  } else if (number <= Number::kSigned) {
    const auto combine = [this](auto old, auto value) {
      return CombineIntegers(op, number == Number::kSigned, old, value);
    };
    bytes == 4 ? Fold<uint32_t>(memory, operand, combine)
               : Fold<uint64_t>(memory, operand, combine);
  } else if (number == Number::kF32) {
    Fold<float>(memory, operand,
                [&](float old, float value) { return CombineSingles(op, old, value, global); });
  } else if (number == Number::kF64) {
    Fold<double>(memory, operand,
                 [&](double old, double value) { return CombineDoubles(op, old, value, global); });
  } else {
    const Element element = number == Number::kF16 ? Element::kF16 : Element::kBf16;
    for (uint32_t offset = 0; offset < bytes; offset += 2) {
      Fold<uint16_t>(memory + offset, operand + offset, [&](uint16_t old, uint16_t value) {
        return Encode(element, CombineNumbers(op, Decode(element, old), Decode(element, value)));
      });
    }
  }
}

Combiner MakeCombiner(std::string_view op, std::string_view type) {
  const auto* named_op = std::ranges::find(kOps, op);
  const auto* named = std::ranges::find(kTypes, type, &NamedType::name);
  const auto which = static_cast<Op>(named_op - kOps);
  if (named_op == std::end(kOps) || named == std::end(kTypes) || !Allows(*named, which)) return {};
  return {which, named->type.bytes(), named->type, named->number};
}

Combiner TakeCombiner(Decoder& decoder) {
  const auto* op = std::ranges::find_if(kOps, [&](auto name) { return decoder.Take(name); });
  if (op == std::end(kOps)) decoder.Malformed("it names no operation, such as .add");
  const auto* type =
      std::ranges::find_if(kTypes, [&](const auto& named) { return decoder.Take(named.name); });
  if (type == std::end(kTypes)) decoder.Malformed("it names no type that it can combine");
  decoder.Take("noftz");
  const Combiner combiner = MakeCombiner(*op, type->name);
  if (combiner.bytes == 0) {
    decoder.Malformed("." + std::string(*op) + " does not take ." + std::string(type->name));
  }
  return combiner;
}

}  // namespace tenon::sim
