// clusterlaunchcontrol: a running cluster withdraws one that has not started.
#include <cstring>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/machine/mbarrier.h"
#include "intrinsics/sim/order/access.h"
#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

// PTX lets a request fail while clusters are pending.
constexpr uint32_t kRequestsPerEarlyFailure = 8;

// PTX keeps the layout secret, so this one matches no hardware's.
struct Response {
  static constexpr uint64_t kSuccess = 0x8e5b1d6f3c2a9470;
  static constexpr uint64_t kFailure = 0x41c7e9032bd8f65b;

  uint64_t id = 0;
  uint64_t outcome = kFailure;
};

struct Requests : State {
  uint64_t count = 0;
};

struct Requester : State {
  std::optional<Origin> saw_failure;
};

struct Request {
  Space response, mbarrier;
  bool multicast;
};

Response Cancel(Launch& launch) {
  const bool is_first = launch.states.Get<Requests>().count++ == 0;
  if (!is_first && launch.Random(kRequestsPerEarlyFailure) == 0) return {};
  const std::optional<tenon_dim3> id = launch.CancelCluster();
  if (!id) return {};
  return {uint64_t{id->x} << 32 | id->y << 16 | id->z, Response::kSuccess};
}

void TryCancel(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& request = instruction.Detail<Request>();
  for (const uint32_t lane : EachLane(lanes)) {
    const Thread thread = {warp, lane};
    if (const auto& seen = warp.block->states.Get<Requester>().saw_failure) {
      Report(thread, Fault::kUndefined, "the block makes a request after it has seen one fail")
          .Also("it saw that", *seen)
          .Fail();
    }
    const Span own = Locate(thread, request.response, warp.Address(instruction[0], lane),
                            sizeof(Response), sizeof(Response), Use::kWrite);
    const uint64_t barrier = warp.Address(instruction[1], lane);
    if (own.region != &warp.block->shared ||
        &MbarrierAt(thread, request.mbarrier, barrier).block() != warp.block) {
      Fail(thread, Fault::kOutOfRange,
           "a response and its mbarrier lie in the block's own shared memory");
    }
    const Response answer = Cancel(*warp.launch);
    for (const Block& block : warp.cluster->blocks) {
      if (!request.multicast && &block != warp.block) continue;
      const Span to = Locate(thread, Space::kCluster, MapToRank(thread, own.offset(), block.rank),
                             own.bytes, own.bytes, Use::kWrite);
      const Epoch done = MbarrierAt(thread, Space::kCluster, MapToRank(thread, barrier, block.rank))
                             .CompleteLater(thread, to.bytes);
      Access(warp, LaneBit(lane), done, Proxy::kAsync).Write(to);
      std::memcpy(to.data, &answer, to.bytes);
    }
  }
}

void DecodeTryCancel(Decoder& decoder) {
  decoder.NeedsSm(100);
  decoder.builder().program().cancels_clusters = true;
  for (const char* fixed : {"async", "mbarrier::complete_tx::bytes", "b128"}) decoder.Take(fixed);
  const Space space = decoder.TakeSpace();
  decoder.Run(TryCancel,
              Request{decoder.Address(decoder[0], space), decoder.Address(decoder[1], space),
                      decoder.Take("multicast::cluster::all")});
}

// The response is the first operand.
Response ResponseOf(Warp& warp, const Instruction& instruction, uint32_t lane) {
  const uint64_t* halves = warp.In<uint64_t>(instruction[0]);
  const Response response = {halves[lane], halves[kWarpSize + lane]};
  if (response.outcome != Response::kSuccess && response.outcome != Response::kFailure) {
    Fail({warp, lane}, Fault::kUndefined, "its operand is not the response to a request");
  }
  return response;
}

void IsCanceled(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    const bool succeeded = ResponseOf(warp, instruction, lane).outcome == Response::kSuccess;
    if (!succeeded) warp.block->states.Get<Requester>().saw_failure = warp.origin(lane);
    warp.SetPredicate(instruction[1], LaneBit(lane), succeeded ? kAllLanes : 0);
  }
}

// Gives the axes from the detail's on, one to each result.
void FirstBlock(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    const auto [id, outcome] = ResponseOf(warp, instruction, lane);
    uint32_t axes[4] = {static_cast<uint32_t>(id >> 32), static_cast<uint16_t>(id >> 16),
                        static_cast<uint16_t>(id), 0};
    if (outcome == Response::kFailure) {
      std::ranges::fill(axes, ~0U);
      if (FirstWarning(warp, Fault::kUndefined)) {
        Report({warp, lane}, Fault::kUndefined, "it reads the block id of a failed request")
            .Remedy("test is_canceled first")
            .Warn();
      }
    }
    for (size_t i = 1; i < instruction.operands.size(); ++i) {
      warp.Set(instruction[i], lane, axes[instruction.Detail<uint32_t>() + i - 1]);
    }
  }
}

void DecodeQuery(Decoder& decoder) {
  decoder.NeedsSm(100);
  decoder.Take("b128");
  decoder.Read(decoder[1], kB128);
  if (decoder.Take("is_canceled")) {
    decoder.Take("pred");
    decoder.Write(decoder[0], kPred);
    return decoder.Run(IsCanceled);
  }
  decoder.Take("b32");
  const auto axis = decoder.TakeOne<uint32_t>(
      {{"get_first_ctaid::x", 0}, {"get_first_ctaid::y", 1}, {"get_first_ctaid::z", 2}});
  if (!axis && !(decoder.Take("get_first_ctaid") && decoder.Take("v4"))) {
    decoder.Malformed("it has no query");
  }
  for (const ptx::Operand& result : decoder.Elements(decoder[0], axis ? 1 : 4)) {
    decoder.Write(result, kB32);
  }
  decoder.Run(FirstBlock, axis.value_or(0));
}

const Opcodes opcodes = {{"clusterlaunchcontrol.try_cancel", DecodeTryCancel},
                         {"clusterlaunchcontrol.query_cancel", DecodeQuery}};

}  // namespace
}  // namespace tenon::sim
