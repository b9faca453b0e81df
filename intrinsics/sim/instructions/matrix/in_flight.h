// The registers that a warp's asynchronous instructions own.
//
// Compilers copy such registers between an instruction and its wait, and ptxas removes the copies.
// So a move is no access: it passes on what is known of its source.
#pragma once

#include <deque>
#include <vector>

#include "intrinsics/sim/instructions/matrix/fragments.h"

namespace tenon::sim {

class RegistersInFlight final : public State {
 public:
  static RegistersInFlight& Of(Warp& warp) { return warp.states.Get<RegistersInFlight>(warp); }
  explicit RegistersInFlight(Warp& warp) : warp_(warp), registers_(warp.row_count()) {}

  // ---- wgmma. A warp numbers its multiplies from 1. ----

  void Fence();
  // Gives the multiply's number. `a` is empty for a descriptor.
  uint32_t Multiply(Operands accumulator, Operands a);
  void Commit() { groups_.push_back(committed_ = issued_); }
  // Gives the number of the last multiply that is over.
  uint32_t Wait(uint32_t pending);

  // ---- tcgen05.ld ----

  void Load(Operands results, const Epoch& completion);
  void WaitForLoads() { RetireLoads(loads_.time); }

  // For any other instruction.
  void Check(const Instruction& instruction, Lanes lanes);
  void Finish(const Thread& last) override;

 private:
  enum class Role : uint8_t { kNone, kAccumulator, kMultiplicand, kLoaded };
  enum class Touch : uint8_t { kNone, kRead, kInitialised, kComputed };

  struct Register {
    Role role = Role::kNone;
    uint8_t size = 0;  // of the accumulator that it is part of
    Touch touch = Touch::kNone;
    uint32_t operation = 0;  // its owner's number
    uint32_t owner_site = 0;
    uint32_t fences = 0;  // before the touch
    uint32_t touch_site = 0;
  };

  bool InFlight(const Register& state) const;
  bool Unfenced(const Register& state) const {
    return state.touch != Touch::kNone && state.fences == fences_;
  }
  void RetireLoads(uint32_t time);
  void Move(const Instruction& instruction, Lanes lanes);
  void ReportAccess(const Register& state, uint32_t lane, const char* verb, bool writes);
  void ReportUnfenced(const Register& state, const char* what);
  Origin At(uint32_t site) const;

  Warp& warp_;
  std::vector<Register> registers_;  // by row
  uint32_t issued_ = 0, committed_ = 0, retired_ = 0;
  uint32_t last_site_ = 0;
  std::deque<uint32_t> groups_;  // the last multiply of each
  uint32_t fences_ = 0;
  uint32_t issued_at_fence_ = 0;
  bool fence_is_stale_ = false;  // a multiply and then a wait have followed it
  Epoch loads_;                  // the latest
  uint32_t loads_retired_ = 0;
};

}  // namespace tenon::sim
