// setmaxnreg, and the registers that a block's warps pass between them. Each of a multiprocessor's
// four quarters has its own registers, and one warp of each warpgroup.
#include <algorithm>
#include <array>
#include <numeric>

#include "intrinsics/sim/instructions/matrix/fragments.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/machine/warpgroup.h"

namespace tenon::sim {
namespace {

// Counts are of one thread's registers.
constexpr uint32_t kQuarterRegisters = 512;
constexpr uint32_t kFewest = 24, kMost = 256, kStep = 8;

struct Change {
  bool increases;
  uint32_t registers;
};

void SetRegisters(Warp& warp, const Instruction& instruction, Lanes lanes);

// What ptxas gives each thread at the start: the kernel's limit, or the most that it ever asks for.
// With no limit it drops the instruction, and this is 0.
uint32_t StartingRegisters(const Program& program) {
  const auto product = [&](std::string_view directive) -> uint64_t {
    const std::vector<uint32_t>* numbers = program.Directive(directive);
    if (numbers == nullptr) return 0;
    uint64_t result = 1;
    for (const uint32_t number : *numbers) result = std::min<uint64_t>(result * number, 1 << 20);
    return result;
  };
  const uint64_t limit = product("maxnreg");
  const uint64_t threads = std::max(product("maxntid"), product("reqntid"));
  const uint64_t warps = (threads + kWarpSize - 1) / kWarpSize * product("minnctapersm");
  if (limit == 0 && warps == 0) return 0;
  uint64_t start = kFewest;
  for (const Instruction& instruction : program.code) {
    if (instruction.run != SetRegisters) continue;
    start = std::max<uint64_t>(start, instruction.Detail<Change>().registers);
  }
  if (limit != 0) start = std::min(start, (limit + kStep - 1) / kStep * kStep);
  if (warps != 0) {
    const uint64_t share = kQuarterRegisters / ((warps + kWarpgroupWarps - 1) / kWarpgroupWarps);
    start = std::min(start, share / kStep * kStep);
  }
  return std::max<uint64_t>(start, kFewest);
}

struct Quarter final : Waitable {
  uint32_t spare() const {
    return start * held.size() - std::accumulate(held.begin(), held.end(), 0U);
  }
  std::string Describe() const override {
    std::string holdings;
    for (const uint32_t count : held)
      holdings += (holdings.empty() ? "" : " + ") + std::to_string(count);
    return Format(
        "%u registers a thread, which is over budget: the block's %zu warpgroups started with %u "
        "each, %zu in all, and hold %s, which leaves %u spare",
        wanted, held.size(), start, start * held.size(), holdings.c_str(), spare());
  }

  uint32_t start = 0, wanted = 0;
  std::vector<uint32_t> held;  // by warpgroup
};

struct RegisterPool : State {
  explicit RegisterPool(const Warp& warp) : start(StartingRegisters(warp.launch->program)) {
    for (size_t i = 0; i < warp.block->warps.size(); ++i) {
      quarters[i % kWarpgroupWarps].start = start;
      quarters[i % kWarpgroupWarps].held.push_back(start);
    }
  }

  uint32_t start;
  std::array<Quarter, kWarpgroupWarps> quarters;
};

void SetRegisters(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto [increases, registers] = instruction.Detail<Change>();
  const Thread thread = {warp, FirstLane(lanes)};
  auto& pool = warp.block->states.Get<RegisterPool>(warp);
  if (pool.start == 0) {
    if (!FirstWarning(warp, Fault::kResources)) return;
    return Report(
               thread, Fault::kResources,
               "it has no effect, since the kernel does not say how many registers it starts with")
        .Remedy("give the kernel launch bounds with a block count, or .maxnreg")
        .Warn();
  }
  Quarter& quarter = pool.quarters[warp.index % kWarpgroupWarps];
  uint32_t& held = quarter.held[warp.index / kWarpgroupWarps];
  if (increases ? registers < held : registers > held) {
    Fail(thread, Fault::kResources, "it %s its registers to %u, but it has %u",
         increases ? "raises" : "lowers", registers, held);
  }
  if (registers > held + quarter.spare()) {
    quarter.wanted = registers;
    return warp.Sleep(lanes, quarter, Resume::kRetry);
  }
  held = registers;
  if (!increases) quarter.WakeAll();
}

void DecodeSetRegisters(Decoder& decoder) {
  NeedsSpecificTarget(decoder, 90, 129, "sm_90a or a Blackwell target that ends in a or f");
  TakeSyncAligned(decoder);
  const std::string_view action = decoder.TakeAny({"inc", "dec"});
  if (action.empty() || !decoder.Take("u32")) decoder.Malformed("it needs .inc or .dec, and .u32");
  const int64_t registers = decoder.Integer(decoder[0]);
  if (registers < kFewest || registers > kMost || registers % kStep != 0) {
    decoder.Malformed("its count must be a multiple of 8 from 24 to 256");
  }
  decoder.Run(SetRegisters, Change{action == "inc", static_cast<uint32_t>(registers)});
}

const Opcodes opcodes = {{"setmaxnreg", DecodeSetRegisters}};

}  // namespace
}  // namespace tenon::sim
