#include "intrinsics/sim/instructions/matrix/in_flight.h"

#include <algorithm>

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {

void CheckWatchedRegisters(Warp& warp, const Instruction& instruction, Lanes lanes) {
  if (instruction.statement->name == "wgmma") return;
  RegistersInFlight::Of(warp).Check(instruction, lanes);
}

void RegistersInFlight::Fence() {
  ++fences_;
  issued_at_fence_ = issued_;
  fence_is_stale_ = false;
}

uint32_t RegistersInFlight::Multiply(Operands accumulator, Operands a) {
  if (fences_ == 0) {
    Report({warp_, 0}, Fault::kMissingFence, "no wgmma.fence has come before it")
        .Remedy("run wgmma.fence before the first multiply")
        .Fail();
  }
  const uint32_t operation = ++issued_, site = last_site_ = warp_.pc();
  for (const Operand& operand : a) {
    if (operand.constant) continue;
    Register& state = registers_[operand.row];
    if (InFlight(state) && state.role == Role::kAccumulator) ReportAccess(state, 0, "reads", false);
    if (Unfenced(state) && state.touch != Touch::kRead) ReportUnfenced(state, "a register of A");
    state = {.role = Role::kMultiplicand, .operation = operation, .owner_site = site};
  }
  const Register owned = {.role = Role::kAccumulator,
                          .size = static_cast<uint8_t>(accumulator.size()),
                          .operation = operation,
                          .owner_site = site};
  for (const Operand& operand : accumulator) {
    Register& state = registers_[operand.row];
    if ((state.role != owned.role || state.size != owned.size) && InFlight(state)) {
      ReportAccess(state, 0, state.role == owned.role ? "adds, in another shape, to" : "writes",
                   true);
    }
    if (Unfenced(state)) ReportUnfenced(state, "an accumulator register");
    state = owned;
  }
  return operation;
}

uint32_t RegistersInFlight::Wait(uint32_t pending) {
  if (committed_ != issued_ && FirstWarning(warp_, Fault::kRegisterInFlight)) {
    Report({warp_, 0}, Fault::kRegisterInFlight,
           "it does not wait for a multiply that is in no group")
        .Also("that multiply starts", At(last_site_))
        .Remedy("run wgmma.commit_group before the wait")
        .Warn();
  }
  for (; groups_.size() > pending; groups_.pop_front()) retired_ = groups_.front();
  fence_is_stale_ = issued_ != issued_at_fence_;
  return retired_;
}

void RegistersInFlight::Load(Operands results, const Epoch& completion) {
  loads_ = completion;
  for (const Operand& operand : results) {
    registers_[operand.row] = {
        .role = Role::kLoaded, .operation = completion.time, .owner_site = warp_.pc()};
  }
}

void RegistersInFlight::RetireLoads(uint32_t time) {
  if (time > loads_retired_) warp_.order.Learn(warp_.live(), Epoch{loads_.agent, time});
  loads_retired_ = time;
}

bool RegistersInFlight::InFlight(const Register& state) const {
  return state.operation > (state.role == Role::kLoaded ? loads_retired_ : retired_);
}

void RegistersInFlight::Check(const Instruction& instruction, Lanes lanes) {
  if (instruction.is_move) return Move(instruction, lanes);
  for (const Operand& operand : instruction.operands) {
    if (!operand.watched || operand.constant) continue;
    Register& state = registers_[operand.row];
    if (InFlight(state) && (operand.read || state.role != Role::kLoaded)) {
      ReportAccess(state, FirstLane(lanes), operand.written ? "writes" : "reads", operand.written);
    }
    if (operand.written) {
      state = {.touch = Touch::kComputed, .fences = fences_, .touch_site = warp_.pc()};
    } else if (!Unfenced(state)) {
      state.touch = Touch::kRead;
      state.fences = fences_;
      state.touch_site = warp_.pc();
    }
  }
}

void RegistersInFlight::Move(const Instruction& instruction, Lanes lanes) {
  Register source = {.touch = Touch::kInitialised, .fences = fences_, .touch_site = warp_.pc()};
  bool has_source = false;
  for (const Operand& operand : instruction.operands) {
    if (!operand.read || !operand.watched || operand.constant) continue;
    if (!has_source || !InFlight(source)) source = registers_[operand.row];
    has_source = true;
  }
  // A copy of A is a register like any other, since the multiply does not change it.
  if (source.role == Role::kMultiplicand) source = {};

  for (const Operand& operand : instruction.operands) {
    if (!operand.written || !operand.watched) continue;
    Register& state = registers_[operand.row];
    if (InFlight(state) && state.role == Role::kMultiplicand) {
      const Operand& from = instruction.operands.back();
      if (instruction.operands.size() == 2 &&
          std::equal(warp_.In(from), warp_.In(from) + kWarpSize, warp_.In(operand))) {
        continue;
      }
      ReportAccess(state, FirstLane(lanes), "writes", true);
    }
    if (InFlight(state) && state.role == Role::kAccumulator && !InFlight(source)) {
      ReportAccess(state, FirstLane(lanes), "writes", true);
    }
    state = source;
  }
}

void RegistersInFlight::ReportAccess(const Register& state, uint32_t lane, const char* verb,
                                     bool writes) {
  const bool loaded = state.role == Role::kLoaded, accumulator = state.role == Role::kAccumulator;
  // The hardware holds back a reader of a loaded register, and nothing changes a register of A.
  if (loaded) RetireLoads(state.operation);
  const bool harmless = loaded || (!accumulator && !writes);
  if (harmless && !FirstWarning(warp_, Fault::kRegisterInFlight)) return;
  Report report({warp_, lane}, Fault::kRegisterInFlight,
                loaded ? "it uses the result of a tcgen05.ld that it has not waited for"
                       : Format("it %s %s while a wgmma may still %s it", verb,
                                accumulator ? "an accumulator register" : "a register of A",
                                accumulator ? "write" : "read"));
  report.Also(loaded ? "the load starts" : "the multiply starts", At(state.owner_site));
  if (loaded) {
    report.Remedy("run tcgen05.wait::ld first");
  } else if (state.operation > committed_) {
    report.Remedy("run wgmma.commit_group and then wgmma.wait_group first");
  } else {
    const auto newer = groups_.end() - std::ranges::lower_bound(groups_, state.operation) - 1;
    report.Remedy(Format("first run wgmma.wait_group with at most %td pending", newer));
  }
  harmless ? report.Warn() : report.Fail();
}

// A compiler may move arithmetic and initialisation below the fence of a right program, but that
// fence still comes after the wait for earlier multiplies.
void RegistersInFlight::ReportUnfenced(const Register& state, const char* what) {
  if (!fence_is_stale_ && state.touch != Touch::kComputed) return;
  const bool is_error = fence_is_stale_ && state.touch != Touch::kInitialised;
  if (!is_error && !FirstWarning(warp_, Fault::kMissingFence)) return;
  const bool read = state.touch == Touch::kRead;
  Report report({warp_, 0}, Fault::kMissingFence,
                Format("%s was %s after the last wgmma.fence", what, read ? "read" : "written"));
  report.Also(read ? "read" : "written", At(state.touch_site))
      .Remedy(fence_is_stale_ ? "run wgmma.fence between the two"
                              : "run wgmma.fence between the two, and pin the register before the "
                                "fence so that the compiler keeps that order");
  is_error ? report.Fail() : report.Warn();
}

void RegistersInFlight::Finish(const Thread& last) {
  if (retired_ == issued_) return;
  Report(last, Fault::kRegisterInFlight, "it exits with a wgmma that it has not waited for")
      .Also("the multiply starts", At(last_site_))
      .Remedy(committed_ == issued_ ? "run wgmma.wait_group 0 first"
                                    : "run wgmma.commit_group and then wgmma.wait_group 0 first")
      .Fail();
}

Origin RegistersInFlight::At(uint32_t site) const {
  Origin origin = warp_.origin(0);
  origin.site = site;
  return origin;
}

}  // namespace tenon::sim
