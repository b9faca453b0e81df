#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "tests/support/workspace.h"

namespace tenon::testing {
namespace {

constexpr const char* kTensorOp =
    "--shape 128,8,2,1,1 --count 1,8,1,1,8 --threads 128 --elements-per-access 8 --element-bits 16";

RunResult Threadmap(const std::string& options) {
  return Workspace().Tenon(absl::StrSplit("threadmap " + options, ' '));
}

size_t Occurrences(const std::string& text, const std::string& part) {
  return std::vector<std::string>(absl::StrSplit(text, part)).size() - 1;
}

TEST(ThreadmapCommand, PrintsATable) {
  const std::string table = Threadmap(kTensorOp).out;
  EXPECT_EQ(Occurrences(table, "128 rows of 128 elements"), 1) << table;
  EXPECT_EQ(Occurrences(table, "delta                 128,2,1,1,1\n"), 1) << table;
  EXPECT_EQ(Occurrences(table, "64:      64,0      64,8"), 1) << table;
}

TEST(ThreadmapCommand, DrawsEachAccessOnce) {
  const std::string picture = Threadmap(std::string(kTensorOp) + " --svg").out;
  EXPECT_EQ(Occurrences(picture, "<title>"), 128 * 128 / 8);
  EXPECT_EQ(Occurrences(picture, "row 91, column 8: thread 81, access 1, step 3"), 1);
  EXPECT_TRUE(picture.starts_with("<svg ") && picture.ends_with("</svg>\n"));
}

TEST(ThreadmapCommand, NamesWhatIsWrong) {
  const std::string good = kTensorOp;
  const std::tuple<std::string, std::string, int> cases[] = {
      {"--json", "--shape is missing", 2},
      {"--shape 128,8,2 --count 1,8,1,1,8", "--shape needs 5 numbers", 2},
      {"--shape 128,8,2,1,1 --count 1,8,1,1,8 --threads 128 --element-bits 16",
       "--elements-per-access is missing", 2},
      {"--shape 160,8,2,1,1 --count 1,8,1,1,8 --threads 128 --elements-per-access 8 --element-bits "
       "16",
       "columns would be missed", 1},
      {"--kind interleaved --warp-count 010,2 --iterations 8,2 --elements-per-access 8 --threads "
       "64",
       "--warp-count makes 640", 1},
      {good + " --json --svg", "not both", 2},
      {good + " --delta 1,1,1,1,1", "--delta does not apply", 2},
      {good + " --kind basic --iterations 1,1,1,1,1 --delta 1,1,1,1,1", "rows would be missed", 1},
      {"--kind interleaved --warp-count 2,2 --iterations 8,2 --elements-per-access 8 --threads 64",
       "--warp-count makes 128", 1},
  };
  for (const auto& [options, cause, exit_code] : cases) {
    const RunResult result = Threadmap(options);
    EXPECT_EQ(result.exit_code, exit_code) << options;
    EXPECT_EQ(Occurrences(result.err, cause), 1) << result.err;
  }
}

}  // namespace
}  // namespace tenon::testing
