// Branches, and the instructions that stop or delay a thread.
#include <algorithm>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

void Branch(Warp& warp, const Instruction& instruction, Lanes lanes) {
  warp.Jump(lanes, instruction[0].offset);
}

void BranchByIndex(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const size_t targets = instruction.operands.size() - 1;
  for (const uint32_t lane : EachLane(lanes)) {
    const uint32_t index = warp.Get(instruction[0], lane);
    if (index >= targets) {
      Fail({warp, lane}, Fault::kUndefined, "the index is %u, and there are %zu targets", index,
           targets);
    }
    warp.Jump(LaneBit(lane), instruction[1 + index].offset);
  }
}

void Exit(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) { warp.Exit(lanes); }

void Trap(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  Fail({warp, FirstLane(lanes)}, Fault::kTrap, "the kernel stopped itself");
}

void Sleep(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr uint64_t kLongestSleep = 1'000'000;
  warp.launch->nanoseconds += std::min(warp.Get(instruction[0], FirstLane(lanes)), kLongestSleep);
  warp.Yield(lanes);
}

const Opcodes opcodes = {
    {"bra",
     [](Decoder& decoder) {
       decoder.Take("uni");
       decoder.Label(decoder[0]);
       decoder.Run(Branch);
     }},
    {"brx.idx",
     [](Decoder& decoder) {
       decoder.Take("uni");
       decoder.Read(decoder[0], kB32);
       for (const ptx::Operand& target : decoder.builder().BranchTargets(decoder[1].name)) {
         decoder.Label(target);
       }
       decoder.Run(BranchByIndex);
     }},
    {"exit", [](Decoder& decoder) { decoder.Run(Exit); }},
    {"trap", [](Decoder& decoder) { decoder.Run(Trap); }},
    {"brkpt", [](Decoder& decoder) { decoder.Run(Trap); }},
    {"nanosleep.u32",
     [](Decoder& decoder) {
       decoder.Read(decoder[0], kB32);
       decoder.Run(Sleep);
     }},
    {"pmevent",
     [](Decoder& decoder) {
       decoder.Take("mask");
       decoder.Integer(decoder[0]);
       decoder.Run([](Warp&, const Instruction&, Lanes) {});
     }},
};

}  // namespace
}  // namespace tenon::sim
