// The video instructions, which work on selected bytes and half-words. GPUs no longer have the
// scalar ones, and the sequences that ptxas 13 puts in their place depart from the PTX ISA in
// several ways. These follow ptxas, since that is what a kernel gets.
#include <array>
#include <string>

#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

enum class Op : uint8_t {
  kAdd,
  kSub,
  kMin,
  kMax,
  kAverage,
  kDifference,
  kShiftLeft,
  kShiftRight,
  kEqual,
  kUnequal,
  kLess,
  kAtMost,
  kGreater,
  kAtLeast,
  kNone
};

Int128 Evaluate(Op op, Int128 a, Int128 b) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMin:
      return std::min(a, b);
    case Op::kMax:
      return std::max(a, b);
    case Op::kAverage:
      return (a + b + (a + b >= 0)) >> 1;
    case Op::kDifference:
      return a < b ? b - a : a - b;
    case Op::kShiftLeft:
      return a << b;
    case Op::kShiftRight:
      return a >> b;
    case Op::kEqual:
      return a == b;
    case Op::kUnequal:
      return a != b;
    case Op::kLess:
      return a < b;
    case Op::kAtMost:
      return a <= b;
    case Op::kGreater:
      return a > b;
    case Op::kAtLeast:
      return a >= b;
    case Op::kNone:
      break;
  }
  return a;
}

bool TakeSigned(Decoder& decoder) { return TakeChoice(decoder, {"u32", "s32"}) == 1; }

// What every video instruction starts with. A comparison's result is unsigned.
struct Head {
  Head(Decoder& decoder, Op named) : op(named) {
    const bool compares = named == Op::kEqual;
    result_signed = !compares && TakeSigned(decoder);
    a_signed = TakeSigned(decoder);
    b_signed = TakeSigned(decoder);
    saturate = !compares && decoder.Take("sat");
    if (compares) {
      op = static_cast<Op>(static_cast<size_t>(named) +
                           TakeChoice(decoder, {"eq", "ne", "lt", "le", "gt", "ge"}));
    }
  }

  Op op;
  bool result_signed, a_signed, b_signed, saturate;
};

// What is written around a register's name: `-%r1.h0`.
struct Selector {
  std::string_view text;  // "h0"
  bool negated;
};

Selector AddOperand(Decoder& decoder, size_t index) {
  ptx::Operand operand = decoder[index];
  Selector selector = {"", std::exchange(operand.negated, false)};
  if (selector.negated && decoder.opcode() != "vmad") decoder.Malformed("it negates an operand");
  const size_t dot = operand.name.rfind('.');
  if (dot != std::string_view::npos && operand.name.find_first_of("bh", dot) == dot + 1) {
    selector.text = operand.name.substr(dot + 1);
    operand.name = operand.name.substr(0, dot);
  }
  index == 0 ? decoder.Write(operand, kB32) : decoder.Read(operand, kB32);
  return selector;
}

[[noreturn]] void RefuseSelector(Decoder& decoder, const Selector& selector) {
  decoder.Malformed("it has no selector ." + std::string(selector.text));
}

// A byte, a half-word or a whole word.
struct Part {
  Part(Decoder& decoder, const Selector& selector, bool is_signed) : integer(32, is_signed) {
    if (selector.text.empty()) return;
    integer.bits = selector.text[0] == 'b' ? 8 : 16;
    const uint32_t index = selector.text.back() - '0';
    if (selector.text.size() != 2 || index >= 32U / integer.bits) RefuseSelector(decoder, selector);
    shift = index * integer.bits;
  }
  Int128 Of(uint32_t word) const { return integer.Value(word >> shift); }

  Integer integer;
  uint8_t shift = 0;
};

// A shift clamps its low 34 bits to a whole word. Otherwise an unsigned word has no upper
// limit, and a part has only that one, which negative values also get.
Int128 Saturate(Int128 value, Integer result, bool shifts) {
  if (shifts) return Integer(32, result.is_signed).Clamp(Integer(34, true).Value(value));
  if (result.bits < 32) return value < 0 ? result.most() : result.Clamp(value);
  return result.is_signed ? result.Clamp(value) : std::max<Int128>(value, 0);
}

void DecodeScalar(Decoder& decoder, Op op) {
  const Head head(decoder, op);
  const bool shifts = op == Op::kShiftLeft || op == Op::kShiftRight;
  const bool wrap = shifts && TakeChoice(decoder, {"clamp", "wrap"}) == 1;
  const Op second = decoder.TakeOne<Op>({{"add", Op::kAdd}, {"min", Op::kMin}, {"max", Op::kMax}})
                        .value_or(Op::kNone);
  const Part result(decoder, AddOperand(decoder, 0), head.result_signed);
  const Part a_part(decoder, AddOperand(decoder, 1), head.a_signed);
  const Part b_part(decoder, AddOperand(decoder, 2), head.b_signed && !shifts);
  const bool merges = result.integer.bits < 32;
  if (merges && second != Op::kNone)
    decoder.Malformed("it has both a merge and a second operation");
  merges || second != Op::kNone ? decoder.Read(decoder[3], kB32) : decoder.Constant(0, kB32);
  const bool c_signed = op == Op::kEqual ? head.a_signed : head.result_signed;
  // A second operation sees these results as signed words.
  const bool narrows = op == Op::kAdd || op == Op::kSub || (shifts && head.saturate);
  PerLane(decoder, [=](uint32_t a, uint32_t b, uint32_t c) -> uint32_t {
    Int128 y = b_part.Of(b);
    if (shifts) y = wrap ? y & 31 : std::min<Int128>(y, 32);
    Int128 value = Evaluate(head.op, a_part.Of(a), y);
    if (head.saturate) value = Saturate(value, result.integer, shifts);
    if (narrows) value = static_cast<int32_t>(value);
    value = Evaluate(second, Integer(64, c_signed).Value(value), Integer(32, c_signed).Value(c));
    const uint32_t mask = result.integer.mask() << result.shift;
    // .h1 takes the result's own upper half.
    const uint32_t shift = result.integer.bits == 16 ? 0 : result.shift;
    return (static_cast<uint32_t>(value) << shift & mask) | (c & ~mask);
  });
}

void DecodeMultiplyAdd(Decoder& decoder) {
  const Head head(decoder, Op::kNone);
  const bool plus_one = decoder.Take("po");
  const uint32_t scale = decoder.TakeOne<uint32_t>({{"shr7", 7}, {"shr15", 15}}).value_or(0);
  std::array<Selector, 4> selectors;
  for (size_t i = 0; i < selectors.size(); ++i) selectors[i] = AddOperand(decoder, i);
  for (const size_t whole : {0, 3}) {
    if (!selectors[whole].text.empty()) RefuseSelector(decoder, selectors[whole]);
  }
  const Part a_part(decoder, selectors[1], head.a_signed);
  const Part b_part(decoder, selectors[2], head.b_signed);
  const bool negate_product = selectors[1].negated != selectors[2].negated;
  const bool negate_c = selectors[3].negated;
  if (plus_one + negate_product + negate_c > 1) {
    decoder.Malformed("it may have only one of .po, a negated product and a negated addend");
  }
  const Integer result(32, head.a_signed || head.b_signed || negate_product || negate_c);
  // Whole words are signed, whatever their types.
  PerLane(decoder, [=](uint32_t a, uint32_t b, int32_t c) {
    const Int128 product =
        int64_t{static_cast<int32_t>(a_part.Of(a))} * static_cast<int32_t>(b_part.Of(b));
    const Int128 sum =
        (negate_product ? -product : product) + (negate_c ? -Int128{c} : c) + plus_one;
    const Int128 value = Integer(64, result.is_signed || scale == 0).Value(sum) >> scale;
    return head.saturate ? result.Clamp(value) : value;
  });
}

// The digits of a SIMD selector, last first, one in each nibble.
uint32_t Digits(Decoder& decoder, const Selector& selector, uint32_t count, uint32_t limit) {
  const std::string_view text = selector.text;
  if (text[0] != (count == 2 ? 'h' : 'b') || text.size() < 2 || text.size() > count + 1) {
    RefuseSelector(decoder, selector);
  }
  uint32_t digits = 0;
  for (const char digit : text.substr(1)) {
    if (static_cast<uint32_t>(digit - '0') >= limit) RefuseSelector(decoder, selector);
    digits = digits << 4 | (digit - '0');
  }
  return digits;
}

void DecodeSimd(Decoder& decoder, Op op) {
  const Head head(decoder, op);
  const uint32_t count = decoder.opcode().back() - '0', bits = 32 / count;
  const bool accumulate = !head.saturate && decoder.Take("add");
  uint32_t written = 0xf;
  if (const Selector mask = AddOperand(decoder, 0); !mask.text.empty()) {
    const uint32_t digits = Digits(decoder, mask, count, count);
    written = 0;
    for (size_t i = 0; i + 1 < mask.text.size(); ++i) written |= 1U << (digits >> i * 4 & 0xf);
  }
  const auto sources = [&](size_t index, uint32_t by_default) {
    const Selector selector = AddOperand(decoder, index);
    if (selector.text.empty()) return by_default;
    if (selector.text.size() != count + 1) RefuseSelector(decoder, selector);
    return Digits(decoder, selector, count, 2 * count);
  };
  const uint32_t a_sources = sources(1, 0x3210);
  const uint32_t b_sources = sources(2, count == 2 ? 0x32 : 0x7654);
  decoder.Read(decoder[3], kB32);
  PerLane(decoder, [=](uint64_t a, uint64_t b, uint32_t c) {
    const Integer result(bits, head.result_signed);
    for (uint32_t i = 0; i < count; ++i) {
      if ((written >> i & 1) == 0) continue;
      const auto select = [&](uint32_t from, bool is_signed) {
        return Integer(bits, is_signed).Value((b << 32 | a) >> (from >> i * 4 & 0xf) * bits);
      };
      const Int128 exact =
          Evaluate(head.op, select(a_sources, head.a_signed), select(b_sources, head.b_signed));
      const uint32_t value = head.saturate ? result.Clamp(exact) : exact;
      const uint32_t mask = result.mask() << i * bits;
      c = accumulate ? c + value : (c & ~mask) | (value << i * bits & mask);
    }
    return c;
  });
}

template <Op kOp>
void Simd(Decoder& decoder) {
  DecodeSimd(decoder, kOp);
}

template <Op kOp>
void Scalar(Decoder& decoder) {
  DecodeScalar(decoder, kOp);
}

using enum Op;

const Opcodes opcodes = {
    {"vadd", Scalar<kAdd>},
    {"vadd2", Simd<kAdd>},
    {"vadd4", Simd<kAdd>},
    {"vsub", Scalar<kSub>},
    {"vsub2", Simd<kSub>},
    {"vsub4", Simd<kSub>},
    {"vmin", Scalar<kMin>},
    {"vmin2", Simd<kMin>},
    {"vmin4", Simd<kMin>},
    {"vmax", Scalar<kMax>},
    {"vmax2", Simd<kMax>},
    {"vmax4", Simd<kMax>},
    {"vset", Scalar<kEqual>},
    {"vset2", Simd<kEqual>},
    {"vset4", Simd<kEqual>},
    {"vabsdiff", Scalar<kDifference>},
    {"vabsdiff2", Simd<kDifference>},
    {"vabsdiff4", Simd<kDifference>},
    {"vavrg2", Simd<kAverage>},
    {"vavrg4", Simd<kAverage>},
    {"vshl", Scalar<kShiftLeft>},
    {"vshr", Scalar<kShiftRight>},
    {"vmad", DecodeMultiplyAdd},
};

}  // namespace
}  // namespace tenon::sim
