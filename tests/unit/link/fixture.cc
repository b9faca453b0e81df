#include "tests/unit/link/fixture.h"

#include <algorithm>

namespace tenon::testing {
namespace {

Strings Join(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Strings WithTarget(const Strings& options) {
  return std::ranges::count(options, "--arch") ? options : Join(options, {"--arch", "sm_90a"});
}

}  // namespace

std::string KernelIr(const std::string& body, const std::string& rest) {
  return "target triple = \"nvptx64-nvidia-cuda\"\n"
         "define ptx_kernel void @k(ptr %out, i32 %n) {\n" +
         body + "\n  ret void\n}\n" + rest + "\n";
}

std::string RankIr() {
  return KernelIr("%rank = call i32 @tenon_block_rank_in_cluster()\nstore i32 %rank, ptr %out",
                  "declare i32 @tenon_block_rank_in_cluster()");
}

std::string WgmmaSource(const std::string& epilogue) {
  return R"(
    TENON_DEVICE void Multiply(float* d, uint64_t a, uint64_t b) {
      tenon_wgmma_fence_f32(d, 32);
      tenon_wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss(d, a, b, 1, 0);
      tenon_wgmma_commit_group();
      tenon_wgmma_wait_group_f32(d, 32, 0);
    }
    TENON_KERNEL void k(float* out, uint64_t a, uint64_t b, int n) {
      float d[32];
      for (int i = 0; i < 32; ++i) d[i] = 0;
      for (int i = 0; i < n; ++i) Multiply(d, a + i, b + i);
    )" + epilogue +
         "}";
}

int Count(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

RunResult LinkTest::Link(const std::string& input, const Strings& options) const {
  dir.Write("in", input);
  return dir.Tenon(Join({"link", "in", "-o", "-"}, WithTarget(options)));
}

std::string LinkTest::Ptx(const std::string& input, const Strings& options) const {
  const RunResult result = Link(input, options);
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.err, "");
  return result.out;
}

std::string LinkTest::AssembledPtx(const std::string& input, Strings options) const {
  options = WithTarget(options);
  const std::string ptx = Ptx(input, options);
  ExpectAssemblesCleanly(ptx, *std::next(std::ranges::find(options, "--arch")));
  return ptx;
}

void LinkTest::ExpectAssemblesCleanly(const std::string& ptx, const std::string& target) const {
  dir.Write("check.ptx", ptx);
  const RunResult ptxas = dir.Run({CudaDir() / "bin/ptxas", "-v", "check.ptx", "-arch", target});
  EXPECT_EQ(ptxas.exit_code, 0) << ptxas.err;
  EXPECT_THAT(ptxas.err, Not(HasSubstr("C75")));
  EXPECT_EQ(Count(ptxas.err, " 0 bytes stack frame"), Count(ptxas.err, "stack frame")) << ptxas.err;
}

std::string LinkTest::Refusal(const std::string& input, const Strings& options) const {
  dir.Write("in", input);
  const RunResult result = dir.Tenon(Join({"link", "in", "-o", "out.cubin"}, WithTarget(options)));
  EXPECT_EQ(result.exit_code, 1) << result.err;
  EXPECT_FALSE(std::filesystem::exists(dir.Path("out.cubin")));
  return result.err;
}

std::string LinkTest::Clang(const std::string& source, const Strings& options) const {
  return Tool(
      Join({"clang-22", "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-nocudainc",
            "-nocudalib", "-std=c++20", "-O2", "-Xclang", "-disable-llvm-passes",
            "-DTENON_KEEP_RESTRICT", "-I", BuildDir() / "include", "-emit-llvm", "-c", "-o-", "-"},
           options),
      "#include <tenon/kernel.h>\n#include <tenon/tenon.h>\n#include <tenon/wgmma.h>\n" + source);
}

std::string LinkTest::Tool(Strings command, const std::string& input) const {
  const RunResult result = dir.Run(std::move(command), input);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return result.out;
}

}  // namespace tenon::testing
