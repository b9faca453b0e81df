// What the copies have in common: their issuers, their receivers and their completion.
#pragma once

#include <array>
#include <cstring>

#include "intrinsics/sim/instructions/combine.h"
#include "intrinsics/sim/machine/cluster.h"
#include "intrinsics/sim/machine/report.h"
#include "intrinsics/sim/order/access.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

// Bulk copies move pieces of this size, and a swizzle permutes them.
constexpr uint32_t kPieceBytes = 16;

// Inlines the usual size.
inline void CopyPiece(std::byte* to, const std::byte* from, uint32_t bytes) {
  if (bytes == kPieceBytes) {
    std::memcpy(to, from, kPieceBytes);
  } else {
    std::memcpy(to, from, bytes);
  }
}

// Reads operand `next` and passes it, if the instruction has .L2::cache_hint.
void TakeCacheHint(Decoder& decoder, size_t& next);
// The operand of a wait_group.
uint32_t TakePendingGroups(Decoder& decoder);

// Lanes of one warp that start the very same copy. Each makes it, and they do not race.
struct Issuers {
  Thread thread() const { return {warp, FirstLane(lanes)}; }
  uint32_t count() const { return std::popcount(lanes); }
  uint64_t Get(const Operand& operand) const { return warp.Get(operand, FirstLane(lanes)); }
  uint64_t Address(const Operand& operand) const { return warp.Address(operand, FirstLane(lanes)); }

  Warp& warp;
  Lanes lanes;
};

// The first of `lanes`, and those whose operands are all the same as its.
Lanes AlikeLanes(const Warp& warp, const Instruction& instruction, Lanes lanes);

// The handler that calls `Issue` once for each distinct copy.
template <void (*Issue)(const Issuers&, const Instruction&)>
void ForEachCopy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  while (lanes != 0) {
    const Lanes alike = AlikeLanes(warp, instruction, lanes);
    Issue({warp, alike}, instruction);
    lanes &= ~alike;
  }
}

// ---- Completion in a bulk group ----

// When an operation that the issuers start now has read its source, and when it has written.
Epoch BulkRead(const Issuers& issuers);
Epoch BulkWritten(const Issuers& issuers);

// The writes of a store or a reduction.
class Writer {
 public:
  // `combiner` is null for a store.
  Writer(const Issuers& issuers, const Epoch& completion, const Combiner* combiner,
         bool flush_subnormals = false);
  void Write(const Span& to, const std::byte* from);

 private:
  Access access_;
  const Combiner* combiner_;
  uint32_t repeats_;
  bool flush_subnormals_;
};

// ---- Completion on an mbarrier ----

// How a copy into shared memory names its receivers. Its first three operands are the destination,
// the mbarrier and the multicast mask.
struct Route {
  // Takes the modifiers, and adds the first two operands.
  static Route Take(Decoder& decoder, Space space, const ptx::Operand& mbarrier);
  // Adds the third, from operand `next` if there is a mask.
  void TakeMask(Decoder& decoder, size_t& next) const;

  Space space = Space::kShared;
  bool multicast = false;
  bool pairs = false;  // cta_group::2: the mbarrier may be in the other block of a pair
};

class Receivers {
 public:
  struct Receiver {
    Span span;
    Epoch done;
  };

  // Each receiver gets a span of `extent` bytes, and its mbarrier counts `counted_bytes`.
  Receivers(const Issuers& issuers, const Instruction& instruction, const Route& route,
            uint32_t extent, uint32_t alignment, uint32_t counted_bytes);

  // A multicast mask may name no block.
  bool empty() const { return count_ == 0; }
  const Receiver* begin() const { return receivers_.data(); }
  const Receiver* end() const { return receivers_.data() + count_; }
  // The completion that tells the issuers, if any does, that the source has been read.
  const Epoch& source_read() const { return receivers_[nearest_].done; }

 private:
  std::array<Receiver, 16> receivers_;
  uint32_t count_ = 0, nearest_ = 0;
};

// Fails unless the launch has clusters, which a write to a peer's memory needs.
void RequireClusters(Thread thread);
// Fails unless a write to `destination` can complete on an mbarrier in `signalled`.
void RequireSameBlock(Thread thread, const Span& destination, const Block& signalled);

}  // namespace tenon::sim
