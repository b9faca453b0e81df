// The spellings of a target that every program accepts.
#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace tenon {

// SM_90A, sm90a, compute_90a and 90a all give sm_90a.
inline std::string CanonicalTargetName(std::string_view spelling) {
  std::string name;
  for (const unsigned char c : spelling) name += static_cast<char>(std::tolower(c));
  for (const std::string_view prefix : {"sm_", "sm", "compute_", "compute"}) {
    if (name.starts_with(prefix)) return "sm_" + name.substr(prefix.size());
  }
  return "sm_" + name;
}

}  // namespace tenon
