// cp.async: each thread copies 4, 8 or 16 bytes from global to shared memory.
#include <cstring>

#include "intrinsics/sim/instructions/copy/transfer.h"
#include "intrinsics/sim/machine/mbarrier.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {
namespace {

struct Groups : State {
  Queue* queue = nullptr;  // until the warp's first copy, every group is empty
};

Queue& CopyQueue(Warp& warp, Lanes lanes) {
  Queue*& queue = warp.states.Get<Groups>().queue;
  if (queue == nullptr) {
    const Agent agent = warp.cluster->AddAgent(
        {warp, FirstLane(lanes)},
        "commit the copy and wait for its group (cp.async.wait_group) in the thread that started "
        "it, and then synchronise with that thread");
    queue = &warp.order.AddQueue(agent, kUnfencedLevels);
  }
  return *queue;
}

void Copy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto bytes = instruction.Detail<uint32_t>();
  const Operand& limit = instruction[2];
  const Lanes ignored = limit.bits == 1 ? warp.Predicate(limit) : 0;
  Access access(warp, lanes, CopyQueue(warp, lanes).Start(lanes), Proxy::kGeneric);
  for (const uint32_t lane : EachLane(lanes)) {
    const Thread thread = {warp, lane};
    uint32_t source_bytes = limit.bits == 1 ? bytes : warp.In(limit)[lane];
    if ((ignored & LaneBit(lane)) != 0) source_bytes = 0;
    if (source_bytes > bytes) {
      Fail(thread, Fault::kUndefined, "the source size is %u, and the copy's is %u", source_bytes,
           bytes);
    }
    const Span to = Locate(thread, Space::kShared, warp.Address(instruction[0], lane), bytes, bytes,
                           Use::kWrite);
    access.SetLanes(LaneBit(lane));
    std::byte value[kPieceBytes] = {};
    if (source_bytes != 0) {
      const Span from = Locate(thread, Space::kGlobal, warp.Address(instruction[1], lane),
                               source_bytes, bytes, Use::kRead);
      access.Read(from);
      CopyPiece(value, from.data, source_bytes);
    }
    access.Write(to, value);
    CopyPiece(to.data, value, bytes);
  }
}

void DecodeCopy(Decoder& decoder) {
  decoder.NeedsSm(80);
  const std::string_view cache = decoder.TakeAny({"ca", "cg"});
  if (cache.empty()) decoder.Malformed("it needs .ca or .cg");
  if (decoder.TakeSpace() != Space::kShared || decoder.TakeSpace() != Space::kGlobal) {
    decoder.Malformed("it copies to .shared from .global");
  }
  decoder.TakeAny({"L2::64B", "L2::128B", "L2::256B"});
  decoder.Address(decoder[0], Space::kShared);
  decoder.Address(decoder[1], Space::kGlobal);
  const int64_t bytes = decoder.Integer(decoder[2]);
  if (bytes != 16 && (cache == "cg" || (bytes != 4 && bytes != 8))) {
    decoder.Malformed("its size must be 16, or with .ca also 4 or 8");
  }
  size_t next = 3;
  if (decoder.operand_count() > next + (decoder.Has("L2::cache_hint") ? 1 : 0)) {
    const ptx::Operand& limit = decoder[next++];
    decoder.Read(limit, decoder.RegisterBits(limit) == 1 ? kPred : kB32);
  } else {
    decoder.Constant(bytes, kB32);
  }
  TakeCacheHint(decoder, next);
  decoder.Run(Copy, static_cast<uint32_t>(bytes));
}

void Commit(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  if (Queue* queue = warp.states.Get<Groups>().queue) queue->Commit(lanes);
}

void Wait(Warp& warp, const Instruction& instruction, Lanes lanes) {
  if (Queue* queue = warp.states.Get<Groups>().queue) {
    queue->Wait(lanes, instruction.Detail<uint32_t>());
  }
}

void DecodeCommit(Decoder& decoder) {
  decoder.NeedsSm(80);
  decoder.Run(Commit);
}

void DecodeWaitGroup(Decoder& decoder) {
  decoder.NeedsSm(80);
  decoder.Run(Wait, TakePendingGroups(decoder));
}

void DecodeWaitAll(Decoder& decoder) {
  decoder.NeedsSm(80);
  decoder.Run(
      [](Warp& warp, const Instruction& instruction, Lanes lanes) {
        Commit(warp, instruction, lanes);
        Wait(warp, instruction, lanes);
      },
      uint32_t{0});
}

struct Arrival {
  Space space;
  bool adds_pending;
};

void Arrive(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& arrival = instruction.Detail<Arrival>();
  const Epoch all = CopyQueue(warp, lanes).Everything(lanes);
  for (const uint32_t lane : EachLane(lanes)) {
    const Thread thread = {warp, lane};
    Mbarrier& mbarrier = MbarrierAt(thread, arrival.space, warp.Address(instruction[0], lane));
    if (&mbarrier.block() != warp.block) {
      Fail(thread, Fault::kUndefined, "the mbarrier is in another block");
    }
    if (arrival.adds_pending) mbarrier.AddPending(thread);
    const Epoch copies[] = {{all.agent, all.time, LaneBit(lane)}};
    mbarrier.ArriveLater(thread, copies, kUnfencedLevels);
  }
}

void DecodeArrive(Decoder& decoder) {
  decoder.NeedsSm(80);
  const bool adds_pending = !decoder.Take("noinc");
  const Space space = decoder.TakeSpace();
  if ((space != Space::kShared && space != Space::kGeneric) || !decoder.Take("b64")) {
    decoder.Malformed("its mbarrier is a .b64 in .shared");
  }
  decoder.Address(decoder[0], space);
  decoder.Run(Arrive, Arrival{space, adds_pending});
}

const Opcodes opcodes = {{"cp.async", DecodeCopy},
                         {"cp.async.commit_group", DecodeCommit},
                         {"cp.async.wait_group", DecodeWaitGroup},
                         {"cp.async.wait_all", DecodeWaitAll},
                         {"cp.async.mbarrier.arrive", DecodeArrive}};

}  // namespace
}  // namespace tenon::sim
