#include "tests/bench/report.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <sstream>

#include "absl/strings/str_format.h"

namespace tenon::bench {

std::string FormatResult(const Result& result) {
  const Timing& first = result.timings.front();
  std::string line =
      absl::StrFormat("%-44s %s %.1f us", result.name, first.name, first.microseconds);
  if (result.flops > 0) {
    absl::StrAppendFormat(&line, ", %.0f TFLOPS", result.flops / first.microseconds * 1e-6);
  }
  if (result.bytes > 0) {
    absl::StrAppendFormat(&line, ", %.2f TB/s", result.bytes / first.microseconds * 1e-6);
  }
  if (!first.note.empty()) absl::StrAppendFormat(&line, " [%s]", first.note);
  for (const Timing& peer : std::span(result.timings).subspan(1)) {
    absl::StrAppendFormat(&line, " | %s %.1f us, %.3fx", peer.name, peer.microseconds,
                          peer.microseconds / first.microseconds);
  }
  return line + "\n";
}

std::string FormatSummary(std::span<const Result> results) {
  std::map<std::pair<std::string, std::string>, std::vector<double>> ratios;
  for (const Result& result : results) {
    const std::string group = result.name.substr(0, result.name.rfind('/'));
    for (const Timing& peer : std::span(result.timings).subspan(1)) {
      ratios[{group, peer.name}].push_back(peer.microseconds / result.timings.front().microseconds);
    }
  }
  std::string text =
      absl::StrFormat("%-28s %-24s %5s %8s %8s\n", "group", "peer", "cases", "geomean", "worst");
  for (const auto& [key, values] : ratios) {
    double logs = 0;
    for (const double value : values) logs += std::log(value);
    absl::StrAppendFormat(&text, "%-28s %-24s %5d %7.3fx %7.3fx\n", key.first, key.second,
                          values.size(), std::exp(logs / values.size()), std::ranges::min(values));
  }
  return text;
}

std::string FormatJson(std::string_view device, std::span<const Result> results) {
  std::ostringstream json;
  json << "{\"device\": " << std::quoted(device) << ", \"comparisons\": [";
  for (const Result& result : results) {
    json << (&result == results.data() ? "" : ",") << "\n  {\"name\": " << std::quoted(result.name)
         << ", \"flops\": " << result.flops << ", \"bytes\": " << result.bytes
         << ", \"contestants\": [";
    for (const Timing& timing : result.timings) {
      json << (&timing == result.timings.data() ? "" : ", ")
           << "{\"name\": " << std::quoted(timing.name)
           << ", \"microseconds\": " << timing.microseconds
           << ", \"note\": " << std::quoted(timing.note) << "}";
    }
    json << "]}";
  }
  json << "\n]}\n";
  return json.str();
}

}  // namespace tenon::bench
