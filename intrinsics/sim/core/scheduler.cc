#include "intrinsics/sim/core/scheduler.h"

#include <cinttypes>
#include <cstdio>
#include <numeric>
#include <utility>

#include "intrinsics/sim/core/collective.h"
#include "intrinsics/sim/core/operation.h"
#include "intrinsics/sim/core/schedule.h"
#include "intrinsics/sim/core/shared_memory.h"

namespace tenon::sim {
namespace {

// In ticks. Something very late usually lands only once every thread waits.
constexpr uint32_t kVeryLate = 1 << 18;
constexpr uint32_t kLongestTurn = 256;
constexpr uint64_t kTimeOutPeriod = 1 << 24;
// A launch is dead after this many polls with no progress. A wait that timed out counts for more,
// because it is surer evidence, and an interrupted spin because it takes milliseconds.
constexpr uint64_t kStalest = 1 << 24;
constexpr uint64_t kTimeOutStaleness = 64;
constexpr uint64_t kSpinStaleness = 4096;

thread_local Scheduler* running = nullptr;

void Populate(Block& block, const Grid& grid) {
  block.live_threads = grid.block_threads.count();
  block.threads.resize(block.live_threads);
  block.warps.resize((block.live_threads + kWarpSize - 1) / kWarpSize);
  block.shared = std::make_unique<SharedMemory>(block, grid.shared_bytes);
  for (uint32_t index = 0; index < block.live_threads; ++index) {
    Thread& thread = block.threads[index];
    thread.id = grid.block_threads.At(index);
    thread.index = index;
    thread.block = &block;
    thread.warp = &block.warps[index / kWarpSize];
    thread.warp->index = index / kWarpSize;
    thread.warp->live |= 1U << thread.lane();
  }
}

template <class Visit>
void ForEachThread(const std::vector<std::unique_ptr<Cluster>>& clusters, const Visit& visit) {
  for (const std::unique_ptr<Cluster>& cluster : clusters) {
    if (cluster == nullptr) continue;
    for (Block& block : cluster->blocks) {
      for (Thread& thread : block.threads) visit(thread);
    }
  }
}

void Exit(Thread& thread) {
  Block& block = *thread.block;
  Cluster& cluster = *block.cluster;
  thread.function = -1;
  thread.states.Finish();
  thread.exited = true;
  thread.warp->live &= ~(1U << thread.lane());
  internal::LeaveMeetings(thread);
  --block.live_threads;
  --cluster.live_threads;
  block.states.ThreadExited(thread);
  cluster.states.ThreadExited(thread);
  if (block.exited()) {
    block.states.Finish();
    block.shared->CheckUnowned();
  }
  if (cluster.live_threads == 0) cluster.states.Finish();
}

}  // namespace

Scheduler::Scheduler(const Launch& launch, const Allocations& allocations, StackPool& stacks)
    : launch_(launch),
      allocations_(allocations),
      stacks_(stacks),
      random_(launch.seed),
      pending_clusters_(launch.grid.clusters().count()),
      next_cluster_(random_() % pending_clusters_),
      cluster_stride_(random_() % pending_clusters_),
      next_time_out_(kTimeOutPeriod) {
  while (std::gcd(cluster_stride_, pending_clusters_) != 1) ++cluster_stride_;
  resident_.resize(std::min<uint64_t>(launch.resident_clusters, pending_clusters_));
}

Scheduler::~Scheduler() {
  if (loop_.stack() != nullptr) stacks_.Give(loop_.stack());
  ForEachThread(resident_, [&](Thread& thread) {
    if (thread.fiber.stack() != nullptr) stacks_.Give(thread.fiber.stack());
  });
}

Scheduler* Scheduler::IfRunning() { return running; }

Scheduler& Scheduler::Running() {
  if (running == nullptr) {
    std::fputs("tenon: a device function was called outside a simulated launch\n", stderr);
    std::abort();
  }
  return *running;
}

std::optional<std::string> Scheduler::Run() {
  std::byte* stack = stacks_.Take();
  if (stack == nullptr) return "no memory for a stack";
  // The loop has a fiber too, so that Abort can leave from anywhere.
  loop_.Prepare(stack, [] { running->Loop(); });
  running = this;
  fiber_ = &loop_;
  host_.SwitchTo(loop_);
  running = nullptr;
  return std::move(failure_);
}

void Scheduler::Abort(std::string report) {
  failure_ = std::move(report);
  fiber_->Leave(host_);
}

void Scheduler::Loop() {
  for (uint32_t place = 0; place < resident_.size(); ++place) Admit(place);
  while (resident_count_ != 0) {
    if (staleness_ > kStalest) ReportDeadlock();
    if (!events_.empty() && events_.top().due <= now_) {
      const Event event = events_.top();
      events_.pop();
      std::visit([this](auto* subject) { Handle(subject); }, event.subject);
    } else if (now_ >= next_time_out_) {
      next_time_out_ = now_ + kTimeOutPeriod;
      if (!TimeOutWaiters() && runnable_.empty() && events_.empty()) ReportDeadlock();
    } else if (!runnable_.empty()) {
      std::swap(runnable_[Random(runnable_.size())], runnable_.back());
      Thread& thread = *runnable_.back();
      runnable_.pop_back();
      Resume(thread);
    } else {
      now_ = events_.empty() ? next_time_out_ : std::min(next_time_out_, events_.top().due);
    }
  }
  loop_.Leave(host_);
}

void Scheduler::ReportDeadlock() {
  std::string report = "deadlock: no thread can go on" + DescribeWaiters(resident_);
  if (pending_clusters_ != 0) {
    report += Format("\n  %" PRIu64 " more blocks cannot start until some of these exit",
                     pending_clusters_ * grid().cluster_blocks.count());
  }
  Abort(std::move(report));
}

bool Scheduler::TimeOutWaiters() {
  uint64_t waiters = 0;
  ForEachThread(resident_, [&](const Thread& thread) { waiters += thread.may_time_out; });
  staleness_ += waiters * kTimeOutStaleness;
  // Before they wake, while they can still say what they wait for.
  if (staleness_ > kStalest) ReportDeadlock();
  ForEachThread(resident_, [](const Thread& thread) {
    if (thread.may_time_out) thread.waits_on->WakeAll();
  });
  return waiters != 0;
}

void Scheduler::Resume(Thread& thread) {
  current = &thread;
  if (thread.fiber.stack() == nullptr) {
    std::byte* stack = stacks_.Take();
    if (stack == nullptr) Fail(Fault::kResources, "no memory for this thread's stack");
    thread.fiber.Prepare(stack, [] { running->RunThread(); });
  }
  turn_ends_ = ++now_ + 1 + Random(kLongestTurn);
  fiber_ = &thread.fiber;
  loop_.SwitchTo(thread.fiber);
  fiber_ = &loop_;
  if (thread.exited) {
    stacks_.Give(std::exchange(thread.fiber, {}).stack());
    RetireIfDone(*thread.block->cluster);
  }
}

void Scheduler::RunThread() {
  launch_.kernel();
  EndThread();
}

void Scheduler::EndThread() {
  Exit(*current);
  Progress();
  fiber_->Leave(loop_);
}

uint64_t Scheduler::Lateness() {
  switch (Random(4)) {
    case 0:
      return 0;
    case 1:
      return Random(1 << Random(16));
    default:
      return kVeryLate + Random(kVeryLate);
  }
}

// A quarter of the warps at any time are slow, so that they fall whole phases behind.
void Scheduler::Wake(Thread& thread, uint64_t ticks) {
  uint32_t& lag = thread.warp->lag;
  if (Random(256) == 0) lag = Random(4) == 0 ? 1 << Random(20) : 0;
  if (ticks + lag == 0) {
    runnable_.push_back(&thread);
  } else {
    events_.push({now_ + ticks + lag, &thread});
  }
}

void Scheduler::Sleep(uint64_t ticks) {
  Wake(*current, ticks);
  Suspend();
}

void Scheduler::Preempt() {
  ++staleness_;  // the thread may be spinning on a plain load
  Sleep(0);
}

void Scheduler::Poll(uint64_t at_least_ticks) {
  ++staleness_;
  Sleep(at_least_ticks + Random(1 << Random(20)));
}

void Scheduler::InterruptSpin() {
  current->function = -1;
  staleness_ += kSpinStaleness;
  Sleep(8 * kVeryLate);
  NoteSynchronisation();
}

void Scheduler::Defer(Operation& operation) {
  ++operation.cluster().operations_in_flight;
  events_.push({now_ + Lateness(), &operation});
}

void Scheduler::Handle(Thread* sleeper) { runnable_.push_back(sleeper); }

void Scheduler::Handle(Block* starting) {
  starting->started = true;
  for (Warp& warp : starting->warps) warp.lag = Random(4) == 0 ? Lateness() : 0;
  for (Thread& thread : starting->threads) Wake(thread);
}

void Scheduler::Handle(Operation* landing) {
  Cluster& cluster = landing->cluster();
  landing->Expire();
  --cluster.operations_in_flight;
  RetireIfDone(cluster);
}

std::optional<Dim3> Scheduler::TakePendingCluster() {
  if (pending_clusters_ == 0) return std::nullopt;
  --pending_clusters_;
  const Dim3 clusters = grid().clusters();
  next_cluster_ = (next_cluster_ + cluster_stride_) % clusters.count();
  return clusters.At(next_cluster_);
}

void Scheduler::Admit(uint32_t place) {
  const std::optional<Dim3> id = TakePendingCluster();
  if (!id) return;
  resident_[place] = std::make_unique<Cluster>();
  ++resident_count_;
  const Dim3 shape = grid().cluster_blocks;
  Cluster& cluster = *resident_[place];
  cluster.id = *id;
  cluster.place = place;
  cluster.live_threads = shape.count() * grid().block_threads.count();
  cluster.blocks = std::vector<Block>(shape.count());
  for (uint32_t rank = 0; rank < cluster.blocks.size(); ++rank) {
    Block& block = cluster.blocks[rank];
    const Dim3 inner = shape.At(rank);
    block.id = {id->x * shape.x + inner.x, id->y * shape.y + inner.y, id->z * shape.z + inner.z};
    block.id_in_cluster = inner;
    block.rank = rank;
    block.sm = (place * shape.count() + rank) % grid().sm_count;
    block.cluster = &cluster;
    Populate(block, grid());
    events_.push({now_ + Lateness(), &block});
  }
}

void Scheduler::RetireIfDone(Cluster& cluster) {
  if (cluster.live_threads != 0 || cluster.operations_in_flight != 0) return;
  const uint32_t place = cluster.place;
  current = nullptr;
  resident_[place].reset();
  --resident_count_;
  Admit(place);
}

// The functions that models call live here, where `running` is at hand.

Thread& ThisThread() { return *Scheduler::Running().current; }
const Grid& ThisGrid() { return Scheduler::Running().grid(); }

ActAs::ActAs(Thread& thread) : previous_(std::exchange(running->current, &thread)) {}
ActAs::~ActAs() { running->current = previous_; }

}  // namespace tenon::sim
