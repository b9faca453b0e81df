// The threads, warps, blocks and clusters of the launch that is being simulated.
//
// A launch runs on one host thread, with a fiber for each GPU thread. A model is therefore atomic
// between the points where it waits or yields (schedule.h), and needs no lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "intrinsics/sim/core/fiber.h"

namespace tenon::sim {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kWarpgroupSize = 128;
inline constexpr uint32_t kAllLanes = 0xffffffff;

struct Dim3 {
  uint32_t x = 1, y = 1, z = 1;

  uint64_t count() const { return uint64_t{x} * y * z; }
  // The position with this number when x runs fastest.
  Dim3 At(uint64_t index) const {
    return {static_cast<uint32_t>(index % x), static_cast<uint32_t>(index / x % y),
            static_cast<uint32_t>(index / x / y)};
  }
};

struct Thread;
struct Block;
struct Cluster;
struct Meeting;
class OperationPool;
class SharedMemory;
class WaitList;

// What a model remembers about a thread, block or cluster. `states.Get<Mine>()` makes one on first
// use, so that adding a model edits nothing here.
class State {
 public:
  virtual ~State() = default;
  // A block's or cluster's state hears of each of its threads that returns.
  virtual void ThreadExited(Thread& /*thread*/) {}
  // The thread, or the last thread of the block or cluster, has returned. May Fail.
  virtual void Finish() {}
};

class States {
 public:
  template <class T>
  T& Get() {
    static constexpr char kKey = 0;
    for (const Entry& entry : entries_) {
      if (entry.key == &kKey) return static_cast<T&>(*entry.state);
    }
    return static_cast<T&>(Add(&kKey, new T));
  }
  void ThreadExited(Thread& thread);
  void Finish();

 private:
  struct Entry {
    const void* key;
    std::unique_ptr<State> state;
  };
  State& Add(const void* key, State* state);

  std::vector<Entry> entries_;
};

// The launch's shape, and the device under it.
struct Grid {
  Dim3 blocks;
  Dim3 block_threads;
  Dim3 cluster_blocks;
  bool has_clusters = false;  // whether the launch has a cluster attribute, even of one block
  uint32_t shared_bytes = 0;  // dynamic shared memory of each block
  int target = 0;             // an index into Targets()
  int sm = 0;                 // 90 for sm_90a
  uint32_t sm_count = 0;
  uint64_t id = 0;  // counts the device's launches

  Dim3 clusters() const {
    return {blocks.x / cluster_blocks.x, blocks.y / cluster_blocks.y, blocks.z / cluster_blocks.z};
  }
};

struct Warp {
  uint32_t index = 0;  // in its block
  uint32_t live = 0;   // a bit for each lane that exists and has not returned

  // The core's own.
  Meeting* meetings = nullptr;
  uint32_t lag = 0;
};

struct Thread {
  Dim3 id;             // %tid
  uint32_t index = 0;  // in its block, x fastest
  Warp* warp = nullptr;
  Block* block = nullptr;
  bool exited = false;
  States states;

  uint32_t lane() const { return index % kWarpSize; }

  // The core's own.
  int function = -1;   // the primitive that it is in, or last called
  int composite = -1;  // the outermost composite that it is in
  Fiber fiber;
  WaitList* waits_on = nullptr;
  Thread* next_waiter = nullptr;
  const std::function<std::string()>* waits_for = nullptr;
  bool may_time_out = false;
  void* slot = nullptr;       // its part in a collective
  uint64_t synchronised = 0;  // Cluster::epoch of its last NoteSynchronisation
  uint64_t fenced = 0;        // and of its last proxy fence
};

struct Block {
  Block();
  ~Block();

  Dim3 id;             // %ctaid
  Dim3 id_in_cluster;  // %cluster_ctaid
  uint32_t rank = 0;   // %cluster_ctarank
  uint32_t sm = 0;     // %smid
  Cluster* cluster = nullptr;
  bool started = false;
  uint32_t live_threads = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  States states;
  std::unique_ptr<SharedMemory> shared;

  bool exited() const { return live_threads == 0; }
};

struct Cluster {
  Cluster();
  ~Cluster();

  Dim3 id;  // %clusterid
  uint32_t live_threads = 0;
  std::vector<Block> blocks;  // by rank
  States states;

  // The core's own.
  uint32_t place = 0;  // among the resident clusters
  uint32_t operations_in_flight = 0;
  uint64_t epoch = 0;  // orders writes, synchronisation and proxy fences
  std::unique_ptr<OperationPool> operations;
};

// While an asynchronous operation lands, this is the thread that issued it.
Thread& ThisThread();
inline Block& ThisBlock() { return *ThisThread().block; }
inline Cluster& ThisCluster() { return *ThisBlock().cluster; }
const Grid& ThisGrid();

// Makes another thread the current one for a scope, so that accesses and reports are charged to
// it. The scope must not wait or yield.
class ActAs {
 public:
  explicit ActAs(Thread& thread);
  ActAs(const ActAs&) = delete;
  ~ActAs();

 private:
  Thread* previous_;
};

}  // namespace tenon::sim
