// The declarations that the Python frontends share.
#pragma once

#include <functional>
#include <string>

#include "codegen/catalog/model.h"
#include "codegen/support/output.h"

namespace tenon {

// The package tenon_<language>: its hand-written layer, and in abi/ a module for each family.
Files PythonPackage(const Catalog& catalog, const std::string& language,
                    const std::function<bool(const Function&)>& can_express);

}  // namespace tenon
