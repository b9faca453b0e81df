// A fixture that runs the linked programs.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "tenon/host_cxx.h"
#include "tenon/sim.h"
#include "tests/support/workspace.h"

namespace tenon::testing {

// Device memory with a copy of these values.
template <typename T>
class Array {
 public:
  Array(tenon_device* device, const std::vector<T>& values)
      : device_(device), size_(values.size()), memory_(host::Allocate<T>(device, size_)) {
    host::Check(tenon_memory_copy(device, get(), values.data(), size_ * sizeof(T), nullptr));
  }

  T* get() const { return memory_.get(); }

  std::vector<T> Read() const {
    std::vector<T> values(size_);
    host::Check(tenon_device_synchronize(device_));
    host::Check(tenon_memory_copy(device_, values.data(), get(), size_ * sizeof(T), nullptr));
    return values;
  }

 private:
  tenon_device* device_;
  size_t size_;
  host::Memory<T> memory_;
};

// GPU 0 if it is one, or else the simulator.
inline host::Device OpenHopper() {
  if (tenon_device_count() > 0) {
    host::Device gpu = host::OpenDevice(0);
    if (host::GetInfo(gpu.get()).sm == 90) return gpu;
  }
  tenon_device* simulator = nullptr;
  host::Check(tenon_sim_open(nullptr, &simulator));
  return host::Device(simulator);
}

class OnDevice : public ::testing::Test {
 protected:
  void SetUp() override {
    static const host::Device opened = OpenHopper();
    device = opened.get();
  }

  void Load(const std::string& program) {
    module =
        host::LoadModuleFile(device, BuildDir() / "tests/unit/link/values" / (program + ".ptx"));
  }

  template <typename T>
  Array<T> Copy(const std::vector<T>& values) const {
    return {device, values};
  }
  template <typename T>
  Array<T> Zeros(size_t count) const {
    return Copy(std::vector<T>(count));
  }

  template <typename... Args>
  void Launch(const std::string& kernel, const tenon_launch_config& config, const Args&... args) {
    host::Launch(host::GetKernel(module.get(), kernel), config, args...);
  }

  tenon_device* device = nullptr;
  host::Module module;
};

}  // namespace tenon::testing
