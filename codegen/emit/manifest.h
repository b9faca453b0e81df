// The catalog as JSON, for those who write their own bindings. docs/abi.md has the format.
#pragma once

#include <span>
#include <string>

#include "codegen/catalog/model.h"

namespace tenon {

std::string FunctionsJson(std::span<const Function* const> functions);
std::string ConstantsJson(const Catalog& catalog);

}  // namespace tenon
