// Runs one launch. Models use schedule.h instead.
#pragma once

#include <optional>
#include <queue>
#include <random>
#include <span>
#include <variant>

#include "intrinsics/sim/core/allocations.h"
#include "intrinsics/sim/core/report.h"
#include "intrinsics/sim/core/threads.h"

namespace tenon::sim {

class Operation;

struct Launch {
  Grid grid;
  uint32_t resident_clusters = 1;
  uint64_t seed = 0;
  std::function<void()> kernel;  // what each thread runs
  std::span<uint8_t> called;     // a flag to set for each of Symbols()
};

// Time is a count of calls and switches. Whatever is late waits in one queue of events, and when
// no thread can run, time jumps to the next event.
class Scheduler {
 public:
  Scheduler(const Launch& launch, const Allocations& allocations, StackPool& stacks);
  Scheduler(const Scheduler&) = delete;
  ~Scheduler();

  // The report, if the launch fails.
  std::optional<std::string> Run();

  // Ends the process when there is no launch on this host thread.
  static Scheduler& Running();
  static Scheduler* IfRunning();

  const Grid& grid() const { return launch_.grid; }
  const Allocations& allocations() const { return allocations_; }
  uint64_t now() const { return now_; }
  uint32_t Random(uint32_t bound) { return uint64_t{random_() >> 32} * bound >> 32; }
  // In ticks: nothing, a little, or more often very much.
  uint64_t Lateness();

  // Records a call, and ends the current thread's turn when that is due.
  void NoteCall(int function) {
    launch_.called[function] = 1;
    if (++now_ >= turn_ends_) Preempt();
  }
  void Sleep(uint64_t ticks);
  // As if the current thread's kernel had returned.
  [[noreturn]] void EndThread();
  void Poll(uint64_t at_least_ticks);
  // Polls for a thread that was caught spinning in the kernel's own code.
  void InterruptSpin();
  void Progress() { staleness_ = 0; }
  // Until something passes the thread to Wake.
  void Suspend() { fiber_->SwitchTo(loop_); }
  void Wake(Thread& thread, uint64_t ticks = 0);
  void Defer(Operation& operation);
  std::optional<Dim3> TakePendingCluster();
  [[noreturn]] void Abort(std::string report);

  Thread* current = nullptr;  // whom accesses and reports are charged to

 private:
  struct Event {
    uint64_t due;
    std::variant<Thread*, Block*, Operation*> subject;

    bool operator<(const Event& other) const { return due > other.due; }
  };

  void Preempt();
  void Admit(uint32_t place);
  void RetireIfDone(Cluster& cluster);
  void Handle(Thread* sleeper);
  void Handle(Block* starting);
  void Handle(Operation* landing);
  bool TimeOutWaiters();
  void Resume(Thread& thread);
  [[noreturn]] void RunThread();
  [[noreturn]] void Loop();
  [[noreturn]] void ReportDeadlock();

  const Launch& launch_;
  const Allocations& allocations_;
  StackPool& stacks_;
  std::mt19937_64 random_;

  Fiber host_;
  Fiber loop_;
  Fiber* fiber_ = &host_;  // the one that is running
  std::optional<std::string> failure_;

  std::vector<std::unique_ptr<Cluster>> resident_;  // null where a place is free
  uint32_t resident_count_ = 0;
  // Clusters start in the order next, next + stride, ... modulo their number.
  uint64_t pending_clusters_;
  uint64_t next_cluster_;
  uint64_t cluster_stride_;

  std::vector<Thread*> runnable_;
  std::priority_queue<Event> events_;
  uint64_t now_ = 0;
  uint64_t turn_ends_ = 0;
  uint64_t next_time_out_;
  uint64_t staleness_ = 0;  // polls since the last progress
};

// Who waits for what, a line for each run of threads.
std::string DescribeWaiters(const std::vector<std::unique_ptr<Cluster>>& clusters);

}  // namespace tenon::sim
