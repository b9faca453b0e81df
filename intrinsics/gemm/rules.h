// Refuses an argument with the rule that it breaks. A call that passes builds no string.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tenon::gemm {

// A valid problem that this device or plan cannot run.
struct Unsupported : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

constexpr std::string_view kMessagePrefix = "GEMM: ";

// The message is the two parts in a row.
inline void Require(bool condition, std::string_view rule, std::string_view rest = "") {
  if (!condition)
    throw std::invalid_argument(std::string(kMessagePrefix).append(rule).append(rest));
}

inline void RequireRange(int64_t value, int64_t least, int64_t most, std::string_view name,
                         std::string_view member = "") {
  if (value >= least && value <= most) return;
  Require(false, name,
          std::string(member) + " is " + std::to_string(value) + ", and must be from " +
              std::to_string(least) + " to " + std::to_string(most));
}

// It may be null.
template <class T>
void RequireAligned(const T* array, std::string_view name) {
  Require(reinterpret_cast<uintptr_t>(array) % sizeof(T) == 0, name,
          " is not aligned to its element size");
}

template <class T>
void RequireArray(const T* array, std::string_view name) {
  Require(array != nullptr, name, " is null");
  RequireAligned(array, name);
}

}  // namespace tenon::gemm
