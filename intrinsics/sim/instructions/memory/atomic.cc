// atom and red.
#include <cinttypes>

#include "intrinsics/sim/instructions/combine.h"
#include "intrinsics/sim/instructions/memory/lane_bytes.h"
#include "intrinsics/sim/instructions/memory/qualifiers.h"
#include "intrinsics/sim/instructions/memory/writes.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/order/access.h"
#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

// The operands are the address, the values, cas's second value, and atom's results.
struct Atomic {
  Space space;
  Semantics semantics;
  Combiner combiner;
  uint32_t count;
  uint32_t first_result;  // 0 for red
};

// In another block, ptxas 13.0 does the 64-bit ones by a load and a store that are not atomic, and
// adds a pair of halves as one integer.
bool IsMiscompiledInPeer(const Combiner& combiner) {
  using enum Combiner::Op;
  if (combiner.number == Combiner::Number::kF16 || combiner.number == Combiner::Number::kBf16) {
    return combiner.bytes == 4;
  }
  return combiner.bytes == 8 && combiner.op != kAdd && combiner.op != kExch && combiner.op != kCas;
}

void RunAtomic(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& [space, semantics, combiner, count, first_result] = instruction.Detail<Atomic>();
  const uint32_t bytes = count * combiner.bytes;
  // With its result unused, it cannot tell what it has acquired.
  const bool observes = first_result != 0 && !instruction[first_result].unused;
  Lanes unchanged = 0;
  // The hardware's order among lanes is its own.
  const uint32_t turn = warp.launch->Random(2) * warp.launch->Random(kWarpSize);
  for (const uint32_t turned : EachLane(std::rotr(lanes, turn))) {
    const uint32_t lane = (turned + turn) % kWarpSize;
    const uint64_t address = warp.Address(instruction[0], lane);
    const Span span = Locate({warp, lane}, space, address, bytes, bytes, Use::kWrite);
    if (span.region == nullptr) {
      Fail({warp, lane}, Fault::kUndefined,
           "an atomic needs global or shared memory, and %#" PRIx64 " is local", address);
    }
    if (span.region->kind == Region::Kind::kShared && span.region->block != warp.block &&
        IsMiscompiledInPeer(combiner) && FirstWarning(warp, Fault::kUndefined)) {
      Report({warp, lane}, Fault::kUndefined,
             "ptxas 13.0 gives this atomic wrong results in another block's memory")
          .Remedy("use a compare-and-swap loop, as the tenon_atom_peer_ functions do")
          .Warn();
    }
    const Stamp replaced = span.region->shadow.LastWrite(span.offset());
    if (observes) ObserveFlag(warp, LaneBit(lane), span, semantics);
    Access access(warp, LaneBit(lane), semantics.scope);
    if (observes) access.Observing();
    access.Update(span);

    std::byte old[kWidestAccess];
    CopyElement(old, span.data, bytes);
    for (uint32_t i = 0; i < count; ++i) {
      std::byte value[16], second[16];
      LaneToBytes(warp, instruction[1 + i], lane, value, combiner.bytes);
      if (combiner.op == Combiner::Op::kCas) {
        LaneToBytes(warp, instruction[2], lane, second, combiner.bytes);
      }
      combiner.Apply(span.data + i * combiner.bytes, value, second,
                     span.region->kind == Region::Kind::kGlobal);
    }
    PublishFlag(warp, LaneBit(lane), span, semantics, replaced, /*is_update=*/true);
    for (uint32_t i = 0; first_result != 0 && i < count; ++i) {
      BytesToLane(warp, instruction[first_result + i], lane, old + i * combiner.bytes,
                  combiner.bytes);
    }
    if (bytes == 4 ? std::memcmp(old, span.data, 4) == 0
                   : std::memcmp(old, span.data, bytes) == 0) {
      unchanged |= LaneBit(lane);
    }
  }
  if (unchanged != lanes) warp.launch->Progress();
  if (observes && unchanged != 0) warp.Poll(unchanged);
}

void DecodeAtomic(Decoder& decoder, bool has_result) {
  size_t next = has_result ? 1 : 0;
  const Semantics semantics = TakeSemantics(decoder, /*is_atomic=*/true);
  const Space space = decoder.Address(decoder[next++], decoder.TakeSpace());
  const uint32_t count = TakeVectorLength(decoder);
  const Combiner combiner = TakeCombiner(decoder);
  const bool compares = combiner.op == Combiner::Op::kCas;
  if (count * combiner.bytes > 16 || (compares && count != 1)) {
    decoder.Malformed("it cannot have that many elements");
  }
  for (const ptx::Operand& value : decoder.Elements(decoder[next++], count)) {
    decoder.Read(value, combiner.type);
  }
  if (compares) decoder.Read(decoder[next++], combiner.type);
  const uint32_t first_result = has_result ? decoder.added() : 0;
  if (has_result) {
    for (const ptx::Operand& result : decoder.Elements(decoder[0], count)) {
      decoder.Write(result, combiner.type);
    }
  }
  TakeCacheHints(decoder, next);
  if (semantics.acquires) decoder.builder().NoteAcquire();
  decoder.Run(RunAtomic, Atomic{space, semantics, combiner, count, first_result});
}

const Opcodes opcodes = {
    {"atom", [](Decoder& decoder) { DecodeAtomic(decoder, true); }},
    {"red", DecodeRed},
    {"multimem.red", DecodeRed},
};

}  // namespace

void DecodeRed(Decoder& decoder) { DecodeAtomic(decoder, false); }

}  // namespace tenon::sim
