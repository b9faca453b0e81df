// String building for emitters. Debian's static Abseil cannot go into a shared library.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

namespace tenon {

template <typename... Parts>
void Append(std::string& out, const Parts&... parts) {
  const auto append = [&out]<typename Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      out += std::to_string(part);
    } else {
      out += part;
    }
  };
  (append(parts), ...);
}

template <typename... Parts>
std::string Cat(const Parts&... parts) {
  std::string out;
  Append(out, parts...);
  return out;
}

template <typename Range, typename Format = std::identity>
std::string Join(const Range& items, std::string_view separator, Format format = {}) {
  std::string out;
  std::string_view before;
  for (const auto& item : items) {
    Append(out, before, std::invoke(format, item));
    before = separator;
  }
  return out;
}

// Breaks `text` into lines of at most 100 columns that each start with `prefix` and end in "\n".
std::string Wrap(std::string_view text, std::string_view prefix);

}  // namespace tenon
