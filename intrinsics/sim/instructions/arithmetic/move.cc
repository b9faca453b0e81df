// mov: copying, packing and unpacking registers.
#include <vector>

#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kMostParts = 4;

void MovePredicate(Warp& warp, const Instruction& instruction, Lanes lanes) {
  warp.SetPredicate(instruction[0], lanes, warp.Predicate(instruction[1]));
}

// `count` results and then their inputs, as the parts of one run of bits.
void MoveParts(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const uint32_t count = instruction.Detail<uint32_t>();
  // A 128-bit register is two of 64 bits.
  const auto for_parts = [&](size_t first, size_t end, auto visit) {
    uint32_t at = 0;
    for (size_t i = first; i < end; ++i) {
      Operand part = instruction[i];
      const uint32_t stop = at + part.bits;
      part.bits = std::min<uint32_t>(part.bits, 64);
      for (; at < stop; at += part.bits, part.row += 2) visit(part, at / 64, at % 64);
    }
  };
  uint64_t words[kMostParts][kWarpSize] = {};
  for_parts(count, instruction.operands.size(), [&](const Operand& part, int word, int shift) {
    for (const uint32_t lane : EachLane(lanes)) words[word][lane] |= warp.Get(part, lane) << shift;
  });
  for_parts(0, count, [&](const Operand& part, int word, int shift) {
    for (const uint32_t lane : EachLane(lanes)) warp.Set(part, lane, words[word][lane] >> shift);
  });
}

template <class Whole>
void UnpackHalves(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Whole* whole = warp.In<Whole>(instruction[2]);
  uint32_t low[kWarpSize], high[kWarpSize];
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    low[lane] = whole[lane];
    high[lane] = whole[lane] >> sizeof(Whole) * 4;
  }
  Commit(warp, instruction[0], lanes, low);
  Commit(warp, instruction[1], lanes, high);
}

void DecodeMove(Decoder& decoder) {
  const uint32_t vector = decoder.TakeOne<uint32_t>({{"v2", 2}, {"v4", 4}}).value_or(1);
  const Type type = decoder.TakeType();
  const std::vector<ptx::Operand> results = decoder.Elements(decoder[0]);
  const std::vector<ptx::Operand> inputs = decoder.Elements(decoder[1]);
  const size_t parts = results.size() * inputs.size();
  const auto type_of = [&](size_t count) -> Type {
    if (count == vector) return type;
    const bool splits = vector == 1 && type.kind == Type::Kind::kBits && count == parts &&
                        (count == 2 || count == kMostParts) && type.bits >= 8 * count;
    if (!splits) decoder.Malformed("its operands do not both have the size of its type");
    return {Type::Kind::kBits, static_cast<uint8_t>(type.bits / count)};
  };
  if (vector > 1 && (type == kPred || type == kB128)) decoder.Malformed("that is no vector type");
  const Type result_type = type_of(results.size()), input_type = type_of(inputs.size());
  for (const ptx::Operand& result : results) decoder.Write(result, result_type);
  for (const ptx::Operand& input : inputs) decoder.Read(input, input_type);
  decoder.IsMove();

  if (type == kPred) return decoder.Run(MovePredicate);
  if (parts == 1 && type != kB128) {
    return ForRow(type, [&]<class T>(T) { Vectorised(decoder, [](T a) { return a; }); });
  }
  if (parts != 2 || (type != kB32 && type != kB64)) {
    return decoder.Run(MoveParts, static_cast<uint32_t>(results.size()));
  }
  ForRow(type, [&]<class T>(T) {
    if (results.size() == 2) return decoder.Run(UnpackHalves<T>);
    Vectorised(decoder, [](uint32_t low, uint32_t high) -> T {
      constexpr uint32_t kHalf = sizeof(T) * 4;
      return (low & ((T{1} << kHalf) - 1)) | T{high} << kHalf;
    });
  });
}

const Opcodes opcodes = {{"mov", DecodeMove}};

}  // namespace
}  // namespace tenon::sim
