// The output of tenon-bench.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tests/bench/bench.h"

namespace tenon::bench {

std::string FormatResult(const Result& result);
// For each group and peer, the geometric mean and the worst of the ratios.
std::string FormatSummary(std::span<const Result> results);
std::string FormatJson(std::string_view device, std::span<const Result> results);

}  // namespace tenon::bench
