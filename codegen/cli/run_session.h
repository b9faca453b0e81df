// One device with a kernel and its arguments. Each seed gets its own, so nothing carries over.
#pragma once

#include <memory>

#include "codegen/cli/run_arguments.h"

namespace tenon::run {

class Session {
 public:
  // Takes the device. An empty `kernel` means the only one.
  Session(tenon_device* device, const std::string& file, std::string_view image,
          std::string kernel);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  tenon_device* device() const { return device_.get(); }
  tenon_kernel* kernel() const { return kernel_; }
  const std::string& kernel_name() const { return kernel_name_; }
  std::span<const tenon_param> params() const;

  // `arguments` must outlive this.
  void Upload(std::span<const Argument> arguments);
  // Launches `count` times in a row and waits. False if the kernel faulted.
  bool Launch(const tenon_launch_config& config, uint64_t count);
  Array Download(size_t argument) const;

 private:
  void* Allocate(std::string_view contents, size_t bytes, const std::string& label);

  std::unique_ptr<tenon_device, void (*)(tenon_device*)> device_;
  std::unique_ptr<tenon_module, void (*)(tenon_module*)> module_;
  tenon_kernel* kernel_ = nullptr;
  std::string kernel_name_;
  std::span<const Argument> arguments_;
  std::vector<void*> allocations_;
  std::vector<void*> buffers_;       // for each argument
  std::vector<std::string> values_;  // the bytes that the kernel gets for each
};

}  // namespace tenon::run
