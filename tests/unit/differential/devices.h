// The devices that the tests compare.
#pragma once

#include "tenon/host_cxx.h"
#include "tenon/sim.h"

namespace tenon::differential {

inline host::Device OpenSimulator(const char* target = "sm_90a", uint64_t seed = 0) {
  const tenon_sim_options options = {.target = target, .seed = seed};
  tenon_device* device = nullptr;
  host::Check(tenon_sim_open(&options, &device));
  return host::Device(device);
}

// Null if there is no such GPU.
inline host::Device OpenHopper() {
  host::Device gpu = tenon_device_count() > 0 ? host::OpenDevice(0) : nullptr;
  return gpu != nullptr && host::GetInfo(gpu.get()).sm == 90 ? std::move(gpu) : nullptr;
}

}  // namespace tenon::differential
