// Comparison and selection.
#include "intrinsics/sim/instructions/arithmetic/floats.h"
#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// The inputs of set and setp, which are the instruction's first operands: a, b and c.
struct Comparison {
  // Of the upper halves of pairs if `shift` is 16.
  using Compare = Lanes (*)(const Comparison&, const void* a, const void* b, uint32_t shift);

  Lanes Test(const Warp& warp, const Instruction& instruction, uint32_t shift = 0) const {
    return compare(*this, warp.In(instruction[0]), warp.In(instruction[1]), shift);
  }
  Lanes Combine(const Warp& warp, const Instruction& instruction, Lanes test) const {
    if (combination == 0) return test;
    const Lanes other = warp.Predicate(instruction[2]);
    return combination == 'a' ? test & other : combination == 'o' ? test | other : test ^ other;
  }

  Compare compare = nullptr;
  uint8_t outcomes = 0;  // that make it true
  char combination = 0;  // the first letter of and, or or xor
  bool pair = false;
  uint8_t first_result = 0;
  Clamps clamps;
  uint32_t truth = 0;  // what set writes for one element
};

// Each relation needs one vector comparison.
template <class Value>
[[gnu::always_inline]] inline Lanes Relate(uint32_t outcomes, const void* a, const void* b,
                                           Value value) {
  const bool invert = (outcomes & kUnordered) != 0;
  if (invert) outcomes = ~outcomes;
  if ((outcomes & (kLess | kGreater)) == kGreater) {
    std::swap(a, b);
    outcomes ^= kLess | kGreater;
  }
  const auto where = [&](auto relation) {
    return Where([&](uint32_t lane) { return relation(value(a, lane), value(b, lane)); });
  };
  Lanes lanes;
  switch (outcomes & (kLess | kEqual | kGreater)) {
    case kLess:
      lanes = where([](auto x, auto y) { return x < y; });
      break;
    case kLess | kEqual:
      lanes = where([](auto x, auto y) { return x <= y; });
      break;
    case kEqual:
      lanes = where([](auto x, auto y) { return x == y; });
      break;
    case kLess | kGreater:
      lanes = where([](auto x, auto y) { return x < y || y < x; });
      break;
    default:
      lanes = where([](auto x, auto y) { return x <= y || y < x; });
  }
  return invert ? ~lanes : lanes;
}

template <class T>
Lanes CompareValues(const Comparison& comparison, const void* a, const void* b, uint32_t) {
  return Relate(comparison.outcomes, a, b, [](const void* row, uint32_t lane) {
    return static_cast<T>(static_cast<const Slot<T>*>(row)[lane]);
  });
}

// For halves, and for f32 with .ftz.
template <float (*kWiden)(uint32_t)>
Lanes CompareWidened(const Comparison& comparison, const void* a, const void* b, uint32_t shift) {
  float x[kWarpSize], y[kWarpSize];
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    x[lane] = comparison.clamps.Flush(kWiden(static_cast<const uint32_t*>(a)[lane] >> shift));
    y[lane] = comparison.clamps.Flush(kWiden(static_cast<const uint32_t*>(b)[lane] >> shift));
  }
  return CompareValues<float>(comparison, x, y, 0);
}

uint8_t TakeOutcomes(Decoder& decoder, bool is_float, bool is_signed) {
  constexpr uint8_t kRelations[] = {kEqual,         kLess | kGreater, kLess,
                                    kLess | kEqual, kGreater,         kGreater | kEqual};
  const auto take = [&](std::initializer_list<std::string_view> names) -> uint8_t {
    const std::string_view name = decoder.TakeAny(names);
    if (name.empty()) return 0;
    return std::end(kRelations)[std::ranges::find(names, name) - names.end()];
  };
  if (is_float) {
    if (decoder.Take("num")) return kLess | kEqual | kGreater;
    if (decoder.Take("nan")) return kUnordered;
    if (const uint8_t outcomes = take({"equ", "neu", "ltu", "leu", "gtu", "geu"})) {
      return outcomes | kUnordered;
    }
  } else if (!is_signed) {
    if (const uint8_t outcomes = take({"lo", "ls", "hi", "hs"})) return outcomes;
  }
  return kRelations[TakeChoice(decoder, {"eq", "ne", "lt", "le", "gt", "ge"})];
}

Comparison TakeComparison(Decoder& decoder) {
  Comparison comparison;
  const bool is_float = HasFloatType(decoder);
  Type type;
  if (is_float) {
    FloatForm form = TakeFloatForm(decoder);
    if (form.pair && !form.is_half()) decoder.Malformed("it does not take .f32x2");
    if (form.element == Element::kBf16) decoder.NeedsSm(90);
    form.TakeFlush(decoder);
    type = form.type();
    comparison = {.compare = form.element == Element::kF16    ? CompareWidened<F16::Widen>
                             : form.element == Element::kBf16 ? CompareWidened<Bf16::Widen>
                             : form.element == Element::kF64  ? CompareValues<double>
                             : form.clamps.any()              ? CompareWidened<AsFloat>
                                                              : CompareValues<float>,
                  .pair = form.pair,
                  .clamps = form.clamps};
  } else {
    type = TakeTypeOf(decoder, {"b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64"});
    ForInteger(type, [&]<class T>(T) { comparison.compare = CompareValues<T>; });
  }
  comparison.outcomes = TakeOutcomes(decoder, is_float, type.kind == Type::Kind::kSigned);
  decoder.Read(decoder[1], type);
  decoder.Read(decoder[2], type);
  if (const std::string_view name = decoder.TakeAny({"and", "or", "xor"}); !name.empty()) {
    comparison.combination = name[0];
    decoder.Read(decoder[3], kPred);
  }
  comparison.first_result = decoder.added();
  return comparison;
}

void RunSetp(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& comparison = instruction.Detail<Comparison>();
  const Lanes test = comparison.Test(warp, instruction);
  const Lanes first = comparison.Combine(warp, instruction, test);
  if (comparison.first_result + 1U < instruction.operands.size()) [[unlikely]] {
    const Lanes other = comparison.pair ? comparison.Test(warp, instruction, 16) : ~test;
    warp.SetPredicate(instruction.operands.back(), lanes,
                      comparison.Combine(warp, instruction, other));
  }
  warp.SetPredicate(instruction[comparison.first_result], lanes, first);
}

void DecodeSetp(Decoder& decoder) {
  const Comparison comparison = TakeComparison(decoder);
  if (decoder[0].kind == ptx::Operand::Kind::kPair) {
    for (const ptx::Operand& result : decoder[0].elements) decoder.Write(result, kPred);
  } else {
    decoder.Write(decoder[0], kPred);
  }
  decoder.Run(RunSetp, comparison);
}

void RunSet(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& comparison = instruction.Detail<Comparison>();
  uint32_t results[kWarpSize] = {};
  for (uint32_t shift = 0; shift <= (comparison.pair ? 16 : 0); shift += 16) {
    const Lanes test =
        comparison.Combine(warp, instruction, comparison.Test(warp, instruction, shift));
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      results[lane] |= (test >> lane & 1) != 0 ? comparison.truth << shift : 0;
    }
  }
  Commit(warp, instruction.operands.back(), lanes, results);
}

void DecodeSet(Decoder& decoder) {
  constexpr std::pair<Type, uint32_t> kResults[] = {
      {kB16, 0xffff}, {kB16, 0xffff}, {kB32, ~0U},    {kB32, ~0U},       {kB16, 0x3c00},
      {kB32, 0x3c00}, {kB16, 0x3f80}, {kB32, 0x3f80}, {kF32, 0x3f800000}};
  const auto [type, truth] = kResults[TakeChoice(
      decoder, {"u16", "s16", "u32", "s32", "f16", "f16x2", "bf16", "bf16x2", "f32"})];
  Comparison comparison = TakeComparison(decoder);
  // An f16 result allows .ftz, which means nothing for the other sources.
  if (truth == 0x3c00) decoder.Take("ftz");
  comparison.truth = comparison.pair ? truth & 0xffff : truth;
  decoder.Write(decoder[0], type);
  decoder.Run(RunSet, comparison);
}

template <class T>
void Select(Warp& warp, const Instruction& instruction, Lanes lanes, Lanes first) {
  const T *a = warp.In<T>(instruction[1]), *b = warp.In<T>(instruction[2]);
  T results[kWarpSize];
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const T second = (T{first} >> lane & 1) - 1;
    results[lane] = (a[lane] & ~second) | (b[lane] & second);
  }
  Commit(warp, instruction[0], lanes, results);
}

Type TakeSelectedType(Decoder& decoder) {
  return TakeTypeOf(decoder,
                    {"b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64", "f32", "f64"});
}

void DecodeSelp(Decoder& decoder) {
  const Type type = TakeSelectedType(decoder);
  Operands(decoder, type, {type, type, kPred});
  ForRow(type, [&]<class T>(T) {
    decoder.Run([](Warp& warp, const Instruction& instruction, Lanes lanes) {
      Select<T>(warp, instruction, lanes, warp.Predicate(instruction[3]));
    });
  });
}

void DecodeSlct(Decoder& decoder) {
  const Type type = TakeSelectedType(decoder);
  const Type by = TakeTypeOf(decoder, {"s32", "f32"});
  const Clamps clamps = {.least_normal = by == kF32 && decoder.Take("ftz") ? 0x1p-126F : 0};
  Operands(decoder, type, {type, type, by});
  PerLane(decoder, [by, clamps](uint64_t a, uint64_t b, int32_t c) {
    return (by == kF32 ? clamps.Flush(AsFloat(c)) >= 0 : c >= 0) ? a : b;
  });
}

const Opcodes opcodes = {
    {"setp", DecodeSetp}, {"set", DecodeSet}, {"selp", DecodeSelp}, {"slct", DecodeSlct}};

}  // namespace
}  // namespace tenon::sim
