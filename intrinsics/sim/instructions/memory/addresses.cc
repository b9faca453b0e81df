// Instructions on addresses and caches, which move no data.
#include <cinttypes>

#include "intrinsics/sim/instructions/memory/qualifiers.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {
namespace {

void ToGeneric(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const uint64_t window = Window(instruction.Detail<Space>());
  for (const uint32_t lane : EachLane(lanes)) {
    warp.Set(instruction[0], lane, warp.Get(instruction[1], lane) + window);
  }
}

// Compilers convert pointers that they never use, so a wrong one fails only at an access.
void FromGeneric(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const uint64_t window = Window(instruction.Detail<Space>());
  if (lanes == kAllLanes && instruction[0].bits == 64) {
    const uint64_t* in = warp.In<uint64_t>(instruction[1]);
    uint64_t* out = warp.Out<uint64_t>(instruction[0]);
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) out[lane] = in[lane] - window;
    return;
  }
  for (const uint32_t lane : EachLane(lanes)) {
    warp.Set(instruction[0], lane, warp.Get(instruction[1], lane) - window);
  }
}

Type TakeAddressType(Decoder& decoder) {
  const Type type = decoder.TakeType();
  if (type.bits != 32 && type.bits != 64) decoder.Malformed("an address has 32 or 64 bits");
  return type;
}

void DecodeCvta(Decoder& decoder) {
  const bool from_generic = decoder.Take("to");
  const Space space = decoder.TakeSpace();
  const Type type = TakeAddressType(decoder);
  decoder.Write(decoder[0], type);
  decoder.Read(decoder[1], type);
  decoder.Run(from_generic ? FromGeneric : ToGeneric, space);
}

void IsSpace(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Space asked = instruction.Detail<Space>();
  Lanes result = 0;
  for (const uint32_t lane : EachLane(lanes)) {
    const uint64_t address = warp.Get(instruction[1], lane);
    const Space space = SpaceOf(address);
    const bool own_shared = space == Space::kCluster &&
                            static_cast<uint32_t>(address) >> kRankShift == warp.block->rank;
    const bool inside = asked == Space::kShared
                            ? own_shared
                            : space == asked || (asked == Space::kGlobal && space == Space::kParam);
    result |= Lanes{inside} << lane;
  }
  warp.SetPredicate(instruction[0], lanes, result);
}

void DecodeIsspacep(Decoder& decoder) {
  decoder.Write(decoder[0], kPred);
  decoder.Read(decoder[1], kB32, Fit::kOrWider);
  decoder.Run(IsSpace, decoder.TakeSpace());
}

// The shared address in an operand, which is generic unless the instruction names its space.
uint32_t SharedOperand(Warp& warp, const Instruction& instruction, uint32_t lane) {
  const uint64_t address = warp.Get(instruction[1], lane);
  if (instruction.Detail<Space>() == Space::kGeneric && SpaceOf(address) != Space::kCluster) {
    Fail({warp, lane}, Fault::kOutOfRange, "%#" PRIx64 " is not in shared memory", address);
  }
  return static_cast<uint32_t>(address);
}

// CUTLASS maps addresses for ranks that it then leaves alone, so a wrong rank fails only at an
// access.
void MapAddress(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr uint64_t kLastRank = 0xff;
  const uint64_t window =
      instruction.Detail<Space>() == Space::kGeneric ? Window(Space::kShared) : 0;
  for (const uint32_t lane : EachLane(lanes)) {
    const uint64_t rank = std::min(warp.Get(instruction[2], lane), kLastRank);
    const uint32_t offset = SharedOperand(warp, instruction, lane) & kSharedOffsetMask;
    warp.Set(instruction[0], lane, window + (rank << kRankShift) + offset);
  }
}

void DecodeMapa(Decoder& decoder) {
  decoder.NeedsSm(90);
  const Type type = TakeAddressType(decoder);
  decoder.Write(decoder[0], type);
  decoder.Read(decoder[1], type);
  decoder.Read(decoder[2], kB32);
  decoder.Run(MapAddress, decoder.TakeSpace());
}

void RankOfAddress(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    warp.Set(instruction[0], lane, SharedOperand(warp, instruction, lane) >> kRankShift);
  }
}

void DecodeGetctarank(Decoder& decoder) {
  decoder.NeedsSm(90);
  decoder.Write(decoder[0], kB32);
  decoder.Read(decoder[1], TakeAddressType(decoder));
  decoder.Run(RankOfAddress, decoder.TakeSpace());
}

void Nothing(Warp& /*warp*/, const Instruction& /*instruction*/, Lanes /*lanes*/) {}

// A prefetch of any address is harmless.
void DecodePrefetch(Decoder& decoder) {
  decoder.TakeAny({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  decoder.Address(decoder[0], decoder.TakeSpace());
  if (decoder.opcode() == "applypriority") decoder.Integer(decoder[1]);
  decoder.Run(Nothing);
}

// The line's bytes become undefined.
void Discard(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr uint32_t kLineBytes = 128;
  for (const uint32_t lane : EachLane(lanes)) {
    const Span line = Locate({warp, lane}, Space::kGlobal, warp.Address(instruction[0], lane),
                             kLineBytes, kLineBytes, Use::kWrite);
    Access(warp, LaneBit(lane)).Write(line);
    std::fill_n(reinterpret_cast<uint32_t*>(line.data), kLineBytes / 4, Allocation::kFresh);
  }
}

void DecodeDiscard(Decoder& decoder) {
  decoder.Take("L2");
  decoder.Address(decoder[0], decoder.TakeSpace());
  decoder.Integer(decoder[1]);
  decoder.Run(Discard);
}

// A policy is opaque, and nothing here reads it.
void CreatePolicy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr uint64_t kEvictNormal = 0x1000000000000000;
  for (const uint32_t lane : EachLane(lanes)) warp.Set(instruction[0], lane, kEvictNormal);
}

void DecodeCreatepolicy(Decoder& decoder) {
  const std::string_view form = decoder.TakeAny({"range", "fractional", "cvt"});
  while (!decoder
              .TakeAny({"L2", "L2::evict_last", "L2::evict_normal", "L2::evict_first",
                        "L2::evict_unchanged"})
              .empty()) {
  }
  decoder.Write(decoder[0], decoder.TakeType());
  if (form == "range") {
    decoder.Address(decoder[1], decoder.TakeSpace());
    decoder.Read(decoder[2], kB32);
    decoder.Read(decoder[3], kB32);
  } else if (decoder.operand_count() > 1) {
    decoder.Read(decoder[1], form == "cvt" ? kB64 : kF32);
  }
  decoder.Run(CreatePolicy);
}

const Opcodes opcodes = {
    {"cvta", DecodeCvta},
    {"isspacep", DecodeIsspacep},
    {"mapa", DecodeMapa},
    {"getctarank", DecodeGetctarank},
    {"prefetch", DecodePrefetch},
    {"prefetchu", DecodePrefetch},
    {"applypriority", DecodePrefetch},
    {"discard", DecodeDiscard},
    {"createpolicy", DecodeCreatepolicy},
};

}  // namespace
}  // namespace tenon::sim
