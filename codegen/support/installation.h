#pragma once

#include <filesystem>

namespace tenon {

// The folder above bin/ and lib/ of the installation, or build tree, that this code came from.
const std::filesystem::path& Installation();

}  // namespace tenon
