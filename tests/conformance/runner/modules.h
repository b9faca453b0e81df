// The suite's own modules, and which of them a device can run.
#pragma once

#include "tests/conformance/runner/suite.h"

namespace tenon::conform {

struct OwnModule {
  std::string name;  // as results give it: "sm_90a/tma.cubin", or with no cubin "sm_80/tma.ptx"
  std::string ptx_name;
  std::string_view cubin;  // may be empty
  std::string_view compressed_ptx;
  uint32_t sm;
  bool portable;  // its PTX also runs on every later GPU
  bool family;    // or on the later ones of its family

  bool RunsOn(uint32_t device) const {
    return sm == device || (sm < device && (portable || (family && sm / 10 == device / 10)));
  }
};

// Those for newer targets first, and a target's specific ones before its portable ones.
const std::vector<OwnModule>& OwnModules();

// The function for whose lack `tenon link` left the kernel out of this PTX, or nothing.
std::string MissingFunction(std::string_view ptx, const std::string& kernel);

}  // namespace tenon::conform
