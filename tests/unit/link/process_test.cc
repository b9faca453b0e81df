// The linker among signals, forks and full disks.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tenon/link.h"
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::StartsWith;

const std::string kTenon = BuildDir() / "bin/tenon";

class Process : public LinkTest {
 protected:
  // Links to k.cubin with a Toolkit whose ptxas is this script.
  Strings CommandWithPtxas(const std::string& script) const {
    dir.Write("toolkit/bin/ptxas", "#!/bin/bash\n" + script);
    std::filesystem::permissions(dir.Path("toolkit/bin/ptxas"), std::filesystem::perms::owner_all);
    dir.Write("k.ll", RankIr());
    return {kTenon, "link", "k.ll", "--arch=90a", "--cuda-path=toolkit", "-o", "k.cubin"};
  }

  RunResult RunUnder(Strings wrapper, const Strings& command) const {
    wrapper.insert(wrapper.end(), command.begin(), command.end());
    return dir.Run(wrapper);
  }

  const std::string real_ptxas = "exec " + (CudaDir() / "bin/ptxas").string() + " \"$@\"";
};

TEST_F(Process, TruncatedCubinReplacesNothing) {
  for (const char* kilobytes : {"0", "1", "3"}) {
    dir.Write("k.cubin", "old");
    const RunResult result = dir.Run(
        CommandWithPtxas("trap '' XFSZ; ulimit -f " + std::string(kilobytes) + ";" + real_ptxas));
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr("ptxas stopped after"));
    EXPECT_EQ(dir.Read("k.cubin"), "old");
  }
}

TEST_F(Process, NeedsNoTemporaryFolder) {
  EXPECT_EQ(RunUnder({"env", "TMPDIR=absent"}, CommandWithPtxas(real_ptxas)).err, "");
  EXPECT_EQ(dir.Read("k.cubin"), Ptx(RankIr(), {"--format=cubin"}));
}

TEST_F(Process, SigchldMayBeIgnored) {
  const Strings ignoring = {"env", "--ignore-signal=CHLD"};
  EXPECT_EQ(RunUnder(ignoring, CommandWithPtxas(real_ptxas)).err, "");
  EXPECT_THAT(dir.Read("k.cubin"), StartsWith("\177ELF"));
  EXPECT_THAT(
      RunUnder(ignoring, CommandWithPtxas("echo wrong >&2; exit 1")).err,
      HasSubstr("ptxas refused the code. Link to .ptx to see the lines that it names\nwrong"));
  EXPECT_EQ(RunUnder(ignoring, CommandWithPtxas("exit 1")).exit_code, 1);
}

TEST_F(Process, SigtermLeavesNoPtxasAndNoFile) {
  std::filesystem::create_directory(dir.Path("temporary"));
  const RunResult result =
      RunUnder({"env", "TMPDIR=temporary"},
               CommandWithPtxas("echo -n $$ > pid; kill -TERM $PPID; exec sleep 20"));
  EXPECT_EQ(result.exit_code, 128 + SIGTERM);
  // A process that has ended has no program, even before it is reaped.
  const auto runs = [&] { return std::filesystem::exists("/proc/" + dir.Read("pid") + "/exe"); };
  for (int wait = 0; wait < 500 && runs(); ++wait) usleep(10'000);
  EXPECT_FALSE(runs());
  EXPECT_TRUE(std::filesystem::is_empty(dir.Path("temporary")));
}

bool Links(std::string_view bytes) {
  const tenon_link_input input = {"jit", bytes.data(), bytes.size()};
  const tenon_link_options options = {.arch = "sm_90a"};
  const tenon_link_result* result = tenon_link(&input, 1, &options);
  const bool linked = result->data != nullptr;
  tenon_link_free(result);
  return linked;
}

TEST_F(Process, ChildForkedWhileThreadsLinkCanLink) {
  const std::string ir = RankIr();
  const auto link = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) Links(ir);
  };
  const std::jthread first(link), second(link);
  for (int i = 0; i < 150; ++i) {
    usleep(1300);
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      _exit(Links(ir) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << "fork " << i;
  }
}

TEST_F(Process, LibraryLinksBitcodeWithSigchldIgnored) {
  const std::string bitcode = Tool({"llvm-as-22"}, RankIr());
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_TRUE(Links(bitcode));
  EXPECT_FALSE(Links(bitcode.substr(0, 400)));
  std::signal(SIGCHLD, before);
}

}  // namespace
}  // namespace tenon::testing
