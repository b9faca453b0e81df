// tenon/sim.h
#include <utility>

#include "intrinsics/sim/device.h"

namespace {

using tenon::host::Guard;
using tenon::host::NotNull;
using tenon::host::Require;
using tenon::sim::Device;

template <class Body>
tenon_status WithSimulator(const char* function, tenon_device* device, Body body) {
  return Guard(function, [&] {
    Require(NotNull(device, "device").info.is_simulator != 0, "device is no simulator");
    auto& simulator = static_cast<Device&>(*device);
    const std::scoped_lock lock(simulator.mutex);
    body(simulator);
  });
}

}  // namespace

tenon_status tenon_sim_open(const tenon_sim_options* options, tenon_device** device) {
  return Guard(__func__, [&] {
    tenon_device*& result = NotNull(device, "device");
    result = new Device(options != nullptr ? *options : tenon_sim_options{});
  });
}

tenon_status tenon_sim_set_seed(tenon_device* device, uint64_t seed) {
  return WithSimulator(__func__, device, [&](Device& simulator) { simulator.seed = seed; });
}

tenon_status tenon_sim_register_memory(tenon_device* device, void* pointer, size_t bytes) {
  return WithSimulator(__func__, device, [&](Device& simulator) {
    Require(pointer != nullptr && bytes <= uint64_t{1} << 40,
            "pointer is null, or bytes too large");
    simulator.allocations.Register(pointer, bytes);
  });
}

tenon_status tenon_sim_unregister_memory(tenon_device* device, void* pointer) {
  return WithSimulator(__func__, device, [&](Device& simulator) {
    Require(simulator.allocations.Unregister(pointer), pointer, " is not registered");
  });
}

tenon_status tenon_sim_set_report_handler(tenon_device* device,
                                          void (*handle)(const tenon_sim_report*, void*),
                                          void* context) {
  return WithSimulator(__func__, device, [&](Device& simulator) {
    simulator.report_handler = nullptr;
    if (handle == nullptr) return;
    simulator.report_handler = [=](const tenon_sim_report& report) { handle(&report, context); };
  });
}

tenon_status tenon_sim_set_progress_handler(tenon_device* device,
                                            int32_t (*handle)(const char*, uint64_t, uint64_t,
                                                              void*),
                                            void* context) {
  return WithSimulator(__func__, device, [&](Device& simulator) {
    simulator.progress_handler = nullptr;
    if (handle == nullptr) return;
    simulator.progress_handler = [=](const char* kernel, uint64_t finished, uint64_t blocks) {
      return handle(kernel, finished, blocks, context) != 0;
    };
  });
}

tenon_status tenon_sim_take_calls(tenon_device* device, void (*visit)(const char*, void*),
                                  void* context) {
  std::set<std::string_view> called;
  const tenon_status status = WithSimulator(__func__, device, [&](Device& simulator) {
    Require(visit != nullptr, "visit is null");
    called = std::exchange(simulator.called, {});
  });
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each is a whole std::string.
  for (const std::string_view name : called) visit(name.data(), context);
  return status;
}

tenon_status tenon_sim_get_instruction_count(tenon_device* device, uint64_t* count) {
  return WithSimulator(__func__, device, [&](Device& simulator) {
    NotNull(count, "count") = simulator.thread_instructions;
  });
}
