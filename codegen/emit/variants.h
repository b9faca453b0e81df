// The composites whose entries have a `body`.
#pragma once

#include <string>

#include "codegen/catalog/model.h"

namespace tenon {

// Their C++ definitions, which the family's header includes as "variants/<family>.h".
std::string CompositeVariants(const Family& family);

}  // namespace tenon
