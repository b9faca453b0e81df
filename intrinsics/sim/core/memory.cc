#include "intrinsics/sim/core/memory.h"

#include <dlfcn.h>

#include <cinttypes>

#include "intrinsics/sim/core/report.h"
#include "intrinsics/sim/core/schedule.h"
#include "intrinsics/sim/core/scheduler.h"
#include "intrinsics/sim/core/shared_memory.h"

namespace tenon::sim {
namespace {

Block& BlockOfRank(uint32_t rank) {
  std::vector<Block>& blocks = ThisCluster().blocks;
  if (rank >= blocks.size()) {
    Fail(Fault::kOutOfRange, "rank %u is not in a cluster of %zu blocks", rank, blocks.size());
  }
  return blocks[rank];
}

SharedSpan LocateIn(Block& block, uint32_t offset, uint32_t bytes, uint32_t alignment) {
  const uint32_t end = kDynamicSharedOffset + block.shared->size();
  if (offset < kDynamicSharedOffset || uint64_t{offset} + bytes > end) {
    Fail(Fault::kOutOfRange,
         "%u bytes at shared address %#x are outside the launch's %u bytes, %#x to %#x", bytes,
         offset, block.shared->size(), kDynamicSharedOffset, end);
  }
  if (offset % alignment != 0) {
    Fail(Fault::kMisaligned, "shared address %#x is not aligned to %u bytes", offset, alignment);
  }
  return {&block, offset, bytes};
}

// A kernel sees its parameters on its stack.
bool OnThisStack(const void* pointer) {
  const auto stack = reinterpret_cast<uintptr_t>(ThisThread().fiber.stack());
  return stack != 0 && reinterpret_cast<uintptr_t>(pointer) - stack < StackPool::kStackBytes;
}

}  // namespace

std::byte* SharedSpan::data() const { return block->shared->At(offset); }

std::byte* SharedSpan::Access(Use use) const {
  block->shared->Access(offset, bytes, use);
  if (use == Use::kWrite) Progress();
  return data();
}

SharedSpan Locate(tenon_shared_t address, uint32_t bytes, uint32_t alignment) {
  Block& block = ThisBlock();
  const uint32_t rank = address >> kRankShift;
  // Rank 0 is also what a bare offset has, such as the one in a wgmma descriptor.
  if (rank != block.rank && rank != 0) {
    Fail(Fault::kOutOfRange, "%#x is not an address in this block, whose rank is %u%s", address,
         block.rank, rank < block.cluster->blocks.size() ? ", but a peer's" : "");
  }
  return LocateIn(block, address & kOffsetMask, bytes, alignment);
}

SharedSpan Locate(tenon_peer_t address, uint32_t bytes, uint32_t alignment) {
  const auto bits = static_cast<uint32_t>(address);
  Block& block = BlockOfRank(bits >> kRankShift);
  if (!block.started || block.exited()) {
    Fail(Fault::kPeer, "shared address %#x belongs to rank %u, %s, which %s", bits & kOffsetMask,
         block.rank, Name(block).text, block.started ? "has exited" : "has not started");
  }
  return LocateIn(block, bits & kOffsetMask, bytes, alignment);
}

tenon_peer_t MapToRank(uint32_t address, uint32_t rank) {
  return tenon_peer_t{BlockOfRank(rank).rank << kRankShift | (address & kOffsetMask)};
}

void* ToGeneric(tenon_peer_t address) {
  const auto bits = static_cast<uint32_t>(address);
  return BlockOfRank(bits >> kRankShift).shared->Expose(bits & kOffsetMask);
}

std::optional<tenon_peer_t> FromGeneric(const void* pointer) {
  for (const Block& block : ThisCluster().blocks) {
    if (const std::optional<uint32_t> offset = block.shared->OffsetOf(pointer)) {
      return tenon_peer_t{block.rank << kRankShift | *offset};
    }
  }
  return std::nullopt;
}

std::byte* Global(const void* pointer, uint64_t bytes, uint32_t alignment) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (address % alignment != 0) {
    Fail(Fault::kMisaligned, "global address %p is not aligned to %u bytes", pointer, alignment);
  }
  const Allocations::Range range = Scheduler::Running().allocations().AtOrBelow(address);
  const uint64_t offset = address - range.start;
  Dl_info module;
  if ((offset > range.bytes || bytes > range.bytes - offset) && bytes != 0 &&
      !OnThisStack(pointer) && dladdr(pointer, &module) == 0) {
    if (range.bytes == 0 || offset / 2 > range.bytes + 4096) {
      Fail(Fault::kOutOfRange, "global address %p is in no allocation of the device", pointer);
    }
    Fail(Fault::kOutOfRange,
         "%" PRIu64 " bytes at offset %" PRIu64 " overrun an allocation of %" PRIu64 " bytes",
         bytes, offset, range.bytes);
  }
  return static_cast<std::byte*>(const_cast<void*>(pointer));
}

std::byte* Access(tenon_shared_t address, uint32_t bytes, uint32_t alignment, Use use) {
  return Locate(address, bytes, alignment).Access(use);
}

std::byte* Access(tenon_peer_t address, uint32_t bytes, uint32_t alignment, Use use) {
  return Locate(address, bytes, alignment).Access(use);
}

std::byte* Access(const void* pointer, uint32_t bytes, uint32_t alignment, Use use) {
  if (const std::optional<tenon_peer_t> shared = FromGeneric(pointer)) {
    return Access(*shared, bytes, alignment, use);
  }
  if (use == Use::kWrite) Progress();
  return Global(pointer, bytes, alignment);
}

void FenceProxyAsync() {
  Thread& thread = ThisThread();
  thread.fenced = ++thread.block->cluster->epoch;
  thread.block->shared->NoteFence(thread);
}

}  // namespace tenon::sim
