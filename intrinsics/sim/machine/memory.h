// Addresses, and the bytes that they name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "intrinsics/sim/machine/warp.h"
#include "intrinsics/sim/order/shadow.h"

namespace tenon::sim {

// As on a GPU, a shared address is the block's rank above an offset, and the first KB is reserved.
constexpr uint32_t kRankShift = 24;
constexpr uint32_t kSharedOffsetMask = (1U << kRankShift) - 1;
constexpr uint32_t kReservedSharedBytes = 1024;

// Tensor memory is kept by columns, each a word for every lane.
constexpr uint32_t kTensorLanes = 128;

// A generic address is a host pointer for global memory, or else lies in a window of 4 GB.
constexpr uint64_t Window(Space space) {
  const Space owner = space == Space::kCluster ? Space::kShared : space;
  return space <= Space::kGlobal ? 0 : (0xf0 + static_cast<uint64_t>(owner)) << 48;
}

// kCluster for any shared address.
Space SpaceOf(uint64_t generic_address);

struct Allocation;

// One block's shared or tensor memory, or one allocation.
struct Region {
  enum class Kind : uint8_t { kGlobal, kShared, kTensor };

  Kind kind = Kind::kGlobal;
  std::byte* data = nullptr;
  Shadow shadow;
  Block* block = nullptr;            // that it belongs to
  Allocation* allocation = nullptr;  // that it is
};

// Bytes that are known to be in bounds.
struct Span {
  Span Part(uint64_t skipped, uint64_t count) const { return {data + skipped, count, region}; }
  uint64_t offset() const { return data - region->data; }

  std::byte* data = nullptr;
  uint64_t bytes = 0;
  Region* region = nullptr;  // null for local, constant and parameter memory, which cannot race
};

enum class Use : uint8_t { kRead, kWrite };

// Fails unless the bytes are aligned, in bounds and open to that use. kShared takes only the
// block's own addresses, and kCluster also those of a peer that is known to have started.
Span Locate(Thread thread, Space space, uint64_t address, uint64_t bytes, uint32_t alignment,
            Use use);

// The same, but with null data in place of a failure.
Span TryLocate(Thread thread, Space space, uint64_t address, uint64_t bytes, Use use);

// The shared address of the same offset in another block. Fails for a rank outside the cluster.
uint32_t MapToRank(Thread thread, uint32_t address, uint32_t rank);

// Such as "shared address 0x440 of block (0, 0, 0)".
std::string DescribeAddress(const Region& region, uint64_t offset);

}  // namespace tenon::sim
