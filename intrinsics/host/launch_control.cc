// Launch-control states. Launches that may overlap get different ones, and each is cleared before
// its launch, whatever an earlier kernel left in it.
#include "tenon/launch_control.h"

#include <algorithm>
#include <array>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "intrinsics/host/backend.h"

namespace tenon::host {
namespace {

// One fill clears a batch, since a fill for each launch would cost more than a small kernel, and
// would keep programmatic launches from overlapping.
constexpr size_t kStatesPerBatch = 256;
using Batch = std::array<uint64_t, kStatesPerBatch>;

constexpr size_t kBatchesPerAllocation = 64;
constexpr uint32_t kMaxClusters = (1U << 28) - 1;

// The driver's thread returns a graph's batches, even after the device has closed.
struct FreeBatches {
  std::mutex mutex;
  std::vector<Batch*> batches;
};

class StatePool {
 public:
  explicit StatePool(tenon_device& device) : device_(device) {}

  // Two batches take turns, so that no fill meets a state that was taken but not yet launched.
  void* ForStream(tenon_stream stream) {
    Ring& ring = OfThisThread(rings_, device_.StreamId(stream));
    return Next(ring.cursor, stream, [&] {
      if (ring.spare == nullptr) ring.spare = TakeBatch();
      return std::exchange(ring.spare, ring.cursor.batch);
    });
  }

  // A graph can be replayed on any stream, beside any other, so it has batches of its own. Their
  // fills are captured too, and run in every replay.
  void* ForGraph(tenon_stream stream) {
    // The driver refuses to give a stream's id during a capture.
    Capture& capture = OfThisThread(captures_, stream);
    if (const uint64_t id = device_.CaptureId(stream); id != capture.id) capture = {.id = id};
    return Next(capture.cursor, stream, [&] {
      const auto give_back = [free = free_](Batch* unused) {
        const std::lock_guard lock(free->mutex);
        free->batches.push_back(unused);
      };
      const std::shared_ptr<Batch> batch(TakeBatch(), give_back);
      device_.HoldForGraph(stream, batch);
      return batch.get();
    });
  }

 private:
  struct Cursor {
    Batch* batch = nullptr;
    size_t left = 0;
  };

  struct Ring {
    Cursor cursor;
    Batch* spare = nullptr;
  };

  struct Capture {
    uint64_t id = 0;
    Cursor cursor;
  };

  // Null means a different stream in each thread of a program that was built for per-thread default
  // streams, although the driver gives it one id. Only its own thread uses an entry.
  template <typename Key, typename Entry>
  using PerThread = std::map<std::pair<Key, std::thread::id>, Entry>;

  template <typename Key, typename Entry>
  Entry& OfThisThread(PerThread<Key, Entry>& entries, Key key) {
    const std::lock_guard lock(mutex_);
    return entries[{key, std::this_thread::get_id()}];
  }

  template <typename NextBatch>
  void* Next(Cursor& cursor, tenon_stream stream, NextBatch next_batch) {
    if (cursor.left == 0) {
      cursor.batch = next_batch();
      device_.Fill(cursor.batch, 0, sizeof(Batch), stream);
      cursor.left = kStatesPerBatch;
    }
    return cursor.batch->data() + --cursor.left;
  }

  Batch* TakeBatch() {
    // The driver's thread takes this lock too, so no call of the driver is made under it.
    if (const std::lock_guard lock(free_->mutex); !free_->batches.empty()) {
      Batch* batch = free_->batches.back();
      free_->batches.pop_back();
      return batch;
    }
    const std::lock_guard lock(mutex_);
    if (unused_ == 0) {
      void* memory = device_.Allocate(kBatchesPerAllocation * sizeof(Batch));
      allocations_.emplace_back(static_cast<Batch*>(memory), FreeMemory{&device_});
      unused_ = kBatchesPerAllocation;
    }
    return allocations_.back().get() + --unused_;
  }

  tenon_device& device_;
  std::mutex mutex_;
  std::vector<Memory<Batch>> allocations_;
  size_t unused_ = 0;  // at the front of the last allocation
  PerThread<uint64_t, Ring> rings_;
  PerThread<tenon_stream, Capture> captures_;
  std::shared_ptr<FreeBatches> free_ = std::make_shared<FreeBatches>();
};

void* GetState(tenon_device& device, tenon_stream stream) {
  std::call_once(device.launch_control_once,
                 [&] { device.launch_control = std::make_shared<StatePool>(device); });
  auto& pool = *static_cast<StatePool*>(device.launch_control.get());
  return device.IsCapturing(stream) ? pool.ForGraph(stream) : pool.ForStream(stream);
}

tenon_dim3 WorkGrid(tenon_kernel& kernel, uint32_t pieces, const tenon_launch_config& config) {
  Require(pieces <= INT32_MAX, "pieces is ", pieces, "; the limit is ", INT32_MAX);
  const uint32_t resident = GetOccupancy(&kernel, config).clusters;
  Require(resident != 0, "no cluster of ", kernel.name, " fits on the device with this config");
  const tenon_dim3 cluster = config.cluster.x != 0 ? config.cluster : kernel.cluster;
  const uint32_t width = std::max(cluster.x, 1U);
  const bool all_run =
      kernel.device->info.sm < 100 || (config.flags & TENON_LAUNCH_COOPERATIVE) != 0;
  const uint32_t most = all_run ? resident : std::min(kMaxClusters, INT32_MAX / width);
  return {std::min(pieces, most) * width, cluster.y, cluster.z};
}

}  // namespace
}  // namespace tenon::host

using tenon::host::Guard;
using tenon::host::NotNull;

tenon_status tenon_clc_get_state(tenon_device* device, tenon_stream stream, void** state) {
  return Guard(__func__, [&] {
    NotNull(state, "state") = nullptr;
    *state = tenon::host::GetState(NotNull(device, "device"), stream);
  });
}

tenon_status tenon_work_set_grid(tenon_kernel* kernel, uint32_t pieces,
                                 tenon_launch_config* config) {
  return Guard(__func__, [&] {
    tenon_launch_config& result = NotNull(config, "config");
    result.grid = tenon::host::WorkGrid(NotNull(kernel, "kernel"), pieces, result);
  });
}
