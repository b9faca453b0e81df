// What a catalog entry becomes, for its author to read.
#pragma once

#include <string>

#include "codegen/catalog/model.h"

namespace tenon {

// The signature, then each axis, requirement and spelling of the body, as lines of "key: value".
std::string Expansion(const Function& function);

}  // namespace tenon
