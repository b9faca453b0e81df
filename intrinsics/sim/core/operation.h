// Asynchronous operations: issued now, landed when the seed says, and owners of shared memory in
// between.
//
//   Operation& copy = Operation::Begin(Proxy::kAsync);
//   copy.Own(to, Role::kDestination);
//   copy.Signal(MbarrierAt(barrier), to.bytes);      // or copy.Join(groups)
//   copy.Issue([=] { std::memcpy(to.data(), from, to.bytes); });
#pragma once

#include <deque>

#include "intrinsics/sim/core/memory.h"

namespace tenon::sim {

class Groups;
class Mbarrier;

// kAsync needs a proxy fence after ordinary writes. What kGeneric writes is an ordinary write.
enum class Proxy { kGeneric, kAsync };

enum class Role {
  kSource,       // others may read it
  kDestination,  // poisoned at once; nobody else may touch it
  kReduction,    // keeps its value; other reductions may overlap it
};

struct Ownership {
  SharedSpan span;
  Role role;
};

class Operation {
 public:
  // An operation of the current thread. The core owns it; the caller goes on to Issue.
  static Operation& Begin(Proxy proxy);

  // Takes whole words, until the operation lands or, if it joined a group, until the wait.
  void Own(SharedSpan span, Role role);
  // Owns a source and appends a copy of it to `snapshot`. A source may be given back before the
  // operation lands, so `land` reads the copy.
  void Capture(SharedSpan source);
  // Completes `bytes` on the mbarrier after landing.
  void Signal(Mbarrier& mbarrier, uint32_t bytes);
  // Becomes part of the next group that `groups` commits. It may join several.
  void Join(Groups& groups);
  // `land` moves the data, as the issuing thread. It may Fail, but not wait or yield.
  void Issue(std::function<void()> land);

  // Lands now, if it has not, and gives back what it owns.
  void Complete();
  // For the scheduler: the seed's time has come.
  void Expire();
  Cluster& cluster() const { return *issuer_->block->cluster; }

  std::vector<std::byte> snapshot;

 private:
  friend class Groups;

  void Land();
  void Release();
  void Drop();

  Thread* issuer_ = nullptr;
  int function_ = -1;
  int composite_ = -1;
  Proxy proxy_ = Proxy::kAsync;
  std::vector<Ownership> owned_;
  std::function<void()> land_;
  Mbarrier* mbarrier_ = nullptr;
  uint32_t signal_bytes_ = 0;
  uint32_t holders_ = 0;  // the scheduler and groups
  bool grouped_ = false;
};

class OperationPool {
 private:
  friend class Operation;

  std::deque<Operation> all_;
  std::vector<Operation*> free_;
};

// One thread's commit groups of one kind: cp.async, bulk or wgmma. Waits never block: they land
// whatever is late.
class Groups {
 public:
  void Commit() { ++committed_; }
  // Completes all but the newest `pending` committed groups.
  void Wait(uint32_t pending);
  // Only gives their sources back, as `.read` does. Their writes may land later.
  void WaitForReads(uint32_t pending);

  // Operations are numbered as they join. This completes all below `end`, committed or not.
  uint64_t joined() const { return dropped_ + members_.size(); }
  void CompleteBefore(uint64_t end);
  uint64_t completed() const { return dropped_; }

 private:
  friend class Operation;

  struct Member {
    Operation* operation;
    uint64_t group;
  };
  void DropFirst();

  std::deque<Member> members_;
  uint64_t committed_ = 0;
  uint64_t dropped_ = 0;
  uint64_t read_ = 0;  // operations below this have given their sources back
};

}  // namespace tenon::sim
