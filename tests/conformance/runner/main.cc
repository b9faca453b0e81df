// tenon-conform: GoogleTest chooses and reports the cases, and worker processes run them.
#include <gtest/gtest.h>

#include <fstream>
#include <iostream>
#include <set>

#include "tests/conformance/runner/command_line.h"
#include "tests/conformance/runner/pool.h"
#include "tests/conformance/runner/report.h"

namespace tenon::conform {
namespace {

enum ExitCode { kSuccess, kCaseFailed, kBadUsage, kNoDevice, kBadModule, kNothingRan };

// What the tests and the listener share.
struct SuiteRun {
  const CommandLine& line;
  std::ostream& log;
  std::unique_ptr<Pool> pool;  // null for a listing
  std::set<std::string> defined;
  std::map<std::string, size_t> indices;
  Report report;

  bool IsMissing(const Case& test) const {
    return !line.options.modules.empty() && !defined.contains(test.name);
  }
};

class CaseTest : public testing::Test {
 public:
  CaseTest(SuiteRun& run, size_t index) : run_(run), index_(index) {}

  void TestBody() override {
    const Case& test = AllCases()[index_];
    if (run_.line.list) {
      run_.log << Describe(test);
      return;
    }
    if (run_.IsMissing(test)) {
      run_.report.missing.push_back(&test);
      GTEST_SKIP() << "no module defines " << test.kernel;
    }
    const Result result = Await();
    run_.report.entries.push_back({&test, result});
    Print(test, result);
    RecordProperty("seed", Text(result.seed));
    if (result.outcome == Outcome::kSkipped) GTEST_SKIP() << result.message;
    if (result.outcome == Outcome::kFailed) GTEST_FAIL_AT(test.name.c_str(), -1) << result.message;
  }

 private:
  Result Await() {
    try {
      return run_.pool->Await(index_);
    } catch (const std::exception& error) {
      return {Outcome::kFailed, Text("no worker could be started: ", error.what())};
    }
  }

  void Print(const Case& test, const Result& result) const {
    const std::string name = test.family + "." + test.name;
    if (result.outcome == Outcome::kFailed) {
      run_.log << "FAILED  " << name << "\n  " << result.message << "\n  Replay with --backend "
               << run_.report.options.backend << " --filter " << name << " --seed " << result.seed
               << '\n'
               << std::flush;
    } else if (run_.line.verbose) {
      run_.log << (result.outcome == Outcome::kPassed ? "passed  " : "skipped ") << name << " ("
               << static_cast<int>(1000 * result.seconds) << " ms) " << result.message << '\n'
               << std::flush;
    }
  }

  SuiteRun& run_;
  size_t index_;
};

// Tells the pool which cases GoogleTest is about to ask for.
class Scheduler : public testing::EmptyTestEventListener {
 public:
  explicit Scheduler(SuiteRun& run) : run_(run) {}

  void OnTestIterationStart(const testing::UnitTest& tests, int /*iteration*/) override {
    for (int i = 0; i < tests.total_test_suite_count(); ++i) {
      const testing::TestSuite& family = *tests.GetTestSuite(i);
      for (int j = 0; j < family.total_test_count(); ++j) {
        const testing::TestInfo& test = *family.GetTestInfo(j);
        const size_t index = run_.indices.at(test.name());
        if (test.should_run() && !run_.IsMissing(AllCases()[index])) run_.pool->Queue(index);
      }
    }
  }

 private:
  SuiteRun& run_;
};

void RegisterTests(SuiteRun& run) {
  for (size_t index = 0; index < AllCases().size(); ++index) {
    const Case& test = AllCases()[index];
    // A twin tests the suite, not a frontend.
    if (!run.line.options.modules.empty() && !test.must_fail.empty()) continue;
    run.indices[test.name] = index;
    testing::RegisterTest(test.family.c_str(), test.name.c_str(), nullptr, nullptr, __FILE__,
                          __LINE__, [&run, index] { return new CaseTest(run, index); });
  }
}

// Said before the run rather than after it, and without touching what the file holds.
void RequireWritable(const std::string& path) {
  if (!path.empty() && !std::ofstream(path, std::ios::app)) {
    throw std::invalid_argument(Text("cannot write ", path, ": ", std::strerror(errno)));
  }
}

void WriteJson(const std::string& path, const Report& report) {
  if (path == "-") {
    std::cout << Json(report);
  } else if (!path.empty() && !(std::ofstream(path) << Json(report) << std::flush)) {
    throw std::invalid_argument(Text("cannot write ", path, ": ", std::strerror(errno)));
  }
}

int Complain(ExitCode code, const std::string& message) {
  std::cerr << "tenon-conform: " << message << "\n";
  return code;
}

int RunSuite(const CommandLine& line) {
  SuiteRun run = {line, line.json == "-" ? std::cerr : std::cout};
  if (!line.filter.empty()) GTEST_FLAG_SET(filter, line.filter);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  RegisterTests(run);
  if (line.list) return RUN_ALL_TESTS();

  run.pool = std::make_unique<Pool>(line.options);
  run.defined = {run.pool->defined_cases().begin(), run.pool->defined_cases().end()};
  if (!line.options.modules.empty() && run.defined.empty()) {
    return Complain(kNothingRan, "the module defines no cases; --list gives their kernels' names");
  }
  RequireWritable(line.junit);
  if (line.json != "-") RequireWritable(line.json);
  run.report = {run.pool->options(), run.pool->device_name(), run.pool->target()};
  listeners.Append(new Scheduler(run));
  const bool failed = RUN_ALL_TESTS() != 0;
  run.log << Summary(run.report);
  WriteJson(line.json, run.report);
  if (failed) return kCaseFailed;
  if (run.report.Count(Outcome::kPassed) != 0) return kSuccess;
  return Complain(kNothingRan, "no case ran: each was filtered out, missing or skipped");
}

int Main(int argc, char** argv) {
  // GoogleTest's options are its to parse, but it would answer --help itself.
  std::vector<char*> own;
  std::vector<char*> theirs = {argv[0]};
  for (char* argument : std::span(argv, argc)) {
    (std::string_view(argument).starts_with("--gtest_") ? theirs : own).push_back(argument);
  }
  try {
    const CommandLine line = ParseCommandLine(own.size(), own.data());
    if (line.help || line.version) {
      std::cout << (line.help ? kUsage : "tenon-conform " TENON_VERSION "\n");
      return kSuccess;
    }
    if (!line.junit.empty()) GTEST_FLAG_SET(output, "xml:" + line.junit);
    int count = theirs.size();
    theirs.push_back(nullptr);
    testing::InitGoogleTest(&count, theirs.data());
    return RunSuite(line);
  } catch (const std::invalid_argument& error) {
    return Complain(kBadUsage, Text(error.what(), "\nTry tenon-conform --help."));
  } catch (const host::Error& error) {
    if (error.status() == TENON_ERROR_INVALID_ARGUMENT) return Complain(kBadUsage, error.what());
    if (error.status() != TENON_ERROR_NO_DEVICE) return Complain(kBadModule, error.what());
    return Complain(kNoDevice, Text("there is no GPU to run on (", error.what(),
                                    "). --backend sim needs none."));
  }
}

}  // namespace
}  // namespace tenon::conform

int main(int argc, char** argv) { return tenon::conform::Main(argc, argv); }
