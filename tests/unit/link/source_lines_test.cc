// The .file and .loc directives.
#include <map>
#include <sstream>

#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using SourceLines = LinkTest;

std::string NameAt(const std::string& ptx, const std::string& label) {
  std::istringstream bytes(ptx.substr(ptx.find(".b8 ", ptx.find(label + ":")) + 4));
  std::string name;
  for (int byte = 0; bytes >> byte && byte != 0; bytes.ignore()) name += static_cast<char>(byte);
  return name;
}

// For the first instruction with this text: "function file:line" of each call, outermost first.
Strings Chain(const std::string& ptx, const std::string& instruction) {
  Strings chain;
  std::istringstream lines(ptx.substr(0, ptx.find(instruction)));
  std::string caller;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string directive, file, number, column, keyword, label;
    if (!(words >> directive >> file >> number >> column) || directive != ".loc") continue;
    std::string frame;
    if (words >> keyword >> label) {
      EXPECT_THAT(line, EndsWith("inlined_at " + caller));
      frame = NameAt(ptx, label.substr(0, label.size() - 1)) + " ";
    } else {
      chain.clear();
    }
    caller = line.substr(6, line.find(',') - 6);
    const size_t path = ptx.find('"', ptx.find(".file\t" + file)) + 1;
    frame += ptx.substr(path, ptx.find('"', path) - path);
    chain.push_back(frame.ends_with("<tenon>") ? frame : frame.append(":").append(number));
  }
  return chain;
}

std::string WithoutLines(const std::string& ptx) {
  std::istringstream lines(ptx.substr(0, ptx.find("\t.file")));
  std::string rest;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("\t.loc\t")) rest += line + "\n";
  }
  return rest;
}

TEST_F(SourceLines, ChainGoesFromTheKernelToThePrimitive) {
  for (const char* level : {"-gline-tables-only", "-g"}) {
    const std::string ptx = AssembledPtx(Clang(R"(#line 10 "/src/k.cc"
      TENON_DEVICE void Wait(uint32_t at) { tenon_mbarrier_wait_parity(at, 0); }
      TENON_KERNEL void k(int* out, uint32_t at) {
        tenon_sync_threads();
        Wait(at);
        *out = 1;
      })",
                                               {level}));
    EXPECT_THAT(Chain(ptx, "bar.sync"), ElementsAre("/src/k.cc:12", "tenon_sync_threads <tenon>"));
    EXPECT_THAT(
        Chain(ptx, "mbarrier.try_wait"),
        ElementsAre("/src/k.cc:13", "Wait /src/k.cc:10", "tenon_mbarrier_wait_parity <tenon>",
                    "tenon_mbarrier_try_wait_parity_loop <tenon>"));
    EXPECT_THAT(Chain(ptx, "st.global"), ElementsAre("/src/k.cc:14"));
  }
}

TEST_F(SourceLines, ChangeNoInstruction) {
  const std::string plain = Clang(WgmmaSource(kStoreAll));
  const std::string debug = Clang(WgmmaSource(kStoreAll), {"-g", "--cuda-noopt-device-debug"});
  EXPECT_THAT(Ptx(plain), Not(HasSubstr(".loc\t")));
  EXPECT_THAT(Ptx(debug), AllOf(HasSubstr(".loc\t"), HasSubstr(".target sm_90a\n")));
  EXPECT_EQ(WithoutLines(Ptx(debug)), Ptx(plain));
  EXPECT_EQ(Count(Ptx(debug, {"--format", "cubin"}), ".debug_line"), 0);
  EXPECT_GT(Count(Ptx(debug, {"--format", "cubin", "--line-info"}), ".debug_line"), 0);
}

TEST_F(SourceLines, InputWithoutLinesBorrowsNone) {
  dir.Write("other.ll", RankIr());
  const std::string ptx = AssembledPtx(
      Clang("TENON_KERNEL void first() { tenon_sync_threads(); }", {"-g"}), {"other.ll"});
  EXPECT_THAT(Chain(ptx, "%cluster_ctarank"), ElementsAre(EndsWith(":0")));
}

TEST_F(SourceLines, SurviveLinkingInTwoSteps) {
  const std::string input = Clang("TENON_KERNEL void k() { tenon_sync_threads(); }", {"-g"});
  EXPECT_EQ(Chain(Ptx(Ptx(input, {"--format", "bc"})), "bar.sync"), Chain(Ptx(input), "bar.sync"));
}

TEST_F(SourceLines, AnyPathAssembles) {
  EXPECT_THAT(AssembledPtx(Clang(R"(#line 1 "/é \"x\"\n\\k.cc"
                                    TENON_KERNEL void k(int* out) { *out = 1; })",
                                 {"-g"})),
              HasSubstr(R"("/\303\251 \042x\042\012\134k.cc")"));
}

TEST_F(SourceLines, ClangWithoutATargetCannotUseItsNumber) {
  const auto compile = [&](const std::string& source) {
    return dir.Run({"clang-22", "-xcuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "-I",
                    BuildDir() / "include", "-fsyntax-only", "-"},
                   "#include <tenon/kernel.h>\n#include <tenon/tenon.h>\n" + source);
  };
  for (const char* use : {"#if __CUDA_ARCH__ >= 900\n#endif", "int arch = __CUDA_ARCH__;"}) {
    EXPECT_NE(compile(use).exit_code, 0);
    EXPECT_THAT(compile(use).err, HasSubstr("--cuda-gpu-arch=sm_90a"));
  }
  EXPECT_EQ(compile("#ifndef __CUDA_ARCH__\n#error\n#endif").exit_code, 0);
}

}  // namespace
}  // namespace tenon::testing
