// When one tcgen05 operation may follow another on the same tensor memory.
//
// It may once the first is known to be complete. A multiply, copy or shift may also follow another
// of those that it knows to have been issued, since they run in order. The two tcgen05.fence
// instructions only stop ptxas from moving code, and CUTLASS and Triton leave them out, so a
// missing one is a warning.
#pragma once

#include <optional>
#include <vector>

#include "intrinsics/sim/machine/memory.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

struct TensorOperation {
  enum class Kind : uint8_t {
    kAllocate,
    kFree,
    kLoad,
    kStore,
    kMultiply,
    kCopy,
    kCopyFour,
    kShift
  };

  bool is_queued() const { return kind >= Kind::kMultiply; }

  Kind kind;
  uint64_t accumulator = 0;  // a multiply's address and shape
  Origin origin;
  Epoch issued;  // by its thread
  Epoch fenced;  // by tcgen05.fence::before_thread_sync
  Epoch done;
};

// One warp's operations.
class TensorOrder final : public State {
 public:
  static TensorOrder& Of(Warp& warp) { return warp.states.Get<TensorOrder>(warp); }
  explicit TensorOrder(Warp& warp) : warp_(warp) {}

  // By the current instruction. An allocation's `done` is left to the caller.
  TensorOperation Start(TensorOperation::Kind kind, uint32_t lane);
  // The completions of the multiplies, copies and shifts that the lane has started or followed.
  std::vector<Epoch> Commit(uint32_t lane);
  void WaitForStores();
  void FenceBeforeSync(Lanes lanes);
  void FenceAfterSync(Lanes lanes);

  // Reports if `later`, which this warp starts, may not follow `earlier`. They meet at `offset`.
  void Check(const TensorOperation& earlier, bool earlier_writes, const TensorOperation& later,
             bool later_writes, const Region& region, uint32_t offset);

 private:
  Agent Get(std::optional<Agent>& agent, const char* remedy);
  bool Knows(const TensorOperation& later, const Epoch& epoch) const;

  Warp& warp_;
  std::optional<Agent> loads_, stores_, queue_, fences_;
  uint32_t load_count_ = 0, store_count_ = 0, queue_count_ = 0, fence_count_ = 0;
  std::vector<Epoch> followed_;  // of other threads, with which its own were pipelined
  Times known_at_fence_;         // at the last tcgen05.fence::after_thread_sync
};

// Checks the target.
void NeedsTensorMemory(Decoder& decoder);
// .cta_group::1 or ::2, after checking the target.
uint32_t TakeGroup(Decoder& decoder);
// Adds `[address]`.
void ReadTensorAddress(Decoder& decoder, const ptx::Operand& operand);

}  // namespace tenon::sim
