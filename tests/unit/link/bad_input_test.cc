// Bad input gets exit code 1, a message that names the cause, and no output.
#include <array>

#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::AllOf;
using BadInput = LinkTest;

std::string Calls(const std::string& name) {
  return KernelIr("call void @" + name + "()", "declare void @" + name + "()");
}

// Bitcode stores its producer's name in six bits a character, at no byte boundary.
std::string WithMajorVersion23(std::string bitcode) {
  constexpr unsigned kLlvm22[] = {37, 37, 47, 38, 54, 54};
  const auto bit = [&](size_t at) { return bitcode[at / 8] >> at % 8 & 1; };
  for (size_t start = 0; start < 400; ++start) {
    size_t same = 0;
    while (same < 36 && bit(start + same) == int(kLlvm22[same / 6] >> same % 6 & 1)) ++same;
    if (same == 36) bitcode[(start + 30) / 8] ^= static_cast<char>(1 << (start + 30) % 8);
  }
  return bitcode;
}

TEST_F(BadInput, UnknownFunctionGetsTheNearestName) {
  EXPECT_THAT(Refusal(Calls("tenon_cluster_snyc")),
              AllOf(HasSubstr("tenon_cluster_snyc"), HasSubstr("tenon_cluster_sync")));
}

TEST_F(BadInput, FunctionOfAnotherTargetGetsItsTargets) {
  EXPECT_THAT(
      Refusal(Calls("tenon_wgmma_commit_group"), {"--arch", "sm_100a"}),
      AllOf(HasSubstr("tenon_wgmma_commit_group"), HasSubstr("sm_100a"), HasSubstr("sm_90a")));
}

TEST_F(BadInput, FunctionOfAnotherTargetMayBeInDeadCode) {
  const std::string input = Clang(R"(
    TENON_KERNEL void k() {
      if (tenon_target_sm() >= 90) tenon_cluster_sync(); else tenon_sync_threads();
    })");
  EXPECT_THAT(Ptx(input, {"--arch", "sm_80"}), Not(HasSubstr("cluster")));
  EXPECT_THAT(Ptx(input), HasSubstr("barrier.cluster"));
}

TEST_F(BadInput, WrongSignatureGetsBoth) {
  EXPECT_THAT(Refusal(KernelIr("call void @tenon_bar_sync(i64 1, i32 32)",
                               "declare void @tenon_bar_sync(i64, i32)")),
              AllOf(HasSubstr("void (i64, i32)"), HasSubstr("void (i32, i32)"),
                    HasSubstr("void tenon_bar_sync(uint32_t id, uint32_t threads)")));
}

TEST_F(BadInput, WrongSignatureIsFoundInEveryKindOfUse) {
  for (const auto& [body, declaration] : std::vector<std::pair<std::string, std::string>>{
           {"call void @tenon_nanosleep()", "void @tenon_nanosleep(i32)"},
           {"call i32 @tenon_nanosleep(i32 1)", "i32 @tenon_nanosleep(i32)"},
           {"call void (...) @tenon_nanosleep(double 1.0)", "void @tenon_nanosleep(...)"},
           {"store ptr @tenon_nanosleep, ptr %out", "void @tenon_nanosleep(i64)"},
           {"call void @tenon_prefetch_tensormap(ptr byval([128 x i8]) %out)",
            "void @tenon_prefetch_tensormap(ptr byval([128 x i8]))"},
           {"call float @__nv_expf(double 1.0)", "float @__nv_expf(double)"}}) {
    EXPECT_THAT(Refusal(KernelIr(body, "declare " + declaration)), HasSubstr("wrong signature"))
        << body;
  }
}

TEST_F(BadInput, TruncatedFile) {
  const std::string bitcode = Tool({"llvm-as-22"}, RankIr());
  for (const size_t size : {size_t{4}, size_t{101}, bitcode.size() / 8 * 4, bitcode.size() - 4}) {
    EXPECT_THAT(Refusal(bitcode.substr(0, size)), HasSubstr("in is truncated")) << size;
  }
  EXPECT_THAT(Refusal(RankIr().substr(0, 100)), HasSubstr("in:3:"));
  EXPECT_THAT(Refusal(""), HasSubstr("in is empty"));
}

TEST_F(BadInput, HostIr) {
  EXPECT_THAT(
      Refusal(Tool({"clang-22", "--target=x86_64-linux-gnu", "-xc", "-emit-llvm", "-c", "-o-", "-"},
                   "void f(void) {}")),
      HasSubstr("host IR for x86_64"));
  EXPECT_THAT(Refusal("target triple = \"nvptx-nvidia-cuda\""), HasSubstr("for nvptx-nvidia-cuda"));
}

TEST_F(BadInput, NewerBitcodeIsRefusedOnlyIfItDoesNotParse) {
  const std::string newer = WithMajorVersion23(Tool({"llvm-as-22"}, RankIr()));
  EXPECT_EQ(Ptx(newer), Ptx(RankIr()));
  std::string unknown = newer;
  unknown.replace(100, 400, 400, '\xFF');
  EXPECT_THAT(Refusal(unknown), HasSubstr("from LLVM 23, which this linker's LLVM 22 cannot read"));
}

TEST_F(BadInput, ConstructorThatMustRun) {
  const std::string input = Tool({"clang-22", "-xc++", "--target=nvptx64-nvidia-cuda", "-nogpulib",
                                  "-emit-llvm", "-c", "-o-", "-"},
                                 R"(volatile int base = 21;
              int doubled = 2 * base;
              extern "C" [[clang::nvptx_kernel]] void k(int* out) { *out = doubled; })");
  EXPECT_THAT(Refusal(input), AllOf(HasSubstr("no global constructor"), HasSubstr("sets doubled")));
}

TEST_F(BadInput, WhatTheBackEndWouldDrop) {
  for (const auto& [body, rest, cause] : std::vector<std::array<std::string, 3>>{
           {"store i32 %n, ptr @x", "@x = thread_local global i32 0", "x is thread-local"},
           {"", "@x = global [2 x i32] [i32 ptrtoint (ptr @x to i32), i32 7]",
            "value of x narrows"},
           {"", "@x = global [1 x i64] [i64 xor (i64 ptrtoint (ptr @x to i64), i64 1)]", "of x"},
           {"call void @f()", "@f = ifunc void (), ptr @r\ndefine ptr @r() { ret ptr @k }",
            "ifunc"},
           {"",
            "@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] "
            "[{i32, ptr, ptr} {i32 1, ptr @end, ptr null}]\ndefine void @end() { ret void }",
            "no global destructor"},
           {R"(%x = load float, ptr %out
               %y = call float @llvm.experimental.constrained.fadd.f32(
                   float %x, float %x, metadata !"round.upward", metadata !"fpexcept.ignore")
               store float %y, ptr %out)",
            "", "rounds in one direction"}}) {
    EXPECT_THAT(Refusal(KernelIr(body, rest)), HasSubstr(cause));
  }
}

TEST_F(BadInput, OutputGivenAsInput) {
  EXPECT_THAT(Refusal(Ptx(RankIr())), HasSubstr("is PTX"));
  EXPECT_THAT(Refusal(Ptx(RankIr(), {"--format", "cubin"})), HasSubstr("a cubin"));
}

TEST_F(BadInput, IrThatDoesNotVerify) {
  EXPECT_THAT(Refusal(KernelIr("store i32 %late, ptr %out\n%late = add i32 %n, 1")),
              HasSubstr("does not dominate"));
}

TEST_F(BadInput, LayoutThatWouldMoveFields) {
  EXPECT_THAT(Refusal("target datalayout = \"e-i64:32\"\n" +
                      KernelIr("%p = getelementptr {i32, i64}, ptr %out, i32 0, i32 1\n"
                               "store i64 1, ptr %p")),
              HasSubstr("{ i32, i64 } is not laid out as on the GPU"));
}

TEST_F(BadInput, UndefinedAndDuplicateSymbols) {
  EXPECT_THAT(Refusal(Calls("_Z6helperv")), HasSubstr("no input defines helper() (used in k)"));
  EXPECT_THAT(Refusal(KernelIr("store i32 %n, ptr @total", "@total = external global i32")),
              HasSubstr("no input defines total"));
  EXPECT_THAT(Refusal(RankIr(), {"in"}), HasSubstr("'k': symbol multiply defined"));
}

TEST_F(BadInput, InstructionThatTheBackEndRefuses) {
  EXPECT_THAT(Refusal(KernelIr("call void @llvm.nvvm.tcgen05.wait.ld()")),
              HasSubstr("no instruction for llvm.nvvm.tcgen05.wait.ld on this target"));
  const auto refusal = [&](const std::string& type, const std::string& operation) {
    return Refusal(KernelIr("%x = load " + type + ", ptr %out\n%y = " + operation + "\nstore " +
                            type + " %y, ptr %out"));
  };
  EXPECT_THAT(refusal("fp128", "fmul fp128 %x, %x"), HasSubstr("128-bit floats"));
  EXPECT_THAT(refusal("<2 x bfloat>", "call <2 x bfloat> @llvm.canonicalize(<2 x bfloat> %x)"),
              HasSubstr("no instruction for fcanonicalize on this target"));
}

TEST_F(BadInput, InstructionThatPtxasRefuses) {
  EXPECT_THAT(Refusal(KernelIr(R"(call void asm sideeffect "frobnicate;", ""())")),
              AllOf(HasSubstr("ptxas refused"), HasSubstr("frobnicate")));
}

TEST_F(BadInput, IllegalImmediateGetsTheLegalValues) {
  EXPECT_THAT(Refusal(Clang(R"(
    TENON_DEVICE void Grow(int warps) { tenon_setmaxnreg_inc(25 * warps); }
    TENON_KERNEL void k() { Grow(4); })")),
              HasSubstr("in k, the argument `registers` of tenon_setmaxnreg_inc is 100, but the "
                        "legal values are 24 to 256 in steps of 8"));
  EXPECT_THAT(Refusal(Clang(R"(
    TENON_KERNEL void k(float* d, uint32_t* a, int n) {
      if (n) tenon_wgmma_mma_async_m64n8k16_f32_f16_f16_rs(d, a, 0, 1, 1);
      else tenon_wgmma_mma_async_m64n8k16_f32_f16_f16_rs(d, a, 0, 1, 3);
    })")),
              AllOf(HasSubstr("is 1, but"), HasSubstr("is 3, but the legal values are 0")));
}

TEST_F(BadInput, ImmediatesThatAreNotWrong) {
  const std::string ptx = Ptx(Clang(R"(
    TENON_DEVICE void Grow(int count) { if (count <= 256) tenon_setmaxnreg_inc(count); }
    TENON_KERNEL void k(int n) { Grow(999); tenon_cp_async_wait_group(50); tenon_setmaxnreg_dec(n); })"));
  EXPECT_THAT(ptx, AllOf(Not(HasSubstr("setmaxnreg.inc")), HasSubstr("cp.async.wait_group 7"),
                         HasSubstr("setmaxnreg.dec"), Not(HasSubstr("call"))));
}

TEST_F(BadInput, TensorMapOnTheStack) {
  for (const char* source :
       {"TENON_KERNEL void k(tenon_tensor_map map) { tenon_prefetch_tensormap(&map); }",
        R"(TENON_KERNEL void k(const tenon_tensor_map* map) {
                const tenon_tensor_map copy = *map;
                tenon_prefetch_tensormap(&copy);
              })",
        R"(TENON_DEVICE __attribute__((noinline)) void Use(const tenon_tensor_map* map) {
                tenon_prefetch_tensormap(map);
              }
              TENON_KERNEL void k(tenon_tensor_map a, tenon_tensor_map* b) { Use(&a); Use(b); })"}) {
    EXPECT_THAT(Refusal(Clang(source)),
                AllOf(HasSubstr("copy on the stack"), HasSubstr("--tensor-map")))
        << source;
  }
}

TEST_F(BadInput, WorkRequestWithoutItsBeginAndEnd) {
  const auto kernel = [&](const std::string& before, const std::string& after) {
    return Clang(R"(
      TENON_DEVICE void Ask(uint32_t slot) { tenon_clc_try_cancel(slot, slot + 32); }
      TENON_KERNEL void other(uint32_t slot, void* state) {
        tenon_clc_begin(slot, 1, state);
        tenon_clc_end(slot);
      }
      TENON_KERNEL void k(uint32_t slot, void* state) {)" +
                 before + "Ask(slot);" + after + "}");
  };
  const std::string begin = "tenon_clc_begin(slot, 1, state);";
  const std::string end = "tenon_clc_end(slot);";
  EXPECT_THAT(Refusal(kernel("", end)),
              HasSubstr("k calls tenon_clc_try_cancel but never tenon_clc_begin"));
  EXPECT_THAT(Refusal(kernel(begin, "")), HasSubstr("but never tenon_clc_end"));
  EXPECT_THAT(Ptx(kernel(begin, end)), HasSubstr("atom."));
  EXPECT_THAT(Ptx(kernel("", ""), {"--arch", "sm_100"}), HasSubstr("clusterlaunchcontrol"));
}

TEST_F(BadInput, KernelSettingsThatCannotHold) {
  const std::string rank = RankIr();
  EXPECT_THAT(Refusal(rank, {"--launch-bounds", "other=32"}),
              HasSubstr("no function named other. Its kernels are k"));
  EXPECT_THAT(Refusal(rank, {"--launch-bounds", "2048"}), HasSubstr("above a block's 1024"));
  EXPECT_THAT(Refusal(rank, {"--cluster-dims", "4,8"}), HasSubstr("more than 16 blocks"));
  EXPECT_THAT(Refusal(rank, {"--tensor-map", "1"}), HasSubstr("parameter 1 of k is i32"));
  EXPECT_THAT(Refusal(rank, {"--tensor-map", "2"}), HasSubstr("k has 2 parameters"));
  EXPECT_THAT(Refusal(KernelIr(""), {"--cluster-dims", "2", "--arch", "sm_80"}),
              HasSubstr("sm_80 has no clusters"));
  EXPECT_THAT(Refusal(rank, {"--ptx-version", "7.8"}), HasSubstr("needs 8.0"));
  EXPECT_THAT(Refusal(rank, {"--ptx-version", "8.9"}), HasSubstr("8.9 is unknown"));
  EXPECT_THAT(Refusal("define void @f() { ret void }"), HasSubstr("no kernel"));
  EXPECT_THAT(Refusal("define ptx_kernel void @main.k() { ret void }"),
              HasSubstr("\"main.k\" is not valid in PTX"));
}

TEST_F(BadInput, MissingToolkit) {
  EXPECT_THAT(Refusal(RankIr(), {"--cuda-path", "nowhere"}), HasSubstr("no nowhere/bin/ptxas"));
  EXPECT_THAT(Ptx(RankIr(), {"--cuda-path", "nowhere"}), HasSubstr("%cluster_ctarank"));
}

}  // namespace
}  // namespace tenon::testing
