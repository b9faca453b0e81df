#include "tests/conformance/runner/command_line.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <getopt.h>

#include <filesystem>

namespace tenon::conform {
namespace {

uint64_t Number(const std::string& option, const std::string& text, uint64_t low, uint64_t high) {
  uint64_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value < low || value > high) {
    throw std::invalid_argument(
        Text("--", option, " takes a whole number from ", low, " to ", high, ", not '", text, "'"));
  }
  return value;
}

void Apply(const std::string& option, const std::string& value, CommandLine& line) {
  Options& options = line.options;
  if (option == "backend") {
    options.backend = absl::AsciiStrToLower(value);
    if (options.backend != "gpu" && options.backend != "sim") {
      throw std::invalid_argument("--backend is gpu or sim, not '" + value + "'");
    }
  }
  if (option == "module") options.modules.push_back(value);
  if (option == "kernels") {
    if (!std::filesystem::is_directory(value)) {
      throw std::invalid_argument("--kernels takes a folder, not '" + value + "'");
    }
    options.kernel_folder = value;
  }
  if (option == "ignore") options.ignored.push_back(value);
  if (option == "arch") options.arch = value;
  if (option == "device") options.device = Number(option, value, 0, 1023);
  if (option == "jobs") options.jobs = Number(option, value, 1, 256);
  if (option == "seed") options.seed = Number(option, value, 0, UINT64_MAX);
  if (option == "seeds") options.seeds = Number(option, value, 1, 1'000'000);
  if (option == "timeout") options.timeout_seconds = Number(option, value, 1, 86'400);
  if (option == "filter") line.filter = value;
  if (option == "junit") line.junit = value;
  if (option == "json") line.json = value;
  options.fatal_warnings |= option == "fatal-warnings";
  line.list |= option == "list";
  line.verbose |= option == "verbose";
  line.help |= option == "help";
  line.version |= option == "version";
}

}  // namespace

const char kUsage[] = R"(Usage: tenon-conform [OPTION...]

Runs Tenon's conformance cases on its own kernels, or on those of your compiler.

  --backend gpu|sim   Default: a GPU if there is one
  --module FILE       Run the cases that this PTX, or on a GPU this cubin, defines. Repeatable
  --ignore KERNEL     Allow a module this kernel, which is for no case. Repeatable
  --kernels FOLDER    Run its files, such as sm_90a/tma.ptx, in place of the suite's own. In the
                      simulator, unless --backend is gpu
  --filter PATTERNS   Choose by family.name: 'tma.*:*gemm*', or '-hazards.*' to leave out
  --list              Print each case's argument convention, and run nothing
  --seed N            Chooses the inputs and the simulator's schedule. Default 1
  --seeds N           Run each case with this many seeds in a row. Default 1
  --arch TARGET       Simulate this GPU alone. Default: each case's own, or else sm_90a
  --device N          Which GPU. Default 0
  --jobs N            Worker processes. Default: 1 on a GPU, one a core in the simulator
  --timeout SECONDS   For each case and seed. Default: 10 on a GPU, 60 in the simulator
  --fatal-warnings    Fail a module's case on a warning from the simulator
  --junit FILE        Write JUnit XML
  --json FILE         Write JSON; - is standard output
  --verbose           Print a line for every case
  --help, --version

GoogleTest's --gtest_... options work too.

Examples:
  tenon-conform --backend sim
  tenon-conform --module kernels.ptx --junit results.xml
  tenon-conform --list --filter 'cluster.*'

Exit codes: 0 nothing failed, 1 a case failed, 2 bad options or an output that cannot be written,
3 no GPU, 4 an unsupported GPU, or a module that does not load or has a kernel for no case,
5 no case ran.
)";

CommandLine ParseCommandLine(int argc, char** argv) {
  std::vector<option> options;
  for (const char* name : {"backend", "module", "ignore", "arch", "device", "jobs", "seed", "seeds",
                           "timeout", "kernels", "filter", "junit", "json"}) {
    options.push_back({name, required_argument});
  }
  for (const char* name : {"fatal-warnings", "list", "verbose", "help", "version"})
    options.push_back({name, no_argument});
  options.push_back({});

  CommandLine line;
  for (int index = 0, found;
       (found = getopt_long(argc, argv, ":h", options.data(), &index)) != -1;) {
    if (found == ':') throw std::invalid_argument(Text(argv[optind - 1], " needs a value"));
    if (found == '?') throw std::invalid_argument(Text("unknown option ", argv[optind - 1]));
    Apply(found == 'h' ? "help" : options[index].name, optarg ? optarg : "", line);
  }
  if (optind < argc) {
    throw std::invalid_argument(Text("unexpected '", argv[optind], "'; a module follows --module"));
  }
  if (Options& asked = line.options; !asked.kernel_folder.empty()) {
    if (!asked.modules.empty()) throw std::invalid_argument("--kernels goes without --module");
    if (asked.backend != "gpu") asked.backend = "sim";
  }
  return line;
}

}  // namespace tenon::conform
