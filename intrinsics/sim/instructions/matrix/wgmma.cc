// wgmma. The last warp to reach a multiply works it out for all four. Any warp's wait covers the
// whole of it.
#include <cinttypes>
#include <optional>

#include "intrinsics/sim/instructions/matrix/in_flight.h"
#include "intrinsics/sim/instructions/matrix/overlap.h"
#include "intrinsics/sim/instructions/matrix/shared_tile.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/machine/warpgroup.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kWarpRows = 16;
constexpr uint32_t kABytes = 32;  // of each row
constexpr uint32_t kARegisters = 4;

// The operands are D, A or its descriptor, B's descriptor, the metadata if any, and scale-d.
struct Wgmma {
  uint32_t d_registers() const { return n / 2 >> (accumulation.d_type == Element::kF16); }
  uint32_t chunks() const { return SparseChunks(kABytes / 4, Bits(a)); }

  uint32_t n = 0;
  Element a = Element::kF16, b = Element::kF16;
  Accumulation accumulation;
  bool a_in_registers = false;
  bool negate = false, transpose_a = false, transpose_b = false;
  bool sparse = false;
  uint32_t selector = 0;
};

// On each warp of a warpgroup that has multiplied.
struct Multiplies : State {
  std::optional<Agent> agent;
};

uint64_t SameInWarpgroup(std::span<Warp> warps, const Operand& operand, const char* what) {
  const auto value_in = [&](Warp& warp) -> uint64_t {
    if (operand.bits != 1) return Uniform(warp, operand, what);
    const Lanes lanes = warp.Predicate(operand);
    if (lanes != 0 && lanes != kAllLanes) {
      Fail({warp, FirstLane(lanes)}, Fault::kUndefined, "its %s is true, but lane %u's is false",
           what, FirstLane(~lanes));
    }
    return lanes != 0;
  };
  const uint64_t first = value_in(warps[0]);
  for (Warp& warp : warps.subspan(1)) {
    if (const uint64_t value = value_in(warp); value != first) {
      Fail({warp, 0}, Fault::kUndefined,
           "its %s is %#" PRIx64 ", but that of its warpgroup's first warp is %#" PRIx64, what,
           value, first);
    }
  }
  return first;
}

// Gives the multiply's completion.
Epoch Start(std::span<Warp> warps, Operands d, Operands a) {
  if (!warps[0].states.Get<Multiplies>().agent) {
    const Agent agent = warps[0].cluster->AddAgent(
        {warps[0], 0}, "wait for the multiply with wgmma.wait_group first");
    for (Warp& warp : warps) warp.states.Get<Multiplies>().agent = agent;
  }
  uint32_t number = 0;
  for (Warp& warp : warps) number = RegistersInFlight::Of(warp).Multiply(d, a);
  return {*warps[0].states.Get<Multiplies>().agent, number};
}

void CheckOverlap(Warp& first, char name, const MatrixDescriptor& descriptor,
                  const TileShape& shape) {
  const auto& wgmma = first.instruction().Detail<Wgmma>();
  uint64_t series = first.instruction()[0].row;
  for (const bool option :
       {wgmma.negate, wgmma.transpose_a, wgmma.transpose_b, wgmma.accumulation.saturate}) {
    series = 2 * series + (option ? 1 : 0);
  }
  first.states.Get<OperandOverlap>().Add({first, 0}, series, name, descriptor, shape);
}

void LoadA(std::span<Warp> warps, const Wgmma& wgmma, Operands operands, const Epoch& done,
           Panel& a) {
  a.Reset(kWarpgroupWarps * kWarpRows, kABytes / 4);
  if (wgmma.a_in_registers) {
    for (uint32_t i = 0; i < kWarpgroupWarps; ++i)
      ReadSixteenRows(warps[i], operands, a, i * kWarpRows);
    return;
  }
  const auto descriptor =
      MatrixDescriptor::OfWgmma(SameInWarpgroup(warps, operands[0], "descriptor of A"));
  for (uint32_t i = 0; i < kWarpgroupWarps; ++i) {
    const Thread thread = {warps[i], 0};
    const SharedTile tile(thread, warps[i].block->rank, descriptor,
                          {i * kWarpRows, kWarpRows, kABytes, wgmma.transpose_a ? 2U : 0U});
    Access access(warps[i], kAllLanes, done, Proxy::kAsync);
    tile.Read(access);
    tile.CheckSwizzle(thread, "A");
    tile.Load(a, i * kWarpRows);
  }
  CheckOverlap(warps[0], 'A', descriptor,
               {0, kWarpgroupWarps * kWarpRows, kABytes, wgmma.transpose_a ? 2U : 0U});
}

void LoadB(std::span<Warp> warps, const Wgmma& wgmma, const Operand& operand, const Epoch& done,
           Panel& b) {
  const uint32_t bytes = kABytes << wgmma.sparse;
  const Thread thread = {warps[0], 0};
  const auto descriptor =
      MatrixDescriptor::OfWgmma(SameInWarpgroup(warps, operand, "descriptor of B"));
  const TileShape shape = {0, wgmma.n, bytes, wgmma.transpose_b ? 2U : 0U};
  const SharedTile tile(thread, warps[0].block->rank, descriptor, shape);
  Access access(warps[0], kAllLanes, done, Proxy::kAsync);
  tile.Read(access);
  tile.CheckRead(warps.subspan(1), done);
  tile.CheckSwizzle(thread, "B");
  CheckOverlap(warps[0], 'B', descriptor, shape);
  b.Reset(wgmma.n, bytes / 4);
  tile.Load(b, 0);
}

void Multiply(Warp& last, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(last, lanes);
  const std::span<Warp> warps = GatherWarpgroup(last);
  if (warps.empty()) return;
  const auto& wgmma = instruction.Detail<Wgmma>();
  const Operands d = instruction.operands.first(wgmma.d_registers());
  const Operands a = instruction.operands.subspan(d.size(), wgmma.a_in_registers ? kARegisters : 1);
  const Operands rest = instruction.operands.subspan(d.size() + a.size());
  const bool accumulate = SameInWarpgroup(warps, rest.back(), "scale-d") != 0;
  if (accumulate && d[0].doubtful) {
    for (const Operand& operand : d) last.launch->uninitialised.CheckRegister(last, operand, lanes);
  }
  const Epoch done = Start(warps, d, wgmma.a_in_registers ? a : Operands());

  auto& multiplier = last.launch->states.Get<Multiplier>();
  LoadA(warps, wgmma, a, done, multiplier.a);
  LoadB(warps, wgmma, rest[0], done, multiplier.b);
  multiplier.a.Unpack(wgmma.a);
  multiplier.b.Unpack(wgmma.b);
  if (wgmma.negate) multiplier.a.Negate();
  if (wgmma.sparse) {
    uint64_t metadata[kWarpgroupWarps * kWarpRows];
    for (uint32_t i = 0; i < kWarpgroupWarps; ++i) {
      ReadMetadata(warps[i].In(rest[1]), wgmma.selector, wgmma.a, wgmma.chunks(),
                   metadata + i * kWarpRows);
    }
    multiplier.a.Expand({warps[0], 0}, metadata, /*ordered=*/false);
  }

  if (wgmma.accumulation.d_type == Element::kF32) {
    float* strips[kWarpgroupWarps * 128];
    float** strip = strips;
    for (Warp& warp : warps) {
      for (const Operand& operand : d) *strip++ = warp.Out<float>(operand);
    }
    return multiplier.Multiply(Tiling::kFragments, strips, accumulate);
  }
  const float* products = multiplier.Multiply(Tiling::kFragments);
  for (Warp& warp : warps) {
    AddToFragment(warp, wgmma.accumulation, products, accumulate ? d : Operands(), d);
    products += kWarpRows * wgmma.n;
  }
}

void Fence(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  RegistersInFlight::Of(warp).Fence();
}

void Commit(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  RegistersInFlight::Of(warp).Commit();
  warp.states.Get<OperandOverlap>().EndGroup();
}

void Wait(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const uint32_t over = RegistersInFlight::Of(warp).Wait(instruction.Detail<uint32_t>());
  if (over != 0) warp.order.Learn(lanes, Epoch{*warp.states.Get<Multiplies>().agent, over});
}

void TakeCommon(Decoder& decoder) {
  NeedsSpecificTarget(decoder, 90, 90, "sm_90a");
  TakeSyncAligned(decoder);
}

// A constant that must be `off` or `on`.
bool Flag(Decoder& decoder, size_t index, int64_t off, int64_t on) {
  const int64_t value = decoder.Integer(decoder[index]);
  if (value != off && value != on) {
    decoder.Malformed(Format("operand %zu must be %" PRId64 " or %" PRId64, index + 1, off, on));
  }
  return value == on;
}

void DecodeMultiply(Decoder& decoder) {
  TakeCommon(decoder);
  const Shape shape = TakeShape(decoder);
  const std::vector<Element> types = TakeElements(decoder);
  if (types.size() != 3 || !CanMultiply(types[1], types[2], types[0]) ||
      Bits(types[1]) != Bits(types[2]) || (Bits(types[1]) > 1 && Bits(types[1]) < 8) ||
      types[0] == Element::kF64) {
    decoder.Malformed("it cannot multiply those types");
  }
  Wgmma wgmma = {.n = shape.n, .a = types[1], .b = types[2], .accumulation = {types[0], types[0]}};
  const bool integers = types[0] == Element::kS32, bits = wgmma.a == Element::kB1;
  wgmma.sparse = !bits && decoder.Take("sp");
  wgmma.accumulation.saturate = integers && !bits && decoder.Take("satfinite");
  if (bits && !(decoder.Take("and") && decoder.Take("popc")))
    decoder.Malformed("it needs .and.popc");
  if (shape.m != 64 || shape.n > 256 || shape.n % (integers && shape.n > 32 ? 16 : 8) != 0 ||
      shape.k * Bits(wgmma.a) != 8 * kABytes << wgmma.sparse) {
    decoder.Malformed("those types do not have that shape");
  }

  for (const ptx::Operand& element : decoder.Elements(decoder[0], wgmma.d_registers())) {
    decoder.Update(element, kB32);
    decoder.Watch();
  }
  wgmma.a_in_registers = decoder[1].kind == ptx::Operand::Kind::kVector;
  if (wgmma.a_in_registers) {
    for (const ptx::Operand& element : decoder.Elements(decoder[1], kARegisters)) {
      if (!decoder.Read(element, kB32).constant) decoder.Watch();
    }
  } else {
    decoder.Read(decoder[1], kB64);
  }
  decoder.Read(decoder[2], kB64);
  size_t next = 3;
  if (wgmma.sparse) {
    decoder.Read(decoder[next++], kB32);
    wgmma.selector = ReadSelector(decoder, decoder[next++], wgmma.chunks());
  }
  decoder.Read(decoder[next++], kPred);
  if (!integers) {
    wgmma.negate = Flag(decoder, next, 1, -1) != Flag(decoder, next + 1, 1, -1);
    next += 2;
  }
  if (Bits(wgmma.a) == 16) {
    wgmma.transpose_a = !wgmma.a_in_registers && Flag(decoder, next++, 0, 1);
    wgmma.transpose_b = Flag(decoder, next, 0, 1);
  }
  decoder.Run(Multiply, wgmma);
}

template <Handler kHandler>
void DecodeBare(Decoder& decoder) {
  TakeCommon(decoder);
  decoder.Run(kHandler);
}

void DecodeWait(Decoder& decoder) {
  TakeCommon(decoder);
  const int64_t pending = decoder.Integer(decoder[0]);
  if (pending < 0 || pending > INT32_MAX) decoder.Malformed("its count is out of range");
  decoder.Run(Wait, static_cast<uint32_t>(pending));
}

const Opcodes opcodes = {
    {"wgmma.mma_async", DecodeMultiply},
    {"wgmma.fence", DecodeBare<Fence>},
    {"wgmma.commit_group", DecodeBare<Commit>},
    {"wgmma.wait_group", DecodeWait},
};

}  // namespace
}  // namespace tenon::sim
