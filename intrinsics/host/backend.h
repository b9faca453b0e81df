// What the host API needs of a GPU or of the simulator. The API's opaque handles are these classes.
// Arguments arrive validated, with their defaults filled in. A failure throws tenon::host::Error.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "intrinsics/host/ptx_signatures.h"
#include "tenon/host_cxx.h"

namespace tenon::host {
class CheckedModule;
}

struct tenon_kernel {
  virtual ~tenon_kernel() = default;

  // Every y and z is at least 1, and so are grid.x and block.x. With no cluster, cluster.x is 0.
  virtual void Launch(const tenon_launch_config& config, std::span<const tenon_arg> args) = 0;
  virtual tenon_occupancy Occupancy(const tenon_launch_config& config) = 0;
  // Asked only when the module is not PTX. The kernel keeps the list.
  virtual std::span<const tenon_param> BinaryParams() { return {}; }

  // The back end's to set.
  tenon_kernel_info info = {.max_threads = 1024};
  tenon_dim3 cluster = {};  // the size built into the kernel, if any

  // The API's.
  tenon_device* device = nullptr;
  std::string name;
  tenon::host::CheckedModule* checks = nullptr;  // its module's
  const std::vector<tenon_param>* params =
      nullptr;  // from PTX; each launch is checked against them
};

struct tenon_module {
  virtual ~tenon_module() = default;

  // Null when there is none. Called once for each kernel.
  virtual std::unique_ptr<tenon_kernel> FindKernel(const std::string& name) = 0;
  // Asked only when the module is not PTX. In any order.
  virtual std::vector<std::string> BinaryKernelNames() { return {}; }
  // A global variable's address, or null unless there is one of that size.
  virtual void* FindVariable(const char* name, size_t bytes) = 0;

  // The API's.
  tenon_device* device = nullptr;
  tenon::host::Signatures signatures;
  std::shared_ptr<tenon::host::CheckedModule> checks;  // if it has the checked build
  std::mutex mutex;
  std::unordered_map<std::string, std::unique_ptr<tenon_kernel>> kernels;
};

struct tenon_device {
  virtual ~tenon_device() = default;

  virtual void Synchronize() = 0;
  virtual tenon_stream CreateStream() = 0;
  virtual void DestroyStream(tenon_stream stream) = 0;
  virtual void SynchronizeStream(tenon_stream stream) = 0;
  virtual void WaitForStream(tenon_stream /*stream*/, tenon_stream other) {
    SynchronizeStream(other);
  }

  // Sizes are not zero, and pointers not null. Allocate is legal while a graph is being captured.
  virtual void* Allocate(size_t bytes) = 0;
  virtual void Free(void* pointer) = 0;
  virtual void Copy(void* destination, const void* source, size_t bytes, tenon_stream stream) = 0;
  virtual void Fill(void* destination, uint8_t value, size_t bytes, tenon_stream stream) = 0;

  // Kernels can write it, and the host can read it even after a fault.
  virtual std::shared_ptr<void> AllocateHostVisible(size_t bytes) {
    return {Allocate(bytes), [this](void* pointer) { Free(pointer); }};
  }

  // Sizes, box and element strides past the rank are 1. im2col.pixels is 0 for a tiled map.
  virtual tenon_tensor_map EncodeTensorMap(const tenon_tensor_map_desc& desc) = 0;

  // `image` is not empty, and is gone after the call.
  virtual std::unique_ptr<tenon_module> LoadModule(std::string_view image) = 0;

  // For launch-control state, which no two launches in flight may share. The defaults suit a back
  // end that finishes each launch before it returns.

  // Never reused, unlike the handle, and different for each thread's per-thread stream. Illegal
  // while the stream is being captured.
  virtual uint64_t StreamId(tenon_stream /*stream*/) { return 0; }
  virtual bool IsCapturing(tenon_stream /*stream*/) { return false; }
  // Of the capture that the stream is in. Never reused.
  virtual uint64_t CaptureId(tenon_stream /*stream*/) { return 0; }
  // The graph being captured, its clones and its executables keep `object` alive. The driver
  // releases it on a thread of its own, where it must not call the driver.
  virtual void HoldForGraph(tenon_stream /*stream*/, const std::shared_ptr<void>& /*object*/) {}

  // The back end's to set.
  tenon_device_info info = {};
  int32_t ordinal = 0;

  // The launch-control states. tenon_device_close releases them while the back end still works.
  std::once_flag launch_control_once;
  std::shared_ptr<void> launch_control;
  // Likewise, where checked kernels report.
  std::once_flag check_reports_once;
  std::shared_ptr<void> check_reports;
};

namespace tenon::host {

// Throws an Error whose message is the parts in a row.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(tenon_status status, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(status, message.str());
}

template <typename... Parts>
void Require(bool rule, const Parts&... parts) {
  if (!rule) Fail(TENON_ERROR_INVALID_ARGUMENT, parts...);
}

// `*pointer`, or a failure that names the null argument.
template <typename T>
T& NotNull(T* pointer, const char* name) {
  Require(pointer != nullptr, name, " is null");
  return *pointer;
}

// Turns the exception being handled into a status and tenon_last_error's message.
tenon_status ReportException(const char* function) noexcept;

// The body of a C function: `return Guard(__func__, [&] { ... });`
template <typename Body>
tenon_status Guard(const char* function, Body body) noexcept {
  try {
    body();
    return TENON_OK;
  } catch (...) {
    return ReportException(function);
  }
}

// Of one element in global memory.
uint32_t ElementBits(tenon_element element);

// Each checks every rule, and returns its argument with the defaults filled in.
tenon_tensor_map_desc ValidateTensorMap(const tenon_tensor_map_desc& desc,
                                        const tenon_device_info& device);
tenon_launch_config ValidateLaunch(const tenon_kernel& kernel, const tenon_launch_config& config);

}  // namespace tenon::host
