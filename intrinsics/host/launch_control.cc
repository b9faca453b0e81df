// Launch-control states. A kernel leaves its state as zeros, so the only job here is to keep
// launches that may overlap on different ones.
#include "tenon/launch_control.h"

#include <algorithm>
#include <vector>

#include "intrinsics/host/backend.h"

namespace tenon::host {
namespace {

using State = uint64_t;

// Programmatic launches on one stream overlap, but a GPU runs at most 128 grids at once.
constexpr size_t kStatesPerStream = 256;
constexpr size_t kStatesPerAllocation = 64 * kStatesPerStream;
constexpr uint32_t kMaxClusters = (1U << 28) - 1;

// States whose graph is gone. The driver's thread adds to it, even after the device has closed.
struct Returned {
  std::mutex mutex;
  std::vector<State*> states;
};

class StatePool {
 public:
  explicit StatePool(tenon_device& device) : device_(device) {}

  State* ForStream(tenon_stream stream) {
    const uint64_t id = device_.StreamId(stream);
    const std::lock_guard lock(mutex_);
    Ring& ring = rings_[id];
    if (ring.states == nullptr) ring.states = Carve(kStatesPerStream);
    return ring.states + ring.launches++ % kStatesPerStream;
  }

  // A graph can be replayed on any stream, beside any other, so each node keeps a state.
  State* ForGraph(tenon_stream stream) {
    State* state = Reuse();
    if (state == nullptr) {
      const std::lock_guard lock(mutex_);
      state = Carve(1);
    }
    const auto give_back = [returned = returned_](State* unused) {
      const std::lock_guard lock(returned->mutex);
      returned->states.push_back(unused);
    };
    device_.HoldForGraph(stream, std::shared_ptr<State>(state, give_back));
    return state;
  }

 private:
  struct Ring {
    State* states = nullptr;
    size_t launches = 0;
  };

  State* Reuse() {
    const std::lock_guard lock(returned_->mutex);
    if (returned_->states.empty()) return nullptr;
    State* state = returned_->states.back();
    returned_->states.pop_back();
    return state;
  }

  State* Carve(size_t count) {
    if (count > unused_) {
      void* zeros = device_.AllocateZeros(kStatesPerAllocation * sizeof(State));
      allocations_.emplace_back(static_cast<State*>(zeros), FreeMemory{&device_});
      unused_ = kStatesPerAllocation;
    }
    unused_ -= count;
    return allocations_.back().get() + unused_;
  }

  tenon_device& device_;
  std::mutex mutex_;
  std::vector<Memory<State>> allocations_;
  size_t unused_ = 0;  // at the front of the last allocation
  std::unordered_map<uint64_t, Ring> rings_;
  std::shared_ptr<Returned> returned_ = std::make_shared<Returned>();
};

State* GetState(tenon_device& device, tenon_stream stream) {
  std::call_once(device.launch_control_once,
                 [&] { device.launch_control = std::make_shared<StatePool>(device); });
  auto& pool = *static_cast<StatePool*>(device.launch_control.get());
  if (device.IsCapturing(stream)) return pool.ForGraph(stream);
  State* state = pool.ForStream(stream);
  // Unlike a GPU, the simulator carries on after a kernel has failed halfway.
  if (device.info.is_simulator) device.Fill(state, 0, sizeof(State), stream);
  return state;
}

tenon_dim3 WorkGrid(tenon_kernel& kernel, uint32_t pieces, const tenon_launch_config& config) {
  Require(pieces <= INT32_MAX, "pieces is ", pieces, "; the limit is ", INT32_MAX);
  const uint32_t resident = GetOccupancy(&kernel, config).clusters;
  Require(resident != 0, "no cluster of ", kernel.name, " fits on the device with this config");
  const tenon_dim3 cluster = config.cluster.x != 0 ? config.cluster : kernel.cluster;
  const uint32_t width = std::max(cluster.x, 1U);
  const uint32_t most =
      kernel.device->info.sm < 100 ? resident : std::min(kMaxClusters, INT32_MAX / width);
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
