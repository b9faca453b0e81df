// Synchronisation through ordinary memory: what a strong write publishes, and a strong read finds.
#pragma once

#include "intrinsics/sim/machine/memory.h"

namespace tenon::sim {

struct Semantics {
  bool strong() const { return scope != Scope::kNone; }

  Scope scope = Scope::kNone;
  bool acquires = false, releases = false;
};

// For a strong read. It may move the warp's views, which an Access that is still in use points to.
void ObserveFlag(Warp& warp, Lanes lanes, const Span& flag, Semantics semantics);

// `replaced` is the write before this one. An update passes on what that one published.
void PublishFlag(Warp& warp, Lanes lanes, const Span& flag, Semantics semantics,
                 const Stamp& replaced, bool is_update);

}  // namespace tenon::sim
