#include "intrinsics/sim/core/operation.h"

#include <algorithm>
#include <utility>

#include "intrinsics/sim/core/mbarrier.h"
#include "intrinsics/sim/core/schedule.h"
#include "intrinsics/sim/core/scheduler.h"
#include "intrinsics/sim/core/shared_memory.h"

namespace tenon::sim {
namespace {

// Puts a thread back in the call that issued an operation, for reports.
class InCall {
 public:
  InCall(Thread& thread, int function, int composite)
      : as_(thread),
        thread_(thread),
        function_(std::exchange(thread.function, function)),
        composite_(std::exchange(thread.composite, composite)) {}
  ~InCall() {
    thread_.function = function_;
    thread_.composite = composite_;
  }

 private:
  ActAs as_;
  Thread& thread_;
  int function_;
  int composite_;
};

}  // namespace

Operation& Operation::Begin(Proxy proxy) {
  Thread& thread = ThisThread();
  OperationPool& pool = *thread.block->cluster->operations;
  if (pool.free_.empty()) pool.free_.push_back(&pool.all_.emplace_back());
  Operation& operation = *pool.free_.back();
  pool.free_.pop_back();
  operation.issuer_ = &thread;
  operation.function_ = thread.function;
  operation.composite_ = thread.composite;
  operation.proxy_ = proxy;
  operation.mbarrier_ = nullptr;
  operation.holders_ = 1;
  operation.grouped_ = false;
  return operation;
}

void Operation::Own(SharedSpan span, Role role) {
  span.block->shared->Claim({span, role}, proxy_);
  if (!owned_.empty()) {
    auto& [last, last_role] = owned_.back();
    if (last_role == role && last.block == span.block && last.offset + last.bytes == span.offset) {
      last.bytes += span.bytes;
      return;
    }
  }
  owned_.push_back({span, role});
}

void Operation::Capture(SharedSpan source) {
  Own(source, Role::kSource);
  snapshot.insert(snapshot.end(), source.data(), source.data() + source.bytes);
}

void Operation::Signal(Mbarrier& mbarrier, uint32_t bytes) {
  mbarrier_ = &mbarrier;
  signal_bytes_ = bytes;
  mbarrier.NoteIssued(bytes);
}

void Operation::Join(Groups& groups) {
  groups.members_.push_back({this, groups.committed_});
  ++holders_;
  grouped_ = true;
}

void Operation::Issue(std::function<void()> land) {
  land_ = std::move(land);
  Scheduler::Running().Defer(*this);
}

void Operation::Land() {
  if (!land_) return;
  const InCall call(*issuer_, function_, composite_);
  for (const Ownership& range : owned_) {
    if (range.role != Role::kSource) range.span.block->shared->CheckUnchanged(range);
  }
  land_();
  land_ = nullptr;
  snapshot = std::vector<std::byte>();
  for (const Ownership& range : owned_) {
    if (range.role != Role::kSource) range.span.block->shared->NoteLanded(range);
  }
  if (!grouped_) Release();
  if (mbarrier_ != nullptr) mbarrier_->NoteLanded(signal_bytes_);
  Progress();
}

void Operation::Release() {
  for (const Ownership& range : owned_) range.span.block->shared->Release(range, proxy_);
  owned_.clear();
}

void Operation::Complete() {
  Land();
  Release();
}

void Operation::Expire() {
  Land();
  Drop();
}

void Operation::Drop() {
  if (--holders_ == 0) cluster().operations->free_.push_back(this);
}

void Groups::DropFirst() {
  members_.front().operation->Complete();
  members_.front().operation->Drop();
  members_.pop_front();
  ++dropped_;
}

void Groups::Wait(uint32_t pending) {
  while (!members_.empty() && members_.front().group + pending < committed_) DropFirst();
}

void Groups::WaitForReads(uint32_t pending) {
  for (read_ = std::max(read_, dropped_); read_ < joined(); ++read_) {
    const Member& member = members_[read_ - dropped_];
    if (member.group + pending >= committed_) break;
    member.operation->Release();
  }
  while (dropped_ < read_ && !members_.front().operation->land_) DropFirst();
}

void Groups::CompleteBefore(uint64_t end) {
  while (dropped_ < end) DropFirst();
}

}  // namespace tenon::sim
