// Mojo's package holds its bitcode, so the checked build is a package of its own.
#pragma once

#include "codegen/catalog/model.h"
#include "codegen/support/output.h"

namespace tenon {

// Mojo's launcher cannot set the limit, so it is built in. Without one, it is the usual.
Files CheckedMojoPackage(const Catalog& catalog, std::optional<uint32_t> wait_limit_ms);

}  // namespace tenon
