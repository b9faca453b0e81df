// Integer arithmetic. It also passes on the other types' forms of the opcodes that they share.
#include "intrinsics/sim/instructions/arithmetic/integers.h"

#include "intrinsics/sim/instructions/arithmetic/floats.h"

namespace tenon::sim {
namespace {

constexpr Type kS32 = {Type::Kind::kSigned, 32};

// For .u16x2 and .s16x2, which give the type of one half.
std::optional<Integer> TakePairType(Decoder& decoder) {
  const std::string_view name = decoder.TakeAny({"u16x2", "s16x2"});
  if (name.empty()) return std::nullopt;
  decoder.NeedsSm(90);
  Operands(decoder, kB32, {kB32, kB32});
  return Integer(16, name[0] == 's');
}

void DecodeAddOrSubtract(Decoder& decoder) {
  const bool add = decoder.opcode() == "add";
  if (add && TakePairType(decoder)) {
    return Pairwise(decoder, [](uint16_t a, uint16_t b) -> uint16_t { return a + b; });
  }
  const Type type = TakeIntegerType(decoder);
  Operands(decoder, type, {type, type});
  if (type == kS32 && decoder.Take("sat")) {
    return PerLane(decoder, [add](int32_t a, int32_t b) {
      return Integer(kS32).Clamp(add ? int64_t{a} + b : int64_t{a} - b);
    });
  }
  ForRow(type, [&]<class T>(T) {
    add ? Vectorised(decoder, [](T a, T b) { return a + b; })
        : Vectorised(decoder, [](T a, T b) { return a - b; });
  });
}

// A product alone adds zero.
void ProductOperands(Decoder& decoder, Type result, Type factor) {
  if (decoder.opcode().starts_with("mad")) {
    return Operands(decoder, result, {factor, factor, result});
  }
  Operands(decoder, result, {factor, factor});
  decoder.Constant(0, result);
}

bool TakeSaturatedHigh(Decoder& decoder, Type type) {
  return decoder.opcode().starts_with("mad") && type == kS32 && decoder.Take("sat");
}

void DecodeProduct(Decoder& decoder) {
  enum Part { kLow, kHigh, kWide };
  const size_t part = TakeChoice(decoder, {"lo", "hi", "wide"});
  const Type type = TakeIntegerType(decoder);
  if (part == kWide && type.bits == 64) decoder.Malformed(".wide takes 16 or 32 bits");
  ProductOperands(decoder, {type.kind, static_cast<uint8_t>(type.bits << (part == kWide))}, type);
  if (part == kLow) {
    return ForRow(
        type, [&]<class T>(T) { Vectorised(decoder, [](T a, T b, T c) { return a * b + c; }); });
  }
  if (part == kHigh && TakeSaturatedHigh(decoder, type)) {
    return PerLane(decoder, [](int32_t a, int32_t b, int32_t c) {
      return Integer(kS32).Clamp((int64_t{a} * b >> 32) + c);
    });
  }
  ForInteger(type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 8) {
      using Wide = unsigned __int128;
      PerLane(decoder, [](T a, T b, uint64_t c) { return (Wide(a) * Wide(b) >> 64) + c; });
    } else {
      using Wide = std::conditional_t<sizeof(T) == 4, uint64_t, uint32_t>;
      if (part == kWide) {
        return Vectorised(decoder, [](T a, T b, Wide c) { return Wide(a) * Wide(b) + c; });
      }
      Vectorised(decoder, [](T a, T b, uint32_t c) {
        return static_cast<uint32_t>(Wide(a) * Wide(b) >> sizeof(T) * 8) + c;
      });
    }
  });
}

void DecodeProduct24(Decoder& decoder) {
  const uint32_t shift = 16 * TakeChoice(decoder, {"lo", "hi"});
  const Type type = TakeTypeOf(decoder, {"u32", "s32"});
  const bool saturate = shift != 0 && TakeSaturatedHigh(decoder, type);
  ProductOperands(decoder, type, type);
  PerLane(decoder, [=, factor = Integer(24, type == kS32)](uint32_t a, uint32_t b, int32_t c) {
    const Int128 sum = (factor.Value(a) * factor.Value(b) >> shift) + c;
    return saturate ? Integer(kS32).Clamp(sum) : sum;
  });
}

void DecodeSad(Decoder& decoder) {
  const Type type = TakeIntegerType(decoder);
  Operands(decoder, type, {type, type, type});
  PerLane(decoder, [integer = Integer(type)](uint64_t a, uint64_t b, uint64_t c) {
    return c + (integer.Value(a) < integer.Value(b) ? b - a : a - b);
  });
}

// PTX leaves division by zero to the machine. These are an H100's results.
void DecodeDivision(Decoder& decoder) {
  const Type type = TakeIntegerType(decoder);
  Operands(decoder, type, {type, type});
  const bool remainder = decoder.opcode() == "rem";
  ForInteger(type, [&]<class T>(T) {
    PerLane(decoder, [remainder](T a, T b) -> uint64_t {
      if (b == 0) return ~uint64_t{0};
      if (std::is_signed_v<T> && b == T(-1)) return remainder ? 0 : -static_cast<uint64_t>(a);
      return remainder ? a % b : a / b;
    });
  });
}

void DecodeSign(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"s16", "s32", "s64"});
  Operands(decoder, type, {type});
  ForRow(type, [&]<class T>(T) {
    if (decoder.opcode() == "neg") return Vectorised(decoder, [](T a) { return -a; });
    const T sign = Integer(type).sign();
    Vectorised(decoder, [sign](T a) { return (a & sign) != 0 ? -a : a; });
  });
}

void DecodeExtreme(Decoder& decoder) {
  const bool smaller = decoder.opcode() == "min";
  if (const std::optional<Integer> half = TakePairType(decoder)) {
    const int32_t sign = half->sign();
    const int32_t floor = half->is_signed && decoder.Take("relu") ? 0 : -sign;
    return Pairwise(decoder, [=](uint16_t a, uint16_t b) -> uint16_t {
      const int32_t x = (a ^ sign) - sign, y = (b ^ sign) - sign;
      return std::max(smaller == (x < y) ? x : y, floor);
    });
  }
  const Type type = TakeIntegerType(decoder);
  Operands(decoder, type, {type, type});
  if (type == kS32 && decoder.Take("relu")) {
    decoder.NeedsSm(90);
    return Vectorised(decoder, [smaller](int32_t a, int32_t b) -> int32_t {
      return std::max(smaller == (a < b) ? a : b, 0);
    });
  }
  ForInteger(type, [&]<class T>(T) {
    smaller ? Vectorised(decoder, [](T a, T b) -> T { return a < b ? a : b; })
            : Vectorised(decoder, [](T a, T b) -> T { return a < b ? b : a; });
  });
}

// dp4a and dp2a.
template <uint32_t kTerms>
void DecodeDotProduct(Decoder& decoder) {
  constexpr uint32_t kBits = 32 / kTerms;
  const uint32_t skipped = kTerms == 2 ? 16 * TakeChoice(decoder, {"lo", "hi"}) : 0;
  const uint32_t a_sign = TakeChoice(decoder, {"u32", "s32"}) << (kBits - 1);
  const uint32_t b_sign = TakeChoice(decoder, {"u32", "s32"}) << 7;
  Operands(decoder, kB32, {kB32, kB32, kB32});
  Vectorised(decoder, [=](uint32_t a, uint32_t b, uint32_t c) {
    for (uint32_t i = 0; i < kTerms; ++i) {
      const uint32_t x = a >> i * kBits & ((1U << kBits) - 1), y = b >> (skipped + i * 8) & 0xff;
      c += ((x ^ a_sign) - a_sign) * ((y ^ b_sign) - b_sign);
    }
    return c;
  });
}

template <Opcodes::Decode kInteger, Opcodes::Decode kFloat>
void ByType(Decoder& decoder) {
  HasFloatType(decoder) ? kFloat(decoder) : kInteger(decoder);
}

template <Opcodes::Decode kWithout>
void ByCarry(Decoder& decoder) {
  decoder.Has("cc") ? DecodeWithCarry(decoder) : kWithout(decoder);
}

const Opcodes opcodes = {
    {"add", ByType<ByCarry<DecodeAddOrSubtract>, DecodeFloatSum>},
    {"sub", ByType<ByCarry<DecodeAddOrSubtract>, DecodeFloatSum>},
    {"mul", ByType<DecodeProduct, DecodeFloatProduct>},
    {"mad", ByType<ByCarry<DecodeProduct>, DecodeFusedProduct>},
    {"div", ByType<DecodeDivision, DecodeFloatDivision>},
    {"abs", ByType<DecodeSign, DecodeFloatSign>},
    {"neg", ByType<DecodeSign, DecodeFloatSign>},
    {"min", ByType<DecodeExtreme, DecodeFloatExtreme>},
    {"max", ByType<DecodeExtreme, DecodeFloatExtreme>},
    {"rem", DecodeDivision},
    {"mul24", DecodeProduct24},
    {"mad24", DecodeProduct24},
    {"sad", DecodeSad},
    {"dp4a", DecodeDotProduct<4>},
    {"dp2a", DecodeDotProduct<2>},
};

}  // namespace
}  // namespace tenon::sim
