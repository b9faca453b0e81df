// Every form of sm_90 whose result PTX or the hardware fixes.
#pragma once

#include <string>
#include <vector>

namespace tenon::differential {

// Each is a pattern, as form.h describes.
std::vector<std::string> ExactPatterns();

}  // namespace tenon::differential
