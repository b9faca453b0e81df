#include "intrinsics/sim/cp_async.h"

#include "intrinsics/sim/core/mbarrier.h"
#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

// Unlike a bulk copy, a cp.async may still be in flight when its block exits.
struct LeftInFlight : State {
  void Finish() override {
    for (Groups* groups : of_threads) groups->CompleteBefore(groups->joined());
  }

  std::vector<Groups*> of_threads;
};

struct Copies : State {
  Copies() { ThisBlock().states.Get<LeftInFlight>().of_threads.push_back(&groups); }

  Groups groups;
};

struct Bulk : State {
  Groups groups;
};

Groups& CopyGroups() { return ThisThread().states.Get<Copies>().groups; }

}  // namespace

void CpAsync(tenon_shared_t destination, const void* source, uint32_t bytes,
             uint32_t source_bytes) {
  if (source_bytes > bytes) {
    Fail(Fault::kUndefined, "the source size is %u, and the copy's is %u", source_bytes, bytes);
  }
  const SharedSpan to = Locate(destination, bytes, bytes);
  const std::byte* from = source_bytes != 0 ? Global(source, source_bytes, bytes) : nullptr;
  Operation& copy = Operation::Begin(Proxy::kGeneric);
  copy.Own(to, Role::kDestination);
  copy.Join(CopyGroups());
  copy.Issue([to, from, source_bytes] {
    std::memset(to.data(), 0, to.bytes);
    if (from != nullptr) std::memcpy(to.data(), from, source_bytes);
  });
}

void CpAsyncCommitGroup() { CopyGroups().Commit(); }
void CpAsyncWaitGroup(uint32_t pending) { CopyGroups().Wait(pending); }

void CpAsyncMbarrierArrive(tenon_shared_t mbarrier, bool increment) {
  Mbarrier& barrier = MbarrierAt(mbarrier);
  if (increment) barrier.AddPending();
  Operation::Begin(Proxy::kGeneric).Issue([&barrier, end = CopyGroups().joined()] {
    CopyGroups().CompleteBefore(end);
    if (ThisBlock().exited()) return;
    barrier.CheckValid();
    barrier.Arrive();
  });
}

Groups& BulkGroups() { return ThisThread().states.Get<Bulk>().groups; }
void BulkCommitGroup() { BulkGroups().Commit(); }

void BulkWaitGroup(uint32_t pending, bool read_only) {
  if (read_only) {
    BulkGroups().WaitForReads(pending);
  } else {
    BulkGroups().Wait(pending);
  }
}

}  // namespace tenon::sim
