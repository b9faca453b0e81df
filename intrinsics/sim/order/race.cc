#include "intrinsics/sim/order/race.h"

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

constexpr const char* kMissedOrders[] = {
    "",
    "its block has read a flag whose write is no release, or too narrow a one,",
    "its block has read a flag with no acquire, or too narrow a one,",
    "its block has waited on an mbarrier's parity that an earlier phase would have satisfied,",
};

const char* Verb(const Stamp& stamp) { return stamp.writes ? "writes" : "reads"; }

std::string Opening(const Conflict& conflict) {
  return Format("%s %s %s", conflict.asynchronous ? "its asynchronous operation" : "it",
                Verb(conflict.later), DescribeAddress(conflict.region, conflict.offset).c_str());
}

std::string ProxyFenceStep(const Conflict& conflict) {
  const bool shared = conflict.region.kind == Region::Kind::kShared;
  return Format(
      "run fence.proxy.async%s in each thread that %s it, after that access and before "
      "the barrier",
      shared ? ".shared::cta (tenon_fence_proxy_async_shared)" : ".global", Verb(conflict.earlier));
}

std::string OrderStep(const Conflict& conflict) {
  const Warp& warp = conflict.thread.warp;
  const Stamp& earlier = conflict.earlier;
  const bool near = earlier.cluster == warp.cluster->serial;
  const bool same_block = near && earlier.warp / warp.block->warps.size() == warp.block->rank;
  const auto knows = [&](Level level) {
    return near && warp.order.Knows(conflict.thread.lane, earlier.epoch(), level);
  };
  if (earlier.scope != Scope::kNone && conflict.later.scope != Scope::kNone) {
    return Format("give both accesses the scope .%s", near ? "cluster" : "gpu");
  }
  if (knows(kOrdered)) {
    return "give the release and the acquire between them the scope .cluster: .cta publishes no "
           "write to another block";
  }
  if (knows(kReached) && earlier.warp != warp.index_in_cluster) {
    return "make the arrival between them a release and the wait an acquire: a relaxed one orders "
           "no memory";
  }
  std::string step =
      !near         ? "order them by a release and an acquire of scope .gpu"
      : !same_block ? "put a cluster barrier between them, or an mbarrier of scope .cluster"
      : earlier.warp != warp.index_in_cluster
          ? "put a block barrier between them, or an mbarrier on which the first arrives and the "
            "second waits"
          : "put a warp barrier (bar.warp.sync) between them: lanes need not run together";
  return step;
}

// For an access that a wait has covered in some thread, but not for this one.
std::string WaitStep(const Conflict& conflict) {
  const Warp& warp = conflict.thread.warp;
  const Cluster& cluster = *warp.cluster;
  if (conflict.earlier.cluster != cluster.serial) {
    return "wait for it there, and then order the blocks by a release and an acquire of scope .gpu";
  }
  std::string step = cluster.RemedyFor(conflict.earlier.agent);
  step += "; a wait counts only for the thread that makes it, until a barrier passes it on";
  return step;
}

// Whether the block's missed order could have been meant to separate these two accesses.
bool Explains(const Conflict& conflict) {
  const Warp& warp = conflict.thread.warp;
  const auto& [missed, origin] = warp.block->missed_order;
  const Stamp& earlier = conflict.earlier;
  const bool near = earlier.cluster == warp.cluster->serial;
  if (missed == MissedOrder::kSkippedPhase) return near;
  if (missed == MissedOrder::kNoAcquire) return !near || earlier.warp != warp.index_in_cluster;
  return origin.cluster == earlier.cluster && (!near || origin.warp == earlier.warp);
}

}  // namespace

Report Explain(const Conflict& conflict) {
  const Warp& warp = conflict.thread.warp;
  const Stamp& earlier = conflict.earlier;
  const auto report = [&](Fault fault, const std::string& rest, std::string step) {
    Report result(conflict.thread, fault, Opening(conflict) + rest);
    result.Also(earlier.writes ? "written" : "read", earlier.origin()).Remedy(std::move(step));
    const auto& [missed, origin] = warp.block->missed_order;
    if (missed != MissedOrder::kNone && conflict.lacks_order && Explains(conflict)) {
      result.Also(kMissedOrders[missed], origin);
    }
    return result;
  };
  if (earlier.cluster < warp.launch->grid.first_serial) {
    return report(Fault::kGridDependency,
                  Format(", which an earlier launch %s and may still be running", Verb(earlier)),
                  "run griddepcontrol.wait (tenon_griddepcontrol_wait) before it");
  }
  if (!conflict.lacks_order) {
    return report(Fault::kProxyFence,
                  Format(", which a thread %s with no proxy fence after it", Verb(earlier)),
                  ProxyFenceStep(conflict));
  }
  if (earlier.agent != earlier.warp) {
    return report(
        Fault::kBufferInUse,
        Format(", which an asynchronous operation may still %s", earlier.writes ? "write" : "read"),
        WaitStep(conflict));
  }
  const bool same_warp =
      earlier.cluster == warp.cluster->serial && earlier.warp == warp.index_in_cluster;
  std::string step = OrderStep(conflict);
  if (conflict.lacks_proxy_fence) step += ". Also " + ProxyFenceStep(conflict);
  return report(Fault::kRace,
                Format(", which another %s %s with nothing to order them",
                       same_warp ? "lane of its warp" : "thread", Verb(earlier)),
                step);
}

Report ExplainReadOnly(const Conflict& conflict) {
  return Report(conflict.thread, Fault::kRace,
                Opening(conflict) + " through the read-only cache, but this launch writes it")
      .Also("written", conflict.earlier.origin())
      .Remedy(
          "use an ordinary load, or take `const restrict` off the pointer: no barrier orders "
          "ld.global.nc");
}

}  // namespace tenon::sim
