#include "intrinsics/sim/machine/memory.h"

#include <algorithm>
#include <cinttypes>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

constexpr uint64_t kWindowBytes = uint64_t{1} << 32;

bool Holds(uint64_t size, uint64_t offset, uint64_t bytes) {
  return offset <= size && bytes <= size - offset;
}

Span Within(std::vector<std::byte>& memory, uint64_t address, uint64_t bytes) {
  return Holds(memory.size(), address, bytes) ? Span{memory.data() + address, bytes} : Span{};
}

// On a GPU the blocks of a cluster start at different times.
bool KnowsStarted(Thread thread, const Block& peer) {
  const Times& known = thread.warp.order.ViewOf(thread.lane).clock.levels[kReached];
  return std::ranges::any_of(peer.warps, [&](const Warp& warp) {
    return known.Missing({static_cast<Agent>(warp.index_in_cluster), 1}) != kAllLanes;
  });
}

void Resolve(Space& space, uint64_t& address) {
  if (space != Space::kGeneric) return;
  space = SpaceOf(address);
  address -= Window(space);
}

[[noreturn]] void FailShared(Thread thread, Space space, uint64_t address, uint64_t bytes) {
  const Warp& warp = thread.warp;
  const uint64_t rank = address >> kRankShift;
  if (rank >= warp.cluster->blocks.size()) {
    Fail(thread, Fault::kOutOfRange, "%#" PRIx64 " is no shared address of this %s", address,
         warp.cluster->blocks.size() == 1 ? "block" : "cluster");
  }
  const Block& owner = warp.cluster->blocks[rank];
  if (&owner != warp.block) {
    if (space == Space::kShared) {
      Report(thread, Fault::kOutOfRange,
             Format("%#" PRIx64 " is an address in %s, and this instruction takes only the block's "
                    "own",
                    address, owner.Name().c_str()))
          .Remedy("use the .shared::cluster (peer) form")
          .Fail();
    }
    if (owner.live_warps == 0) {
      Report(thread, Fault::kPeerNotRunning, "it uses " + owner.Name() + ", which has exited")
          .Remedy("run a cluster barrier after this access and before that block exits")
          .Fail();
    }
    if (!KnowsStarted(thread, owner)) {
      Report(thread, Fault::kPeerNotRunning,
             "it uses " + owner.Name() + ", which may not have started")
          .Remedy("run a cluster barrier first")
          .Fail();
    }
  }
  const Launch& launch = *warp.launch;
  Report(thread, Fault::kOutOfRange,
         Format("it uses %" PRIu64 " bytes at shared address %#" PRIx64 ", and the block's shared "
                "memory is %#x to %#x: %u static bytes and the launch's %u dynamic ones",
                bytes, address & kSharedOffsetMask, kReservedSharedBytes, launch.grid.shared_end(),
                launch.program.static_shared_bytes, launch.grid.dynamic_shared_bytes))
      .Remedy(
          "correct the index, or launch with more shared bytes, counting any padding for "
          "alignment")
      .Fail();
}

[[noreturn]] void FailGlobal(Thread thread, uint64_t address, uint64_t bytes) {
  constexpr uint64_t kNear = 1 << 20;
  const Allocations& allocations = thread.warp.launch->setting.allocations;
  std::string where = "in no allocation of this device";
  const Allocation* below = allocations.AtOrBelow(address);
  const Allocation* above = allocations.Above(address);
  const uint64_t past = below == nullptr ? kNear : address + bytes - below->start() - below->bytes;
  const uint64_t before = above == nullptr ? kNear : above->start() - address;
  if (std::min(past, before) < kNear) {
    const Allocation& near = past < before ? *below : *above;
    where = Format("at offset %" PRId64 " of %s", static_cast<int64_t>(address - near.start()),
                   near.Name().c_str());
  }
  Fail(thread, Fault::kOutOfRange, "it uses %" PRIu64 " bytes at %#" PRIx64 ", which is %s", bytes,
       address, where.c_str());
}

[[noreturn, gnu::cold]] void Diagnose(Thread thread, Space space, uint64_t address, uint64_t bytes,
                                      Use use) {
  Resolve(space, address);
  if (space == Space::kShared || space == Space::kCluster)
    FailShared(thread, space, address, bytes);
  if (space == Space::kGlobal) FailGlobal(thread, address, bytes);
  const char* name = space == Space::kLocal   ? "the thread's local memory"
                     : space == Space::kConst ? "constant memory"
                                              : "the kernel's parameters";
  if (use == Use::kWrite && space != Space::kLocal) {
    Fail(thread, Fault::kUndefined, "it writes to %s", name);
  }
  Fail(thread, Fault::kOutOfRange, "it uses %" PRIu64 " bytes at %#" PRIx64 ", outside %s", bytes,
       address, name);
}

}  // namespace

Space SpaceOf(uint64_t generic_address) {
  if (generic_address < Window(Space::kShared)) return Space::kGlobal;
  for (const Space space : {Space::kCluster, Space::kLocal, Space::kConst, Space::kParam}) {
    if (generic_address - Window(space) < kWindowBytes) return space;
  }
  return Space::kGlobal;
}

Span TryLocate(Thread thread, Space space, uint64_t address, uint64_t bytes, Use use) {
  Warp& warp = thread.warp;
  Launch& launch = *warp.launch;
  Resolve(space, address);
  switch (space) {
    case Space::kGlobal: {
      Allocation* allocation = launch.setting.allocations.ForAccess(address);
      if (allocation == nullptr ||
          !Holds(allocation->bytes, address - allocation->start(), bytes)) {
        return {};
      }
      return {reinterpret_cast<std::byte*>(address), bytes, &allocation->region};
    }
    case Space::kShared:
    case Space::kCluster: {
      Block* owner = warp.block;
      if (const uint64_t rank = address >> kRankShift; rank != owner->rank) {
        if (space == Space::kShared || rank >= warp.cluster->blocks.size()) return {};
        owner = &warp.cluster->blocks[rank];
        if (owner->live_warps == 0 || !KnowsStarted(thread, *owner)) return {};
      }
      const uint64_t offset = address & kSharedOffsetMask;
      const bool reserved = offset < kReservedSharedBytes && !launch.program.uses_reserved_shared;
      if (reserved || !Holds(launch.grid.shared_end(), offset, bytes)) return {};
      return {owner->shared.data + offset, bytes, &owner->shared};
    }
    case Space::kLocal:
      if (warp.stacks.empty() || address < Stack::kBottom) return {};
      return Within(warp.stacks[thread.lane].bytes, address, bytes);
    case Space::kConst:
      return use == Use::kRead ? Within(launch.program.module->constant_bank, address, bytes)
                               : Span{};
    case Space::kParam:
      return use == Use::kRead ? Within(launch.setting.parameters, address, bytes) : Span{};
    default:
      return {};
  }
}

Span Locate(Thread thread, Space space, uint64_t address, uint64_t bytes, uint32_t alignment,
            Use use) {
  const Span span = TryLocate(thread, space, address, bytes, use);
  if (span.data == nullptr) Diagnose(thread, space, address, bytes, use);
  if ((address & (alignment - 1)) != 0) {
    Fail(thread, Fault::kMisaligned, "%s is not aligned to %u bytes",
         span.region != nullptr ? DescribeAddress(*span.region, span.offset()).c_str()
                                : Format("address %#" PRIx64, address).c_str(),
         alignment);
  }
  return span;
}

uint32_t MapToRank(Thread thread, uint32_t address, uint32_t rank) {
  const size_t blocks = thread.warp.cluster->blocks.size();
  if (rank >= blocks) {
    Fail(thread, Fault::kOutOfRange, "the rank is %u, and the cluster has %zu block%s", rank,
         blocks, blocks == 1 ? "" : "s");
  }
  return rank << kRankShift | (address & kSharedOffsetMask);
}

std::string DescribeAddress(const Region& region, uint64_t offset) {
  if (region.kind == Region::Kind::kGlobal) {
    return Format("byte %" PRIu64 " of %s", offset, region.allocation->Name().c_str());
  }
  const std::string block = region.block->Name();
  if (region.kind == Region::Kind::kShared) {
    return Format("shared address %#" PRIx64 " of %s", offset, block.c_str());
  }
  return Format("lane %" PRIu64 ", column %" PRIu64 " of the tensor memory of %s",
                offset / 4 % kTensorLanes, offset / 4 / kTensorLanes, block.c_str());
}

}  // namespace tenon::sim
