// The kernels' parameter types, which PTX states and the driver does not pass on.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host.h"

namespace tenon::host {

// By kernel name. A kernel has no list if it takes something else than numbers and byte arrays.
using Signatures = std::map<std::string, std::optional<std::vector<tenon_param>>, std::less<>>;

// Empty for a binary. Judging the PTX is left to the device that loads it.
Signatures ReadPtxSignatures(std::string_view image);

}  // namespace tenon::host
