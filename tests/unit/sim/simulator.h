// A simulated device with one module, for tests.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "tenon/host_cxx.h"
#include "tenon/sim.h"

namespace tenon::sim {

class Simulator {
 public:
  explicit Simulator(const std::string& module, tenon_sim_options options = {}) {
    tenon_device* device = nullptr;
    host::Check(tenon_sim_open(&options, &device));
    device_.reset(device);
    module_ = host::LoadModuleFile(device, TENON_SIM_TEST_DIR "/" + module + ".so");
  }

  tenon_device* device() const { return device_.get(); }
  tenon_module* module() const { return module_.get(); }

  // Zeroed. Simulated memory is the host's, so tests use it directly.
  template <class T>
  T* Allocate(size_t count) {
    memory_.push_back(host::Allocate<char>(device(), count * sizeof(T)));
    return static_cast<T*>(std::memset(memory_.back().get(), 0, count * sizeof(T)));
  }

  // A 16-bit matrix whose boxes are 64 wide and swizzled.
  tenon_tensor_map Map(const void* base, uint64_t rows, uint64_t columns, uint32_t box_rows) const {
    return host::EncodeTensorMap(device(), {.element = TENON_ELEMENT_U16,
                                            .rank = 2,
                                            .base = base,
                                            .sizes = {columns, rows},
                                            .pitches = {2 * columns},
                                            .box = {64, box_rows},
                                            .swizzle_bytes = 128});
  }

  // The error; empty if there is none.
  template <class... Args>
  std::string Run(const std::string& kernel, uint64_t seed, const tenon_launch_config& config,
                  const Args&... args) {
    host::Check(tenon_sim_set_seed(device(), seed));
    try {
      host::Launch(host::GetKernel(module(), kernel), config, args...);
    } catch (const host::Error& error) {
      return error.what();
    }
    return "";
  }

 private:
  host::Device device_;
  host::Module module_;
  std::vector<host::Memory<char>> memory_;
};

}  // namespace tenon::sim
