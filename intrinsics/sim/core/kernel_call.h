// Calls a kernel that was built for the host, with the arguments of a launch.
#pragma once

#include <ffi.h>

#include <span>
#include <vector>

#include "tenon/host.h"

namespace tenon::sim {

class KernelCall {
 public:
  // The arguments outlive this. Throws for one that the host's convention cannot pass for certain.
  KernelCall(void (*kernel)(), std::span<const tenon_arg> args);
  KernelCall(const KernelCall&) = delete;

  void operator()();

 private:
  void CallWithPadding(void (*function)(), size_t padding);

  void (*kernel_)();
  std::vector<ffi_type> structs_;
  std::vector<ffi_type*> types_;
  std::vector<void*> values_;
  ffi_cif signature_;
  size_t padding_ = 0;  // 0 until it has been measured
};

}  // namespace tenon::sim
