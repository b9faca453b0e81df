#include "intrinsics/sim/instructions/copy/transfer.h"

#include <algorithm>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/machine/mbarrier.h"

namespace tenon::sim {
namespace {

// Until the warp first uses a queue, all of its groups are empty.
struct BulkGroups : State {
  Queue* reads = nullptr;
  Queue* writes = nullptr;
};

Epoch Start(const Issuers& issuers, Queue*& queue, const char* remedy) {
  Warp& warp = issuers.warp;
  if (queue == nullptr) {
    queue =
        &warp.order.AddQueue(warp.cluster->AddAgent(issuers.thread(), remedy), LevelBit(kReached));
  }
  return queue->Start(issuers.lanes);
}

void Commit(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  const auto& groups = warp.states.Get<BulkGroups>();
  if (groups.reads != nullptr) groups.reads->Commit(lanes);
  if (groups.writes != nullptr) groups.writes->Commit(lanes);
}

struct GroupWait {
  uint32_t pending;
  bool reads_only;
};

void Wait(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto [pending, reads_only] = instruction.Detail<GroupWait>();
  const auto& groups = warp.states.Get<BulkGroups>();
  if (groups.reads != nullptr) groups.reads->Wait(lanes, pending);
  if (groups.writes != nullptr && !reads_only) groups.writes->Wait(lanes, pending);
}

void DecodeCommit(Decoder& decoder) {
  decoder.NeedsSm(90);
  decoder.Run(Commit);
}

void DecodeWait(Decoder& decoder) {
  decoder.NeedsSm(90);
  decoder.Run(Wait, GroupWait{TakePendingGroups(decoder), decoder.Take("read")});
}

const Opcodes opcodes = {{"cp.async.bulk.commit_group", DecodeCommit},
                         {"cp.async.bulk.wait_group", DecodeWait}};

}  // namespace

void TakeCacheHint(Decoder& decoder, size_t& next) {
  if (decoder.Take("L2::cache_hint")) decoder.Read(decoder[next++], kB64);
}

uint32_t TakePendingGroups(Decoder& decoder) {
  const int64_t pending = decoder.Integer(decoder[0]);
  if (pending < 0) decoder.Malformed("its number of groups is negative");
  return std::min<int64_t>(pending, UINT32_MAX);
}

Lanes AlikeLanes(const Warp& warp, const Instruction& instruction, Lanes lanes) {
  const uint32_t first = FirstLane(lanes);
  for (const Operand& operand : instruction.operands) {
    for (const uint32_t lane : EachLane(lanes & ~LaneBit(first))) {
      if (warp.Get(operand, lane) != warp.Get(operand, first)) lanes &= ~LaneBit(lane);
    }
  }
  return lanes;
}

Epoch BulkRead(const Issuers& issuers) {
  return Start(issuers, issuers.warp.states.Get<BulkGroups>().reads,
               "commit the copy and wait for its group (cp.async.bulk.wait_group.read) in the "
               "thread that started it, and then synchronise with that thread");
}

Epoch BulkWritten(const Issuers& issuers) {
  return Start(issuers, issuers.warp.states.Get<BulkGroups>().writes,
               "commit the copy and wait for its group (cp.async.bulk.wait_group, without .read) "
               "in the thread that started it, and then synchronise with that thread");
}

Writer::Writer(const Issuers& issuers, const Epoch& completion, const Combiner* combiner,
               bool flush_subnormals)
    : access_(issuers.warp, issuers.lanes, completion, Proxy::kAsync,
              combiner != nullptr ? Scope::kGpu : Scope::kNone),
      combiner_(combiner),
      repeats_(issuers.count()),
      flush_subnormals_(flush_subnormals) {}

void Writer::Write(const Span& to, const std::byte* from) {
  if (combiner_ == nullptr) {
    access_.Write(to, from);
    std::memcpy(to.data, from, to.bytes);
    return;
  }
  access_.Update(to);
  for (uint32_t repeat = 0; repeat < repeats_; ++repeat) {
    for (uint64_t at = 0; at < to.bytes; at += combiner_->bytes) {
      combiner_->Apply(to.data + at, from + at, nullptr, flush_subnormals_);
    }
  }
}

Route Route::Take(Decoder& decoder, Space space, const ptx::Operand& mbarrier) {
  if (!decoder.Take("mbarrier::complete_tx::bytes")) {
    decoder.Malformed("a copy to shared memory needs .mbarrier::complete_tx::bytes");
  }
  Route route = {.space = space};
  route.multicast = space == Space::kCluster && decoder.Take("multicast::cluster");
  decoder.Address(decoder[0], space);
  decoder.Address(mbarrier, Space::kCluster);
  return route;
}

void Route::TakeMask(Decoder& decoder, size_t& next) const {
  if (multicast) {
    decoder.Read(decoder[next++], kB16);
  } else {
    decoder.Constant(0, kB16);
  }
}

Receivers::Receivers(const Issuers& issuers, const Instruction& instruction, const Route& route,
                     uint32_t extent, uint32_t alignment, uint32_t counted_bytes) {
  const Thread thread = issuers.thread();
  const auto add = [&](uint64_t destination, uint64_t mbarrier_address) {
    const Span span = Locate(thread, route.space, destination, extent, alignment, Use::kWrite);
    Mbarrier& mbarrier = MbarrierAt(issuers.warp, issuers.lanes, Space::kCluster, mbarrier_address);
    if (!route.pairs) {
      RequireSameBlock(thread, span, mbarrier.block());
    } else if (span.region->block->rank / 2 != mbarrier.block().rank / 2) {
      Fail(thread, Fault::kUndefined,
           "the destination is in rank %u and the mbarrier in rank %u, which are not a pair",
           span.region->block->rank, mbarrier.block().rank);
    }
    if (span.region->block == issuers.warp.block) nearest_ = count_;
    receivers_[count_++] = {span, mbarrier.CompleteLater(thread, counted_bytes * issuers.count())};
  };
  const uint64_t destination = issuers.Address(instruction[0]);
  const uint64_t mbarrier = issuers.Address(instruction[1]);
  if (!route.multicast) {
    add(destination, mbarrier);
    return;
  }
  const auto mask = static_cast<uint16_t>(issuers.Get(instruction[2]));
  for (const uint32_t rank : EachLane(mask)) {
    // In pairs, the mbarrier's own rank says whether even or odd blocks are signalled.
    const uint32_t signalled = route.pairs ? (rank & ~1U) | (mbarrier >> kRankShift & 1) : rank;
    const uint32_t to = MapToRank(thread, destination, rank);
    add(to, MapToRank(thread, mbarrier, signalled));
  }
}

void RequireClusters(Thread thread) {
  if (!thread.warp.launch->grid.has_clusters) {
    Fail(thread, Fault::kUndefined,
         "it is an illegal instruction in a launch with no cluster attribute");
  }
}

void RequireSameBlock(Thread thread, const Span& destination, const Block& signalled) {
  if (destination.region->block != &signalled) {
    Fail(thread, Fault::kUndefined, "the destination is in rank %u, and the mbarrier in rank %u",
         destination.region->block->rank, signalled.rank);
  }
}

}  // namespace tenon::sim
