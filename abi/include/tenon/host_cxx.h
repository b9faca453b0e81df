// The host API for C++17: owning handles, typed launch arguments, and failures as exceptions.
#ifndef TENON_HOST_CXX_H_
#define TENON_HOST_CXX_H_

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tenon/host.h"

namespace tenon::host {

class Error : public std::runtime_error {
 public:
  Error(tenon_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  tenon_status status() const { return status_; }

 private:
  tenon_status status_;
};

inline void Check(tenon_status status) {
  if (status != TENON_OK) throw Error(status, tenon_last_error());
}

struct Release {
  void operator()(tenon_device* device) const { tenon_device_close(device); }
  void operator()(tenon_module* module) const { tenon_module_unload(module); }
};
struct FreeMemory {
  tenon_device* device;
  void operator()(void* pointer) const { tenon_memory_free(device, pointer); }
};
using Device = std::unique_ptr<tenon_device, Release>;
using Module = std::unique_ptr<tenon_module, Release>;
template <typename T>
using Memory = std::unique_ptr<T, FreeMemory>;

inline Device OpenDevice(int32_t ordinal = TENON_CURRENT_CONTEXT) {
  tenon_device* device = nullptr;
  Check(tenon_device_open(ordinal, &device));
  return Device(device);
}

inline tenon_device_info GetInfo(tenon_device* device) {
  tenon_device_info info;
  Check(tenon_device_get_info(device, &info));
  return info;
}

template <typename T>
Memory<T> Allocate(tenon_device* device, size_t count) {
  void* pointer = nullptr;
  const size_t bytes = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
  Check(tenon_memory_allocate(device, bytes, &pointer));
  return Memory<T>(static_cast<T*>(pointer), FreeMemory{device});
}

inline tenon_tensor_map EncodeTensorMap(tenon_device* device, const tenon_tensor_map_desc& desc) {
  tenon_tensor_map map;
  Check(tenon_tensor_map_encode(device, &desc, &map));
  return map;
}

inline Module LoadModule(tenon_device* device, std::string_view image) {
  tenon_module* module = nullptr;
  Check(tenon_module_load(device, image.data(), image.size(), &module));
  return Module(module);
}

inline Module LoadModuleFile(tenon_device* device, const std::string& path) {
  tenon_module* module = nullptr;
  Check(tenon_module_load_file(device, path.c_str(), &module));
  return Module(module);
}

inline tenon_kernel* GetKernel(tenon_module* module, const std::string& name) {
  tenon_kernel* kernel = nullptr;
  Check(tenon_module_get_kernel(module, name.c_str(), &kernel));
  return kernel;
}

inline std::vector<std::string> ListKernels(tenon_module* module) {
  using Names = std::vector<std::string>;
  Names names;
  const auto add = [](const char* name, void* all) { static_cast<Names*>(all)->push_back(name); };
  Check(tenon_module_list_kernels(module, add, &names));
  return names;
}

inline std::vector<tenon_param> GetParams(tenon_kernel* kernel) {
  const tenon_param* params = nullptr;
  uint32_t count = 0;
  Check(tenon_kernel_get_params(kernel, &params, &count));
  return {params, params + count};
}

inline tenon_occupancy GetOccupancy(tenon_kernel* kernel, const tenon_launch_config& config) {
  tenon_occupancy occupancy;
  Check(tenon_kernel_get_occupancy(kernel, &config, &occupancy));
  return occupancy;
}

// Points to `value`, which must outlive the launch call.
template <typename T>
tenon_arg Arg(const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                "a kernel takes numbers, pointers and plain structs");
  const tenon_arg_kind kind = std::is_floating_point_v<T> ? TENON_ARG_FLOAT
                              : std::is_class_v<T>        ? TENON_ARG_STRUCT
                                                          : TENON_ARG_INTEGER;
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  return {static_cast<const void*>(&value), sizeof(T), kind, alignof(T)};
}

// Each argument has exactly its parameter's type: nothing is converted.
template <typename... Args>
void Launch(tenon_kernel* kernel, const tenon_launch_config& config, const Args&... args) {
  const std::array<tenon_arg, sizeof...(Args)> list = {Arg(args)...};
  Check(tenon_launch(kernel, &config, list.data(), sizeof...(Args)));
}

}  // namespace tenon::host

#endif  // TENON_HOST_CXX_H_
