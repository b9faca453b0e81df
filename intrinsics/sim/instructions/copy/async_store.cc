// st.async and red.async, which write registers to a peer's shared memory, and st.bulk.
#include <cinttypes>
#include <optional>

#include "intrinsics/sim/instructions/copy/transfer.h"
#include "intrinsics/sim/instructions/memory/writes.h"
#include "intrinsics/sim/machine/mbarrier.h"

namespace tenon::sim {
namespace {

struct PeerWrite {
  Space space;
  uint32_t element_bytes, elements;
  std::optional<Combiner> reduction;
};

// Operands: the destination, the mbarrier, the elements.
void WriteToPeer(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& [space, element_bytes, elements, reduction] = instruction.Detail<PeerWrite>();
  const uint32_t bytes = element_bytes * elements;
  RequireClusters({warp, FirstLane(lanes)});
  for (const uint32_t lane : EachLane(lanes)) {
    const Thread thread = {warp, lane};
    const uint64_t address = warp.Address(instruction[0], lane);
    if (space == Space::kGeneric && SpaceOf(address) != Space::kCluster) {
      Fail(thread, Fault::kUndefined, "0x%" PRIx64 " is not in shared memory", address);
    }
    const Span to = Locate(thread, space, address, bytes, bytes, Use::kWrite);
    Mbarrier& mbarrier = MbarrierAt(thread, space, warp.Address(instruction[1], lane));
    RequireSameBlock(thread, to, mbarrier.block());
    std::byte value[kPieceBytes];
    for (uint32_t i = 0; i < elements; ++i) {
      const uint64_t element = warp.Get(instruction[2 + i], lane);
      std::memcpy(value + i * element_bytes, &element, element_bytes);
    }
    Access access(warp, LaneBit(lane), mbarrier.CompleteLater(thread, bytes), Proxy::kGeneric,
                  reduction ? Scope::kCluster : Scope::kNone);
    if (reduction) {
      access.Update(to);
      reduction->Apply(to.data, value, nullptr, /*global=*/false);
    } else {
      access.Write(to, value);
      std::memcpy(to.data, value, bytes);
    }
  }
}

void DecodePeerWrite(Decoder& decoder, Type type, uint32_t elements,
                     std::optional<Combiner> reduction) {
  decoder.NeedsSm(90);
  decoder.Take("cluster");
  decoder.Take("mbarrier::complete_tx::bytes");
  const Space space = decoder.TakeSpace();
  if (space != Space::kCluster && space != Space::kGeneric) {
    decoder.Malformed("its destination is in .shared::cluster");
  }
  if ((type.bits != 32 && type.bits != 64) || type.bytes() * elements > kPieceBytes) {
    decoder.Malformed("it writes up to 16 bytes, in elements of 32 or 64 bits");
  }
  decoder.Address(decoder[0], space);
  decoder.Address(decoder[2], space);
  for (const ptx::Operand& element : decoder.Elements(decoder[1], elements)) {
    decoder.Read(element, type);
  }
  decoder.Run(WriteToPeer, PeerWrite{space, type.bytes(), elements, reduction});
}

// These forms write global memory, and signal no mbarrier. They are taken to complete at once.
void DecodeRelease(Decoder& decoder, Opcodes::Decode decode_plain) {
  decoder.NeedsSm(100);
  decode_plain(decoder);
}

void DecodeStore(Decoder& decoder) {
  if (decoder.Has("release")) {
    DecodeRelease(decoder, DecodeSt);
    return;
  }
  decoder.Take("weak");
  const uint32_t elements = decoder.TakeOne<uint32_t>({{"v2", 2}, {"v4", 4}}).value_or(1);
  DecodePeerWrite(decoder, decoder.TakeType(), elements, std::nullopt);
}

void DecodeReduce(Decoder& decoder) {
  if (decoder.Has("release")) {
    DecodeRelease(decoder, DecodeRed);
    return;
  }
  decoder.Take("relaxed");
  const Combiner combiner = TakeCombiner(decoder);
  if (combiner.op == Combiner::Op::kExch || combiner.op == Combiner::Op::kCas) {
    decoder.Malformed("that operation is no reduction");
  }
  DecodePeerWrite(decoder, combiner.type, 1, combiner);
}

void Zero(const Issuers& issuers, const Instruction& instruction) {
  const Thread thread = issuers.thread();
  const uint64_t address = issuers.Address(instruction[0]);
  const uint64_t bytes = issuers.Get(instruction[1]);
  if (bytes % 8 != 0) {
    Fail(thread, Fault::kMisaligned, "the size is %" PRIu64 ", which is no multiple of 8", bytes);
  }
  if (bytes == 0) return;
  const Span to = Locate(thread, instruction.Detail<Space>(), address, bytes, 8, Use::kWrite);
  if (to.region != &issuers.warp.block->shared) {
    Fail(thread, Fault::kUndefined, "0x%" PRIx64 " is not in this block's shared memory", address);
  }
  const std::vector<std::byte> zeros(bytes);
  Access(issuers.warp, issuers.lanes).Write(to, zeros.data());
  std::memset(to.data, 0, bytes);
}

void DecodeZero(Decoder& decoder) {
  decoder.NeedsSm(100);
  decoder.Take("weak");
  const Space space = decoder.TakeSpace();
  if (space != Space::kShared && space != Space::kGeneric) {
    decoder.Malformed("its destination is in .shared::cta");
  }
  decoder.Address(decoder[0], space);
  decoder.Read(decoder[1], decoder.RegisterBits(decoder[1]) == 32 ? kB32 : kB64);
  if (decoder.Integer(decoder[2]) != 0) decoder.Malformed("its value must be 0");
  decoder.Run(ForEachCopy<Zero>, space);
}

const Opcodes opcodes = {
    {"st.async", DecodeStore}, {"red.async", DecodeReduce}, {"st.bulk", DecodeZero}};

}  // namespace
}  // namespace tenon::sim
