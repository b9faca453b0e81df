// Loads each kernel when it is first needed.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "intrinsics/gemm/images.h"
#include "tenon/host_cxx.h"

namespace tenon::gemm {

// Any thread may use it.
class Kernels {
 public:
  // An image whose name ends in ".zst" is compressed.
  Kernels(tenon_device* device, std::span<const Image> images);

  tenon_kernel* Get(std::string_view image, const char* name);
  // For a kernel that every GPU runs. Except on Hopper, the driver compiles its PTX.
  tenon_kernel* Portable(std::string_view image, const char* name);

 private:
  host::Module Load(std::string_view image) const;

  tenon_device* device_;
  std::span<const Image> images_;
  bool hopper_;
  std::mutex mutex_;
  std::map<std::string, host::Module, std::less<>> modules_;
};

}  // namespace tenon::gemm
