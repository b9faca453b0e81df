#include "intrinsics/sim/launch_control.h"

#include <algorithm>

#include "intrinsics/sim/atomics.h"
#include "intrinsics/sim/core/mbarrier.h"
#include "intrinsics/sim/core/operation.h"
#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kRequestsPerEarlyFailure = 8;
constexpr uint32_t kTicketBits = 36;

// PTX keeps the layout secret, so this one matches no hardware's. The high half is the outcome.
struct Response {
  static constexpr uint64_t kSuccess = 0x8e5b1d6f3c2a9470;
  static constexpr uint64_t kFailure = 0x41c7e9032bd8f65b;

  uint64_t id = 0;
  uint64_t outcome = kFailure;
};

struct Requester : State {
  bool saw_failure = false;
};

struct TicketHolder : State {
  void Finish() override {
    if (has_ticket && !has_left) {
      Fail(Fault::kUndefined,
           "the cluster exits without tenon_clc_end, or before its work loop gave -1, so the "
           "launch-control state is not reset");
    }
  }

  bool has_ticket = false;
  bool has_left = false;
};

TicketHolder& ActiveHolder() {
  TicketHolder& holder = ThisCluster().states.Get<TicketHolder>();
  if (holder.has_left) Fail(Fault::kUndefined, "the cluster has already ended its launch control");
  return holder;
}

Response Cancel() {
  if (Random(kRequestsPerEarlyFailure) == 0) return {};
  const std::optional<Dim3> id = CancelPendingCluster();
  if (!id) return {};
  return {uint64_t{id->x} << 32 | id->y << 16 | id->z, Response::kSuccess};
}

void Deliver(Response answer, SharedSpan to, Mbarrier& mbarrier) {
  Operation& write = Operation::Begin(Proxy::kAsync);
  write.Own(to, Role::kDestination);
  write.Signal(mbarrier, to.bytes);
  write.Issue([answer, to] { std::memcpy(to.data(), &answer, to.bytes); });
}

}  // namespace

void TryCancel(tenon_shared_t response, tenon_shared_t mbarrier, bool multicast) {
  Yield();
  if (ThisBlock().states.Get<Requester>().saw_failure) {
    Fail(Fault::kUndefined, "the block makes a request after it has seen one fail");
  }
  const SharedSpan own = Locate(response, sizeof(Response), sizeof(Response));
  Mbarrier& own_mbarrier = MbarrierAt(mbarrier);
  const Response answer = Cancel();
  if (!multicast) return Deliver(answer, own, own_mbarrier);
  for (const Block& block : ThisCluster().blocks) {
    const SharedSpan to = Locate(MapToRank(response, block.rank), own.bytes, own.bytes);
    Deliver(answer, to, MbarrierAt(MapToRank(mbarrier, block.rank)));
  }
}

bool IsCanceled(uint64_t /*low*/, uint64_t high) {
  if (high == Response::kSuccess) return true;
  if (high != Response::kFailure) {
    Fail(Fault::kUndefined, "its operand is not the response to a request, or has not arrived");
  }
  ThisBlock().states.Get<Requester>().saw_failure = true;
  return false;
}

Dim3 FirstCtaid(uint64_t low, uint64_t high) {
  if (!IsCanceled(low, high)) Fail(Fault::kUndefined, "it reads the block id of a failed request");
  return {static_cast<uint32_t>(low >> 32), static_cast<uint16_t>(low >> 16),
          static_cast<uint16_t>(low)};
}

void FirstCtaid(uint32_t* ctaid, uint64_t low, uint64_t high) {
  const Dim3 id = FirstCtaid(low, high);
  std::memcpy(ctaid, &id, sizeof(id));
}

uint64_t TakeTicket(void* state) {
  const uint64_t old = Atom<uint64_t>({AtomicOp::kAdd, AtomicType::kU64}, state, 1);
  ActiveHolder().has_ticket = true;
  return old;
}

void LeaveState(void* state, uint32_t clusters) {
  const uint64_t old = Atom({AtomicOp::kAdd, AtomicType::kU64}, state, uint64_t{1} << kTicketBits);
  ActiveHolder().has_left = true;
  if ((old >> kTicketBits) + 1 == clusters) Store<uint64_t>(state, 0);
}

uint32_t TakeWorkTicket(void* state, uint32_t pieces, uint32_t clusters) {
  const uint32_t ticket = std::min<uint64_t>(TakeTicket(state), UINT32_MAX);
  ActiveHolder().has_left = ticket >= pieces;
  if (ticket == pieces + clusters - 1) Store<uint64_t>(state, 0);
  return ticket;
}

}  // namespace tenon::sim
