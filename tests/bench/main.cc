#include <exception>
#include <iostream>
#include <stdexcept>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/match.h"
#include "tests/bench/bench.h"
#include "tests/bench/report.h"

ABSL_FLAG(bool, json, false, "Print the results as JSON instead of a summary");

namespace tenon::bench {
namespace {

int RunSuites() {
  Bench bench;
  int failures = 0;
  for (const auto& [name, suite] : Suites()) {
    try {
      suite(bench);
    } catch (const std::exception& error) {
      std::cerr << "tenon-bench: " << name << ": " << error.what() << "\n";
      ++failures;
    }
  }
  if (bench.results().empty() && failures == 0) {
    throw std::runtime_error("--filter matches no comparison");
  }
  const tenon_device_info info = host::GetInfo(bench.device());
  if (absl::GetFlag(FLAGS_json)) {
    std::cout << FormatJson(info.name, bench.results());
  } else {
    std::cout << info.name << "\n" << FormatSummary(bench.results());
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tenon::bench

int main(int argc, char** argv) {
  static constexpr char kFolder[] = "tests/bench/";
  absl::SetProgramUsageMessage(
      "checks and times Tenon's kernels beside their peers on a Hopper GPU.\n"
      "Each result goes to standard error as it is measured.");
  absl::SetFlagsUsageConfig({
      .contains_help_flags = [](absl::string_view file) { return absl::StartsWith(file, kFolder); },
      .version_string = [] { return std::string("tenon-bench " TENON_VERSION "\n"); },
      .normalize_filename =
          [](absl::string_view file) {
            const size_t start = file.rfind(kFolder);
            return std::string(start == absl::string_view::npos ? file : file.substr(start));
          },
  });
  const std::vector<char*> positional = absl::ParseCommandLine(argc, argv);
  try {
    if (positional.size() > 1) {
      throw std::runtime_error(std::string("unexpected argument ") + positional[1]);
    }
    return tenon::bench::RunSuites();
  } catch (const std::exception& error) {
    std::cerr << "tenon-bench: " << error.what() << "\n";
    return 1;
  }
}
