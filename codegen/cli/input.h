// Reading the files that a command line names.
#pragma once

#include <functional>
#include <string>

namespace tenon {

// For messages.
inline std::string InputName(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

// "-" is standard input. `check_size` hears of each size before that much is read, so that by
// throwing it stops even an endless stream.
std::string ReadInput(const std::string& path, const std::function<void(size_t)>& check_size);

}  // namespace tenon
