// For cases that only some kinds of GPU can run.
#pragma once

#include "tests/conformance/case.h"

namespace tenon::conform {

// The target that has all that a GPU can do: "sm_90a" for 90.
inline std::string FullestTarget(uint32_t sm) { return Text("sm_", sm, sm >= 90 ? "a" : ""); }

// Skips the case unless the device is one of `targets`, which are like "sm_90a, sm_100a".
inline void RequireTarget(Context& c, std::string_view targets,
                          std::string_view needed = "what it tests") {
  const std::string target = FullestTarget(host::GetInfo(c.device()).sm);
  if (Text(targets, ",").find(target + ",") == std::string::npos) {
    c.Skip(Text(target, " lacks ", needed));
  }
}

inline void RequireClusters(Context& c) {
  const uint32_t sm = host::GetInfo(c.device()).sm;
  if (sm < 90) c.Skip(FullestTarget(sm) + " has no clusters or bulk copies");
}

}  // namespace tenon::conform
