#include "intrinsics/gemm/kernels.h"

#include <zstd.h>

#include <algorithm>
#include <stdexcept>

namespace tenon::gemm {

Kernels::Kernels(tenon_device* device, std::span<const Image> images)
    : device_(device), images_(images), hopper_(host::GetInfo(device).sm == 90) {}

tenon_kernel* Kernels::Get(std::string_view image, const char* name) {
  const std::scoped_lock lock(mutex_);
  auto found = modules_.find(image);
  if (found == modules_.end()) found = modules_.emplace(image, Load(image)).first;
  tenon_kernel* kernel = nullptr;
  host::Check(tenon_module_get_kernel(found->second.get(), name, &kernel));
  return kernel;
}

tenon_kernel* Kernels::Portable(std::string_view image, const char* name) {
  return hopper_ ? Get(image, name) : Get(std::string(image) + "_portable", name);
}

host::Module Kernels::Load(std::string_view image) const {
  const std::string stem = std::string(image) + ".";
  const auto found =
      std::ranges::find_if(images_, [&](const Image& file) { return file.name.starts_with(stem); });
  if (found == images_.end()) throw std::logic_error("GEMM: no image " + stem + "* is built");
  const std::string_view bytes = found->contents;
  if (!found->name.ends_with(".zst")) return host::LoadModule(device_, bytes);
  std::string text(ZSTD_getFrameContentSize(bytes.data(), bytes.size()), 0);
  ZSTD_decompress(text.data(), text.size(), bytes.data(), bytes.size());
  return host::LoadModule(device_, text);
}

}  // namespace tenon::gemm
