#include "intrinsics/gemm/kernels.h"

#include <algorithm>
#include <stdexcept>

namespace tenon::gemm {

Kernels::Kernels(tenon_device* device, std::span<const Image> images)
    : device_(device), images_(images), hopper_(host::GetInfo(device).sm == 90) {}

tenon_kernel* Kernels::Get(const std::string& image, const std::string& name) {
  host::Module& module = modules_[image];
  if (!module) {
    const auto found = std::ranges::find_if(
        images_, [&](const Image& file) { return file.name.starts_with(image + "."); });
    if (found == images_.end()) throw std::logic_error("GEMM: no image of " + image + " is built");
    module = host::LoadModule(device_, found->contents);
  }
  return host::GetKernel(module.get(), name);
}

tenon_kernel* Kernels::Portable(const std::string& image, const std::string& name) {
  return Get(hopper_ ? image : image + "_portable", name);
}

}  // namespace tenon::gemm
