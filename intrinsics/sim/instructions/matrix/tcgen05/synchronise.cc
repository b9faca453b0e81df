// tcgen05.commit, wait and fence.
#include "intrinsics/sim/instructions/matrix/in_flight.h"
#include "intrinsics/sim/instructions/matrix/tcgen05/tensor_memory.h"
#include "intrinsics/sim/machine/cluster.h"
#include "intrinsics/sim/machine/mbarrier.h"

namespace tenon::sim {
namespace {

// The operands are the mbarrier's address and, with multicast, the mask.
struct Commit {
  uint32_t group;
  Space space;
};

void Arrive(Thread thread, Space space, uint64_t address, std::span<const Epoch> done) {
  Mbarrier& mbarrier = MbarrierAt(thread, space, address);
  mbarrier.NoteUse(thread.warp, LaneBit(thread.lane));
  // What the operations followed is over too, such as the copies that filled their tiles.
  mbarrier.Release(thread.warp, LaneBit(thread.lane), Scope::kCluster, /*relaxed=*/false);
  mbarrier.ArriveLater(thread, done, LevelBit(kReached));
}

void RunCommit(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto [group, named_space] = instruction.Detail<Commit>();
  for (const uint32_t lane : EachLane(lanes)) {
    const Thread thread = {warp, lane};
    BlocksOfGroup(thread, group);
    const std::vector<Epoch> done = TensorOrder::Of(warp).Commit(lane);
    const uint64_t address = warp.Address(instruction[0], lane);
    // ptxas keeps the low half of a generic address, so Triton passes a shared one as it is.
    const Space space = address <= UINT32_MAX ? Space::kCluster : named_space;
    if (instruction.operands.size() == 1) {
      Arrive(thread, space, address, done);
      continue;
    }
    if (space == Space::kGeneric && SpaceOf(address) != Space::kCluster) {
      Fail(thread, Fault::kOutOfRange, "its mbarrier is not in shared memory");
    }
    for (const uint32_t rank : EachLane(warp.Get(instruction[1], lane))) {
      Arrive(thread, Space::kCluster, MapToRank(thread, address, rank), done);
    }
  }
}

void DecodeCommit(Decoder& decoder) {
  const uint32_t group = TakeGroup(decoder);
  if (!decoder.Take("mbarrier::arrive::one") || !decoder.Take("b64")) {
    decoder.Malformed("it needs .mbarrier::arrive::one and .b64");
  }
  const Space space = decoder.Address(decoder[0], decoder.TakeSpace());
  if (decoder.Take("multicast::cluster")) decoder.Read(decoder[1], kB16);
  decoder.Run(RunCommit, Commit{group, space});
}

void WaitForLoads(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  RegistersInFlight::Of(warp).WaitForLoads();
}

void WaitForStores(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  TensorOrder::Of(warp).WaitForStores();
}

void FenceBefore(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  TensorOrder::Of(warp).FenceBeforeSync(lanes);
}

void FenceAfter(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  TensorOrder::Of(warp).FenceAfterSync(lanes);
}

template <Handler kHandler, bool kAligned>
void DecodeBare(Decoder& decoder) {
  NeedsTensorMemory(decoder);
  if (kAligned) TakeSyncAligned(decoder);
  decoder.Run(kHandler);
}

const Opcodes opcodes = {
    {"tcgen05.commit", DecodeCommit},
    {"tcgen05.wait::ld", DecodeBare<WaitForLoads, true>},
    {"tcgen05.wait::st", DecodeBare<WaitForStores, true>},
    {"tcgen05.fence::before_thread_sync", DecodeBare<FenceBefore, false>},
    {"tcgen05.fence::after_thread_sync", DecodeBare<FenceAfter, false>},
};

}  // namespace
}  // namespace tenon::sim
