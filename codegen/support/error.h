// Failures that the user can put right. LLVM is built without exceptions: never throw through it.
#pragma once

#include <sstream>
#include <stdexcept>

namespace tenon {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws an Error whose message is the parts in a row.
template <typename... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

}  // namespace tenon
