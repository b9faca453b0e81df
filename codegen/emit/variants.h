// The composites whose entries have a `body`.
#pragma once

#include <string>

#include "codegen/catalog/model.h"

namespace tenon {

// Their C++ definitions, which follow the family's file in intrinsics/device.
std::string CompositeVariants(const Family& family);

}  // namespace tenon
