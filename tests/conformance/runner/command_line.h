// The options of tenon-conform.
#pragma once

#include <stdexcept>

#include "tests/conformance/runner/suite.h"

namespace tenon::conform {

extern const char kUsage[];

struct CommandLine {
  Options options;
  std::string filter;
  std::string junit;
  std::string json;
  bool list = false;
  bool verbose = false;
  bool help = false;
  bool version = false;
};

// Throws std::invalid_argument.
CommandLine ParseCommandLine(int argc, char** argv);

}  // namespace tenon::conform
