#include <sys/stat.h>

#include "tenon/link.h"
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::StartsWith;
using CommandLine = LinkTest;

const std::string kTenon = BuildDir() / "bin/tenon";

Strings FilesIn(const std::filesystem::path& folder) {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

TEST_F(CommandLine, HelpHasExamplesAndNoneOfLlvmsOptions) {
  EXPECT_THAT(Tool({kTenon, "--help"}), AllOf(HasSubstr("link"), HasSubstr("Exit codes")));
  for (const std::string name : {"emit", "link", "list", "path"}) {
    EXPECT_THAT(Tool({kTenon, name, "--help"}),
                AllOf(HasSubstr("Examples:\n  tenon " + name), HasSubstr("--arch"),
                      Not(HasSubstr("nvptx-")), Not(HasSubstr("help-hidden"))));
  }
  EXPECT_THAT(Tool({kTenon, "--version"}), ::testing::MatchesRegex("tenon [0-9.]+ .*LLVM 22.*"));
}

TEST_F(CommandLine, MisuseExitsWithTwo) {
  dir.Write("k.ll", RankIr());
  for (const auto& [arguments, message] : std::vector<std::pair<Strings, std::string>>{
           {{}, "link"},
           {{"lnik"}, "link"},
           {{"bindings", "--lang=c", "-o", "-"}, "folder"},
           {{"emit", "--arch=80", "--symbol=tenon_tid_x", "--split", "-o", "-"}, "folder"},
           {{"link", "k.ll", "-o", "k.ptx"}, "--arch"},
           {{"link", "k.ll", "--arch=90", "-o", "k.ptx", "--line-nifo"}, "--line-info"},
           {{"link", "k.ll", "--arch=90", "-o", "k.out"}, "--format"},
           {{"link", "k.ll", "--arch=90", "-o", "./k.ll"}, "overwrite the input"},
           {{"link", "k.ll", "--arch=90", "-o", "-", "--launch-bounds", "1x"}, "threads[,blocks]"},
           {{"link", "k.ll", "--arch=90", "-o", "-", "--cluster-dims", "0"}, "x[,y[,z]]"}}) {
    const RunResult result = dir.Tenon(arguments);
    EXPECT_EQ(result.exit_code, 2) << message;
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(result.out, "");
  }
  EXPECT_THAT(FilesIn(dir.Path("")), ElementsAre("k.ll"));
}

TEST_F(CommandLine, SpellingsOfATarget) {
  for (const char* spelling : {"SM_90A", "90a", "compute_90a"}) {
    EXPECT_EQ(Ptx(RankIr(), {"--arch", spelling}), Ptx(RankIr()));
  }
  EXPECT_THAT(Refusal(RankIr(), {"--arch", "sm_75"}),
              AllOf(HasSubstr("sm_75"), HasSubstr("sm_80")));
}

TEST_F(CommandLine, StandardStreams) {
  EXPECT_THAT(Tool({kTenon, "link", "-", "--arch", "sm_90a", "--format", "cubin", "-o", "-"},
                   Tool({"llvm-as-22"}, RankIr())),
              StartsWith("\177ELF"));
}

TEST_F(CommandLine, TextAsEditorsAndShellsSaveIt) {
  std::string crlf;
  std::string utf16 = "\xFF\xFE";
  for (const char c : RankIr()) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const char c : crlf) utf16 += {c, '\0'};
  for (const std::string& text : {crlf, "\xEF\xBB\xBF" + crlf, utf16}) {
    EXPECT_EQ(Ptx(text), Ptx(RankIr()));
  }
}

TEST_F(CommandLine, PathsWithSpacesAndAccents) {
  dir.Write("mes noyaux/@é 100%.ll", RankIr());
  Tool({kTenon, "link", "mes noyaux/@é 100%.ll", "--arch", "90a", "-o", "mes noyaux/é $%.CUBIN"});
  EXPECT_EQ(dir.Read("mes noyaux/é $%.CUBIN"), Ptx(RankIr(), {"--format", "cubin"}));
}

TEST_F(CommandLine, UnreadableInput) {
  EXPECT_THAT(Refusal(RankIr(), {"absent.bc"}), HasSubstr("absent.bc: No such file"));
  EXPECT_THAT(Refusal(RankIr(), {"."}), HasSubstr("Is a directory"));
}

TEST_F(CommandLine, InputAboveTheLimit) {
  dir.Write("huge.bc", "");
  std::filesystem::resize_file(dir.Path("huge.bc"), TENON_LINK_MAX_INPUT_BYTES + 1);
  EXPECT_THAT(Refusal(RankIr(), {"huge.bc"}), HasSubstr("above the limit of 256 MiB"));
  EXPECT_THAT(Refusal(RankIr(), {"/dev/zero"}), HasSubstr("above the limit of 256 MiB"));
}

TEST_F(CommandLine, FailedWriteLeavesTheOldOutput) {
  dir.Write("k.ll", RankIr());
  dir.Write("out/k.ptx", "old");
  const Strings link = {kTenon, "link", "k.ll", "--arch", "90a", "-o", "out/k.ptx"};
  const auto expect_refusal = [&](Strings wrapper, const char* cause) {
    wrapper.insert(wrapper.end(), link.begin(), link.end());
    const RunResult result = dir.Run(wrapper);
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, AllOf(HasSubstr("out/k.ptx"), HasSubstr(cause)));
    EXPECT_EQ(dir.Read("out/k.ptx"), "old");
    EXPECT_THAT(FilesIn(dir.Path("out")), ElementsAre("k.ptx"));
  };
  // Like a full disk, the limit lets the first bytes through.
  expect_refusal({"prlimit", "--fsize=200"}, "File too large");
  chmod(dir.Path("out").c_str(), 0555);
  // Permissions bind root only once it has given up this capability.
  expect_refusal(geteuid() == 0 ? Strings{"setpriv", "--bounding-set=-dac_override"} : Strings{},
                 "Permission denied");
  chmod(dir.Path("out").c_str(), 0755);
  EXPECT_THAT(dir.Tenon({"link", "k.ll", "--arch=90", "--format=ptx", "-o", "/dev/full"}).err,
              HasSubstr("No space left"));
}

TEST_F(CommandLine, OutputDoesNotDependOnTheRun) {
  const std::string input = Clang(WgmmaSource(kStoreAll));
  for (const char* format : {"ptx", "cubin", "bc"}) {
    EXPECT_EQ(Ptx(input, {"--format", format}), Ptx(input, {"--format", format})) << format;
  }
}

TEST_F(CommandLine, ProgramsNeedNoLibraryButTheSystems) {
  for (const char* file : {"bin/tenon", "lib/libtenon_link.so"}) {
    const std::string needed = Tool({"llvm-readelf-22", "--needed-libs", BuildDir() / file});
    EXPECT_EQ(Count(needed, ".so"),
              Count(needed, "libc.so") + Count(needed, "libm.so") + Count(needed, "ld-linux") +
                  Count(needed, "libtenon_link.so") + Count(needed, "libdl.so") +
                  Count(needed, "libpthread.so") + Count(needed, "librt.so"))
        << needed;
  }
}

}  // namespace
}  // namespace tenon::testing
