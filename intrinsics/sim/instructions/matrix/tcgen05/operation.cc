#include "intrinsics/sim/instructions/matrix/tcgen05/operation.h"

#include <algorithm>
#include <utility>

#include "intrinsics/sim/instructions/matrix/fragments.h"
#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

using Kind = TensorOperation::Kind;

const char* NameOf(Kind kind) {
  constexpr const char* kNames[] = {"tcgen05.alloc", "tcgen05.dealloc", "tcgen05.ld",
                                    "tcgen05.st",    "tcgen05.mma",     "tcgen05.cp",
                                    "tcgen05.cp",    "tcgen05.shift"};
  return kNames[static_cast<size_t>(kind)];
}

const char* HowToWait(Kind kind) {
  switch (kind) {
    case Kind::kAllocate:
      return "put a barrier after the allocation";
    case Kind::kLoad:
      return "wait for the load with tcgen05.wait::ld first";
    case Kind::kStore:
      return "wait for the store with tcgen05.wait::st first";
    default:
      return "run tcgen05.commit in the thread that started it, and wait on that mbarrier first";
  }
}

// The pairs that PTX promises to run in order.
bool IsPipelined(const TensorOperation& earlier, const TensorOperation& later) {
  if (later.kind == Kind::kMultiply) {
    return earlier.kind != Kind::kMultiply || earlier.accumulator == later.accumulator;
  }
  return earlier.kind == Kind::kShift
             ? later.kind == Kind::kCopyFour
             : earlier.kind == Kind::kMultiply && later.kind == Kind::kShift;
}

}  // namespace

Agent TensorOrder::Get(std::optional<Agent>& agent, const char* remedy) {
  if (!agent) agent = warp_.cluster->AddAgent({warp_, 0}, remedy);
  return *agent;
}

TensorOperation TensorOrder::Start(Kind kind, uint32_t lane) {
  TensorOperation operation = {.kind = kind,
                               .origin = warp_.origin(lane),
                               .issued = warp_.order.Now(LaneBit(lane)),
                               .fenced = {Get(fences_, ""), fence_count_ + 1}};
  if (kind == Kind::kLoad) operation.done = {Get(loads_, HowToWait(kind)), ++load_count_};
  if (kind == Kind::kStore) operation.done = {Get(stores_, HowToWait(kind)), ++store_count_};
  if (operation.is_queued()) {
    operation.done = {Get(queue_, HowToWait(kind)), ++queue_count_, LaneBit(lane)};
  }
  return operation;
}

std::vector<Epoch> TensorOrder::Commit(uint32_t lane) {
  std::vector<Epoch> completions = std::exchange(followed_, {});
  if (queue_) completions.push_back({*queue_, queue_count_, LaneBit(lane)});
  return completions;
}

void TensorOrder::WaitForStores() {
  if (stores_) warp_.order.Learn(warp_.live(), Epoch{*stores_, store_count_});
}

void TensorOrder::FenceBeforeSync(Lanes lanes) {
  if (fences_) warp_.order.Learn(lanes, Epoch{*fences_, ++fence_count_});
}

void TensorOrder::FenceAfterSync(Lanes lanes) {
  for (const View& view : warp_.order.views()) {
    if ((view.lanes & lanes) != 0) known_at_fence_.Join(view.clock.levels[kReached]);
  }
}

// An instruction of the whole warp waits for every lane, and so for what any of them waited for.
bool TensorOrder::Knows(const TensorOperation& later, const Epoch& epoch) const {
  const Lanes lanes = later.is_queued() ? LaneBit(later.origin.lane) : kAllLanes;
  return std::ranges::any_of(warp_.order.views(), [&](const View& view) {
    return (view.lanes & lanes) != 0 && view.clock.levels[kReached].Missing(epoch) == 0;
  });
}

void TensorOrder::Check(const TensorOperation& earlier, bool earlier_writes,
                        const TensorOperation& later, bool later_writes, const Region& region,
                        uint32_t offset) {
  const bool same_warp = earlier.origin.warp == later.origin.warp;
  const bool same_thread = same_warp && earlier.origin.lane == later.origin.lane;
  const bool both_queued = earlier.is_queued() && later.is_queued();
  if (same_thread && both_queued && IsPipelined(earlier, later)) return;
  const auto report = [&](Fault fault, const std::string& rest, const std::string& step) {
    return Report({warp_, later.origin.lane}, fault,
                  Format("it %s %s, %s",
                         later.kind == Kind::kFree ? "frees"
                         : later_writes            ? "writes"
                                                   : "reads",
                         DescribeAddress(region, offset).c_str(), rest.c_str()))
        .Also(earlier.kind == Kind::kAllocate ? "allocated"
              : earlier_writes                ? "written"
                                              : "read",
              earlier.origin)
        .Remedy(step);
  };
  const auto still_in_use = [&] {
    if (earlier.kind == Kind::kAllocate) return std::string("which may not be allocated yet");
    return Format("which a %s may still %s", NameOf(earlier.kind),
                  earlier_writes ? "write" : "read");
  };

  const bool complete = Knows(later, earlier.done);
  if (complete) {
    if (earlier.kind == Kind::kAllocate || later.kind == Kind::kFree) return;
    if (same_warp && !earlier.is_queued()) return;
  } else {
    const bool in_order =
        both_queued ? same_thread || Knows(later, earlier.issued)
                    : same_warp && earlier.kind == Kind::kStore && later.kind == Kind::kStore;
    if (!in_order) {
      std::string step = HowToWait(earlier.kind);
      if (same_warp && earlier.origin.site == later.origin.site && later.is_queued()) {
        step = "run it in one thread only";
      } else if (!same_warp && earlier.kind != Kind::kAllocate) {
        step += ", and pass that on to this thread with a barrier or an mbarrier";
      }
      report(later.kind == Kind::kFree ? Fault::kTensorMemory : Fault::kBufferInUse, still_in_use(),
             step)
          .Fail();
    }
    if (!IsPipelined(earlier, later) && FirstWarning(warp_, Fault::kBufferInUse)) {
      report(Fault::kBufferInUse,
             still_in_use() + ": PTX does not promise that these two run in order",
             HowToWait(earlier.kind))
          .Warn();
    }
    if (both_queued && !same_thread) followed_.push_back(earlier.done);
    if (same_warp) return;
  }

  // tcgen05.commit is also the first of the two fences.
  const bool lacks_first = !(complete && earlier.is_queued()) && !Knows(later, earlier.fenced);
  const bool lacks_second = known_at_fence_.Missing(complete ? earlier.done : earlier.issued) != 0;
  if ((lacks_first || lacks_second) && FirstWarning(warp_, Fault::kMissingFence)) {
    report(Fault::kMissingFence,
           Format("with no tcgen05.fence to order it after a %s", NameOf(earlier.kind)),
           lacks_first
               ? "run tcgen05.fence::before_thread_sync after that, before its thread arrives"
               : "run tcgen05.fence::after_thread_sync after this thread's wait")
        .Warn();
  }
}

void NeedsTensorMemory(Decoder& decoder) {
  NeedsSpecificTarget(decoder, 100, 119, "a target with tensor memory, such as sm_100a");
}

uint32_t TakeGroup(Decoder& decoder) {
  NeedsTensorMemory(decoder);
  const auto group = decoder.TakeOne<uint32_t>({{"cta_group::1", 1}, {"cta_group::2", 2}});
  if (!group) decoder.Malformed("it needs a .cta_group");
  return *group;
}

void ReadTensorAddress(Decoder& decoder, const ptx::Operand& operand) {
  decoder.Address(operand, Space::kShared);
}

}  // namespace tenon::sim
