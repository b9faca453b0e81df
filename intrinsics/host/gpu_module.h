// Modules and kernels of the GPU back end.
#pragma once

#include "intrinsics/host/backend.h"
#include "intrinsics/host/driver.h"

namespace tenon::host {

// `image` as the driver wants it, or a failure that says what it is instead. The driver takes no
// size, so this also refuses a binary that points past its own end.
std::string PrepareGpuImage(std::string_view image);

std::unique_ptr<tenon_module> LoadGpuModule(CUcontext context, uint32_t sm, std::string_view image);

}  // namespace tenon::host
