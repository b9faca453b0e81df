// Explains two accesses that nothing orders.
#pragma once

#include "intrinsics/sim/machine/report.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {

struct Conflict {
  Thread thread;  // of the later access
  const Region& region;
  uint64_t offset;
  Stamp earlier, later;  // the earlier one's lanes are those that are not ordered
  bool asynchronous;     // the later one is
  bool lacks_proxy_fence, lacks_order;
};

Report Explain(const Conflict& conflict);

// For ld.global.nc.
Report ExplainReadOnly(const Conflict& conflict);

}  // namespace tenon::sim
