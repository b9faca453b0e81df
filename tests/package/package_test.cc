// Tenon as a new user gets it: each test starts in an empty folder.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/support/workspace.h"

namespace tenon::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Strings = std::vector<std::string>;

class Package : public ::testing::Test {
 protected:
  Package() {
    fs::copy(SourceDir() / "tests/package/consumer", dir.Path("my project"));
    fs::copy(SourceDir() / "bindings/c/example/gemm.c", dir.Path("my project"));
  }

  std::string Tool(Strings command, const std::string& input = "") const {
    const std::string program = command.front();
    command.insert(command.begin(), launcher.begin(), launcher.end());
    const RunResult result = dir.Run(command, input);
    EXPECT_EQ(result.exit_code, 0) << program << "\n" << result.out << result.err;
    return result.out;
  }

  // Later tools find nothing of the build tree and the checkout but the compilers that ./dev
  // installed. False on a system that allows no private mounts.
  bool HideCheckout() {
    if (dir.Run({"unshare", "--map-root-user", "--mount", "true"}).exit_code != 0) return false;
    const std::string hide = R"(tools=$1/build/tools; mkdir -p tools
      [ ! -d "$tools" ] || mount --rbind "$tools" tools
      mount -t tmpfs none "$0"; mount -t tmpfs none "$1"
      mkdir -p "$tools"; mount --rbind tools "$tools"; shift; exec "$@")";
    launcher = {"unshare", "--map-root-user", "--mount",  "sh", "-ec",
                hide,      BuildDir(),        SourceDir()};
    EXPECT_EQ(Tool({"ls", "-A", SourceDir()}), "build\n");
    Tool({"test", "!", "-e", BuildDir() / "bin"});
    return true;
  }

  void BuildConsumer(Strings options) const {
    options.insert(options.begin(), {"cmake", "-G", "Ninja", "-S", "my project", "-B", "out"});
    Tool(options);
    Tool({"cmake", "--build", "out", "-j2"});
    for (const std::string kernel : {"from_ir", "from_nvcc", "from_clang"}) {
      EXPECT_THAT(Tool({"readelf", "-S", "out/" + kernel + ".cubin"}), HasSubstr(".text.rank"));
    }
    EXPECT_THAT(dir.Read("out/simulated_nvcc.ptx"), HasSubstr("rank.cu\""));
    EXPECT_THAT(dir.Read("out/simulated_clang.ptx"), HasSubstr("rank.cc\""));
    ExpectJitLinks("out/jit");
  }

  void ExpectJitLinks(const std::string& program) const {
    EXPECT_THAT(Tool({dir.Path(program)}, dir.Read("my project/rank.ll")),
                HasSubstr("%cluster_ctarank"));
  }

  Workspace dir;
  Strings launcher;
};

TEST_F(Package, ArchiveWorksWhereverItIsUnpacked) {
  Tool({"cpack", "--config", BuildDir() / "CPackConfig.cmake", "-B", dir.Path("packed"), "-D",
        "CPACK_PACKAGE_FILE_NAME=tenon"});
  const fs::path prefix = dir.Path("déjà là");
  fs::create_directory(prefix);
  Tool({"tar", "xf", "packed/tenon.tar.gz", "-C", prefix, "--strip-components=1"});
  fs::remove_all(dir.Path("packed"));
  const bool is_hidden = HideCheckout();

  // No text file and no search path leads back to this checkout or its build tree. The end of
  // another path, such as share/tenon/, must not match a checkout at /tenon.
  const std::string ours = R"((-I|-L|(?<![\w}>]))\Q)" + (SourceDir() / "").string() + R"(\E|\Q)" +
                           (BuildDir() / "").string() + R"(\E)";
  const RunResult found = dir.Run({"grep", "-rlPI", ours, prefix});
  EXPECT_EQ(found.exit_code, 1) << found.out << found.err;
  EXPECT_THAT(Tool({"sh", "-c", R"(readelf -d "$0"/bin/* "$0"/lib/*.so)", prefix}),
              ::testing::Not(::testing::ContainsRegex("path: \\[[^$]|:/|libLLVM")));
  for (const char* file : {"lib/libtenon_sim.so", "include/tenon/tenon.cuh", "include/tenon/host.h",
                           "share/tenon/sm_121a/tenon-core.bc", "share/tenon/sm_90a/manifest.json",
                           "share/tenon/sm_90a/tenon-core.ltoir", "share/tenon/bindings/mojo",
                           "share/doc/tenon/LICENSE"}) {
    EXPECT_TRUE(fs::exists(prefix / file)) << file;
  }
  EXPECT_EQ(Tool({prefix / "bin/tenon", "path", "--arch", "sm_90a"}),
            fs::canonical(prefix / "share/tenon/sm_90a/tenon.bc").string() + "\n");

  EXPECT_THAT(Tool({prefix / "bin/tenon-conform", "--backend=sim", "--arch=compute_90a",
                    "--filter=*.ring_exchange", "--json=-"}),
              HasSubstr("tenon_st_peer_u32"));
  EXPECT_THAT(Tool({prefix / "bin/tenon-bench", "--version"}),
              ::testing::MatchesRegex("tenon-bench [0-9.]+\n"));
  EXPECT_THAT(dir.Run({prefix / "bin/tenon-bench", "--help"}).out,
              HasSubstr("from tests/bench/bench.cc"));

  BuildConsumer({"-DCMAKE_PREFIX_PATH=" + prefix.string()});
  const std::string product = "4200 4000\n4400 3c00\n";  // 3, 2, 4 and 1 in fp16
  EXPECT_EQ(Tool({dir.Path("out/gemm")}), product);

  // A shell would split pkg-config's output at the space.
  fs::rename(prefix, dir.Path("moved"));
  Tool({"sh", "-c", R"(export PKG_CONFIG_PATH="$PWD/moved/lib/pkgconfig"
    cc -std=c99 -pedantic-errors "my project/jit.c" $(pkg-config --cflags --libs tenon-sim tenon-link) \
      -Wl,-rpath,"$PWD/moved/lib" -o jit
    cc -std=c99 -pedantic-errors "my project/gemm.c" $(pkg-config --cflags --libs tenon-gemm) \
      -Wl,-rpath,"$PWD/moved/lib" -o gemm)"});
  ExpectJitLinks("jit");
  EXPECT_EQ(Tool({dir.Path("gemm")}), product);
  if (!is_hidden) GTEST_SKIP() << "checked with the build tree in reach, since unshare is refused";
}

TEST_F(Package, BitcodeHoldsNothingOfItsBuild) {
  Tool({BuildDir() / "bin/tenon", "emit", "--arch=sm_90a", "--library=core", "-o", "again.bc"});
  EXPECT_TRUE(dir.Read("again.bc") == ReadFile(BuildDir() / "share/tenon/sm_90a/tenon-core.bc"));
  EXPECT_EQ(Tool({"llvm-dis-22", "again.bc", "-o", "-"}).find(SourceDir()), std::string::npos);
}

// It builds the last commit from nothing, with the system's default compiler.
TEST_F(Package, FetchContentBuildsTheSameBitcode) {
  if (!std::getenv("TENON_EXHAUSTIVE")) GTEST_SKIP() << "set TENON_EXHAUSTIVE=1";
  const std::string commit = Tool({"git", "-C", SourceDir(), "rev-parse", "HEAD"}).substr(0, 40);
  BuildConsumer({"-DTENON_GIT=file://" + SourceDir().string(), "-DTENON_GIT_TAG=" + commit});
  Tool({"out/_deps/tenon-build/bin/tenon", "emit", "--arch=sm_90a", "-o", "second.bc"});
  EXPECT_TRUE(dir.Read("second.bc") == ReadFile(BuildDir() / "share/tenon/sm_90a/tenon.bc"));
}

}  // namespace
}  // namespace tenon::testing
