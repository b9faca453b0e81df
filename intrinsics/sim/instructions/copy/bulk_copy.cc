// cp.async.bulk and cp.reduce.async.bulk: a run of bytes, with no tensor map.
#include <optional>

#include "intrinsics/sim/instructions/copy/transfer.h"

namespace tenon::sim {
namespace {

struct Bulk {
  const Combiner* combiner() const { return reduction ? &*reduction : nullptr; }

  Route route;
  std::optional<Combiner> reduction;
};

uint32_t SizeOf(const Issuers& issuers, const Operand& operand) {
  const uint32_t bytes = issuers.Get(operand);
  if (bytes % kPieceBytes != 0) {
    Fail(issuers.thread(), Fault::kMisaligned, "the size is %u, which is no multiple of 16", bytes);
  }
  return bytes;
}

Span LocateRun(const Issuers& issuers, Space space, const Operand& address, uint32_t bytes,
               Use use) {
  return Locate(issuers.thread(), space, issuers.Address(address), bytes, kPieceBytes, use);
}

// Operands: the route's three, the source, the size.
void Load(const Issuers& issuers, const Instruction& instruction) {
  const uint32_t bytes = SizeOf(issuers, instruction[4]);
  if (bytes == 0) return;
  const Span from = LocateRun(issuers, Space::kGlobal, instruction[3], bytes, Use::kRead);
  const Receivers receivers(issuers, instruction, instruction.Detail<Bulk>().route, bytes,
                            kPieceBytes, bytes);
  if (receivers.empty()) return;
  Access(issuers.warp, issuers.lanes, receivers.source_read(), Proxy::kAsync).Read(from);
  for (const auto& [to, done] : receivers) Writer(issuers, done, nullptr).Write(to, from.data);
}

// The same operands.
void CopyToPeer(const Issuers& issuers, const Instruction& instruction) {
  const auto& bulk = instruction.Detail<Bulk>();
  RequireClusters(issuers.thread());
  const uint32_t bytes = SizeOf(issuers, instruction[4]);
  if (bytes == 0) return;
  const Span from = LocateRun(issuers, Space::kShared, instruction[3], bytes, Use::kRead);
  const Receivers receivers(issuers, instruction, bulk.route, bytes, kPieceBytes, bytes);
  const auto& [to, done] = *receivers.begin();
  if (to.region == from.region) {
    Fail(issuers.thread(), Fault::kUndefined, "the destination is in this block");
  }
  Access(issuers.warp, issuers.lanes, done, Proxy::kAsync).Read(from);
  Writer(issuers, done, bulk.combiner()).Write(to, from.data);
}

// Operands: the destination, the source, the size, and which of each 16 bytes to write.
void Store(const Issuers& issuers, const Instruction& instruction) {
  const uint32_t bytes = SizeOf(issuers, instruction[2]);
  if (bytes == 0) return;
  const Span to = LocateRun(issuers, Space::kGlobal, instruction[0], bytes, Use::kWrite);
  const Span from = LocateRun(issuers, Space::kShared, instruction[1], bytes, Use::kRead);
  Access(issuers.warp, issuers.lanes, BulkRead(issuers), Proxy::kAsync).Read(from);
  // Unlike red, and unlike the ISA's text, an H100 keeps the subnormals of an f32 sum here.
  Writer writer(issuers, BulkWritten(issuers), instruction.Detail<Bulk>().combiner());
  const auto mask = static_cast<uint16_t>(issuers.Get(instruction[3]));
  if (mask == UINT16_MAX) {
    writer.Write(to, from.data);
    return;
  }
  for (uint32_t piece = 0; piece < bytes; piece += kPieceBytes) {
    for (const uint32_t byte : EachLane(mask)) {
      writer.Write(to.Part(piece + byte, 1), from.data + piece + byte);
    }
  }
}

void DecodeStore(Decoder& decoder, const Bulk& bulk) {
  if (!decoder.Take("bulk_group")) decoder.Malformed("a copy to .global needs .bulk_group");
  decoder.Address(decoder[0], Space::kGlobal);
  decoder.Address(decoder[1], Space::kShared);
  decoder.Read(decoder[2], kB32);
  size_t next = 3;
  if (!bulk.reduction && decoder.Take("cp_mask")) {
    decoder.NeedsSm(100);
    decoder.Read(decoder[decoder.Has("L2::cache_hint") ? 4 : 3], kB16);
  } else {
    decoder.Constant(UINT16_MAX, kB16);
  }
  TakeCacheHint(decoder, next);
  decoder.Run(ForEachCopy<Store>, bulk);
}

void DecodeTransfer(Decoder& decoder, std::optional<Combiner> reduction) {
  decoder.NeedsSm(90);
  const Space to = decoder.TakeSpace();
  const Space from = decoder.TakeSpace();
  if (to == Space::kGlobal && from == Space::kShared) {
    DecodeStore(decoder, {.reduction = reduction});
    return;
  }
  const bool loads =
      from == Space::kGlobal && (to == Space::kShared || to == Space::kCluster) && !reduction;
  if (!loads && (from != Space::kShared || to != Space::kCluster)) {
    decoder.Malformed("it does not copy between those state spaces");
  }
  const Route route = Route::Take(decoder, to, decoder[3]);
  if (route.multicast && !loads) decoder.Malformed("only a copy from .global can multicast");
  size_t next = 4;
  route.TakeMask(decoder, next);
  decoder.Address(decoder[1], from);
  decoder.Read(decoder[2], kB32);
  if (loads) TakeCacheHint(decoder, next);
  decoder.Run(loads ? ForEachCopy<Load> : ForEachCopy<CopyToPeer>, Bulk{route, reduction});
}

void DecodeCopy(Decoder& decoder) { DecodeTransfer(decoder, std::nullopt); }

void DecodeReduce(Decoder& decoder) {
  const Combiner combiner = TakeCombiner(decoder);
  if (combiner.op == Combiner::Op::kExch || combiner.op == Combiner::Op::kCas) {
    decoder.Malformed("that operation is no reduction");
  }
  DecodeTransfer(decoder, combiner);
}

void Prefetch(const Issuers& issuers, const Instruction& instruction) {
  const uint32_t bytes = SizeOf(issuers, instruction[1]);
  if (bytes != 0) LocateRun(issuers, Space::kGlobal, instruction[0], bytes, Use::kRead);
}

void DecodePrefetch(Decoder& decoder) {
  decoder.NeedsSm(90);
  if (!decoder.Take("L2") || decoder.TakeSpace() != Space::kGlobal) {
    decoder.Malformed("it needs .L2.global");
  }
  decoder.Address(decoder[0], Space::kGlobal);
  decoder.Read(decoder[1], kB32);
  size_t next = 2;
  TakeCacheHint(decoder, next);
  decoder.Run(ForEachCopy<Prefetch>);
}

// With one device, a multimem address has one location.
const Opcodes opcodes = {{"cp.async.bulk", DecodeCopy},
                         {"multimem.cp.async.bulk", DecodeCopy},
                         {"cp.reduce.async.bulk", DecodeReduce},
                         {"multimem.cp.reduce.async.bulk", DecodeReduce},
                         {"cp.async.bulk.prefetch", DecodePrefetch}};

}  // namespace
}  // namespace tenon::sim
