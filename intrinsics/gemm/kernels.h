// Loads each kernel when it is first needed.
#pragma once

#include <map>
#include <string>

#include "intrinsics/gemm/images.h"
#include "tenon/host_cxx.h"

namespace tenon::gemm {

class Kernels {
 public:
  Kernels(tenon_device* device, std::span<const Image> images);

  tenon_kernel* Get(const std::string& image, const std::string& name);
  // For a kernel that every GPU runs. Except on Hopper, the driver compiles its PTX.
  tenon_kernel* Portable(const std::string& image, const std::string& name);

 private:
  tenon_device* device_;
  std::span<const Image> images_;
  bool hopper_;
  std::map<std::string, host::Module> modules_;
};

}  // namespace tenon::gemm
