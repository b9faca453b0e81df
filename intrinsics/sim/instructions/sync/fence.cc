// fence, membar and griddepcontrol.
#include "intrinsics/sim/instructions/memory/qualifiers.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/machine/mbarrier.h"
#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

// fence.sc is taken as fence.acq_rel. Its total order would hide races, by relating whichever two
// fences happened to run in turn.
void ThreadFence(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& semantics = instruction.Detail<Semantics>();
  warp.order.Fence(lanes, semantics.scope, semantics.acquires, semantics.releases);
}

struct Proxies {
  bool shared, global;
};

void ProxyFence(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& [shared, global] = instruction.Detail<Proxies>();
  if (shared) warp.order.ProxyFence(lanes, kFencedShared);
  if (global) warp.order.ProxyFence(lanes, kFencedGlobal);
}

void InitFence(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  ReleaseMbarrierInits(warp, lanes);
}

void TakeRestriction(Decoder& decoder) {
  decoder.TakeAny({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
}

void DecodeProxyFence(Decoder& decoder) {
  Proxies proxies = {};
  if (decoder.Take("async")) {
    decoder.NeedsSm(90);
    const Space space = decoder.TakeSpace();
    proxies = {space != Space::kGlobal, space == Space::kGeneric || space == Space::kGlobal};
  } else if (decoder.Take("async::generic")) {
    decoder.NeedsSm(90);
    TakeRestriction(decoder);
    TakeSemantics(decoder, /*is_atomic=*/true);
    proxies.shared = true;
  } else if (!decoder.Take("alias")) {
    decoder.NoModel("this proxy");
  }
  decoder.Run(ProxyFence, proxies);
}

void DecodeFence(Decoder& decoder) {
  if (decoder.Take("mbarrier_init")) {
    decoder.NeedsSm(90);
    TakeSemantics(decoder, /*is_atomic=*/true);
    return decoder.Run(InitFence);
  }
  TakeRestriction(decoder);
  const std::string_view order = decoder.TakeAny({"sc", "acq_rel", "acquire", "release"});
  const Scope scope = decoder.Take("gl") ? Scope::kGpu : TakeScope(decoder, Scope::kNone);
  if (scope == Scope::kNone) decoder.Malformed("it has no scope");
  const Semantics semantics = {scope, order != "release", order != "acquire"};
  Program& program = decoder.builder().program();
  if (semantics.acquires) program.has_acquire_fence = program.acquires = true;
  decoder.Run(ThreadFence, semantics);
}

// Launches run in turn, and this only tells the race checks that the earlier ones are over.
void GridWait(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  warp.order.Update(lanes, [](View& view) { view.clock.after_grid_wait = true; });
}

void LaunchDependents(Warp& /*warp*/, const Instruction& /*instruction*/, Lanes /*lanes*/) {}

const Opcodes opcodes = {
    {"fence", DecodeFence},
    {"membar", DecodeFence},
    {"fence.proxy", DecodeProxyFence},
    {"membar.proxy", DecodeProxyFence},
    {"griddepcontrol.wait",
     [](Decoder& decoder) {
       decoder.NeedsSm(90);
       decoder.Run(GridWait);
     }},
    {"griddepcontrol.launch_dependents",
     [](Decoder& decoder) {
       decoder.NeedsSm(90);
       // The next launch may acquire what this one releases.
       decoder.builder().program().acquires = true;
       decoder.Run(LaunchDependents);
     }},
};

}  // namespace
}  // namespace tenon::sim
