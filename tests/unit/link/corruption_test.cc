// Seeded truncations and byte flips of valid input: 2,000 with TENON_EXHAUSTIVE=1, else 160.
#include <cstdlib>
#include <random>

#include "tenon/link.h"
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using Corruption = LinkTest;

TEST_F(Corruption, EndsInSuccessOrAClearError) {
  const std::string bitcode = Clang(WgmmaSource(kStoreAll), {"-g"});
  const Strings samples = {bitcode, Tool({"llvm-as-22"}, RankIr()), Clang(WgmmaSource(kStoreAll)),
                           Tool({"llvm-dis-22"}, bitcode)};
  const int trials = std::getenv("TENON_EXHAUSTIVE") ? 2000 : 160;
  int linked = 0;
  for (int seed = 0; seed < trials; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    std::string input = samples[seed % samples.size()];
    const size_t at = random() % input.size();
    switch (random() % 4) {
      case 0:
        input.resize(at);
        break;
      case 1:
        input[at] = static_cast<char>(input[at] ^ (1 + random() % 255));
        break;
      default:
        input[at] = static_cast<char>(input[at] ^ 1 << random() % 8);
    }
    dir.Write("in", input);
    dir.Write("out.ptx", "old");
    const RunResult result = dir.Run(
        {"timeout", "60", BuildDir() / "bin/tenon", "link", "in", "--arch=90a", "-o", "out.ptx"});
    // The library's caller survives whatever the program does.
    const tenon_link_input bytes = {"in", input.data(), input.size()};
    const tenon_link_options options = {.arch = "sm_90a"};
    const tenon_link_result* called = tenon_link(&bytes, 1, &options);
    EXPECT_NE(called->data == nullptr, called->error == nullptr);
    tenon_link_free(called);
    if (result.exit_code == 0) {
      ++linked;
      EXPECT_THAT(dir.Read("out.ptx"), HasSubstr(".target sm_90a"));
    } else {
      EXPECT_EQ(result.exit_code, 1) << result.err;
      EXPECT_THAT(result.err, HasSubstr("tenon: error: "));
      EXPECT_EQ(dir.Read("out.ptx"), "old");
    }
  }
  EXPECT_GT(linked, 0);
  EXPECT_LT(linked, trials / 2);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(dir.Path("")), {}), 2);
}

TEST_F(Corruption, StackOverflowInTheReaderIsAnError) {
  std::string type;
  for (int i = 0; i < 500'000; ++i) type += "[1 x ";
  EXPECT_THAT(Refusal("@x = external global " + type), HasSubstr("in is damaged"));
}

}  // namespace
}  // namespace tenon::testing
