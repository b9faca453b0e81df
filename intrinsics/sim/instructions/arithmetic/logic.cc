// Logic on bits and predicates, and shifts.
#include <functional>

#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

template <class Operation>
void RunOnPredicates(Warp& warp, const Instruction& instruction, Lanes lanes) {
  warp.SetPredicate(instruction[0], lanes,
                    Operation()(warp.Predicate(instruction[1]), warp.Predicate(instruction[2])));
}

// `not` is an xor with all ones.
template <class Operation>
void DecodeLogic(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"pred", "b16", "b32", "b64"});
  if (decoder.opcode() == "not") {
    Operands(decoder, type, {type});
    decoder.Constant(~uint64_t{0}, type);
  } else {
    Operands(decoder, type, {type, type});
  }
  if (type == kPred) return decoder.Run(RunOnPredicates<Operation>);
  ForRow(type,
         [&]<class T>(T) { Vectorised(decoder, [](T a, T b) { return Operation()(a, b); }); });
}

void DecodeCnot(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"b16", "b32", "b64"});
  Operands(decoder, type, {type});
  PerLane(decoder, [](uint64_t a) { return a == 0; });
}

struct TruthTable {
  uint32_t operator()(uint32_t a, uint32_t b, uint32_t c) const {
    const auto choose = [](uint32_t by, uint32_t set, uint32_t clear) {
      return ((set ^ clear) & by) ^ clear;
    };
    const auto by_c = [&](int i) { return choose(c, -(bits >> (i + 1) & 1), -(bits >> i & 1)); };
    return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
  }

  uint32_t bits;
};

struct TestedTable {
  TruthTable table;
  bool is_or;
};

// d, p, a, b, c, q
void RunTestedTable(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& [table, is_or] = instruction.Detail<TestedTable>();
  uint32_t results[kWarpSize];
  const Lanes nonzero = Where([&](uint32_t lane) {
    results[lane] = table(warp.In(instruction[2])[lane], warp.In(instruction[3])[lane],
                          warp.In(instruction[4])[lane]);
    return results[lane] != 0;
  });
  const Lanes other = warp.Predicate(instruction[5]);
  Commit(warp, instruction[0], lanes, results);
  warp.SetPredicate(instruction[1], lanes, is_or ? nonzero | other : nonzero & other);
}

void DecodeLop3(Decoder& decoder) {
  TakeChoice(decoder, {"b32"});
  const TruthTable table = {static_cast<uint8_t>(decoder.Integer(decoder[4]))};
  const std::string_view test = decoder.TakeAny({"or", "and"});
  if (test.empty()) {
    Operands(decoder, kB32, {kB32, kB32, kB32});
    return Vectorised(decoder, table);
  }
  if (decoder[0].kind != ptx::Operand::Kind::kPair) decoder.Malformed("its result must be d|p");
  decoder.Write(decoder[0].elements[0], kB32);
  decoder.Write(decoder[0].elements[1], kPred);
  for (size_t i = 1; i <= 3; ++i) decoder.Read(decoder[i], kB32);
  decoder.Read(decoder[5], kPred);
  decoder.Run(RunTestedTable, TestedTable{table, test == "or"});
}

void DecodeShiftLeft(Decoder& decoder) {
  const Type type = TakeTypeOf(decoder, {"b16", "b32", "b64"});
  Operands(decoder, type, {type, kB32});
  ForRow(type, [&]<class T>(T) {
    Vectorised(decoder, [](T a, uint32_t count) { return count < sizeof(T) * 8 ? a << count : 0; });
  });
}

void DecodeShiftRight(Decoder& decoder) {
  const Type type =
      TakeTypeOf(decoder, {"b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64"});
  Operands(decoder, type, {type, kB32});
  ForInteger(type, [&]<class T>(T) {
    Vectorised(decoder, [](T a, uint32_t count) -> T {
      constexpr uint32_t kTop = sizeof(T) * 8 - 1;
      return std::is_signed_v<T> || count <= kTop ? a >> std::min(count, kTop) : 0;
    });
  });
}

const Opcodes opcodes = {
    {"and", DecodeLogic<std::bit_and<>>},
    {"or", DecodeLogic<std::bit_or<>>},
    {"xor", DecodeLogic<std::bit_xor<>>},
    {"not", DecodeLogic<std::bit_xor<>>},
    {"cnot", DecodeCnot},
    {"lop3", DecodeLop3},
    {"shl", DecodeShiftLeft},
    {"shr", DecodeShiftRight},
};

}  // namespace
}  // namespace tenon::sim
