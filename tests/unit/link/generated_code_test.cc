// Faults of linking and code generation that other toolchains have shipped.
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::AllOf;
using GeneratedCode = LinkTest;

TEST_F(GeneratedCode, NoCallAndNoStackWhateverTheCallersAttributes) {
  for (const Strings& options : std::vector<Strings>{
           {}, {"-O0"}, {"-Oz"}, {"-fgpu-flush-denormals-to-zero"}, {"-fcuda-short-ptr"}}) {
    const std::string ptx = AssembledPtx(Clang(WgmmaSource(kStoreAll), options));
    EXPECT_THAT(
        ptx, AllOf(HasSubstr("wgmma.mma_async"), Not(HasSubstr("call")), Not(HasSubstr(".local"))));
  }
}

TEST_F(GeneratedCode, CallerKeepsItsFloatingPointRules) {
  const std::string source = R"(
    TENON_KERNEL void k(float* x, uint32_t at) { x[0] = x[0] * x[1] + tenon_ld_shared_f32(at); })";
  EXPECT_THAT(Ptx(Clang(source)), HasSubstr("fma.rn.f32"));
  EXPECT_THAT(Ptx(Clang(source, {"-fgpu-flush-denormals-to-zero"})), HasSubstr("fma.rn.ftz.f32"));
  // Without `.rn`, ptxas would fuse them.
  EXPECT_THAT(Ptx(Clang(source, {"-ffp-contract=off"})),
              AllOf(HasSubstr("mul.rn.f32"), HasSubstr("add.rn.f32")));
}

TEST_F(GeneratedCode, CallerKeepsItsSharedPointerWidth) {
  const std::string kernel =
      KernelIr("store ptr addrspace(3) @x, ptr %out\ncall void @tenon_sync_threads()",
               "@x = addrspace(3) global i32 undef\ndeclare void @tenon_sync_threads()");
  EXPECT_THAT(AssembledPtx(kernel), HasSubstr("st.global.b64"));
  EXPECT_THAT(AssembledPtx("target datalayout = \"e-p3:32:32-i64:64\"\n" + kernel),
              HasSubstr("st.global.b32"));
}

TEST_F(GeneratedCode, BarrierBetweenTwoBranchesStaysOneCopy) {
  const auto kernel = [](const std::string& barrier) {
    return KernelIr(R"(
        %first = icmp eq i32 %n, 0
        br i1 %first, label %before, label %middle
      before:
        store volatile i32 1, ptr %out
        br label %middle
      middle:
        call void @wrapper()
        br i1 %first, label %after, label %end
      after:
        store volatile i32 2, ptr %out
        br label %end
      end:)",
                    "declare void @tenon_sync_threads()\n"
                    "define void @wrapper() noinline {\n" +
                        barrier + "\nret void }");
  };
  for (const std::string barrier :
       {"call void @tenon_sync_threads()", R"(call void asm sideeffect "bar.sync 0;", ""())"}) {
    // Left to itself, LLVM does copy it.
    ASSERT_EQ(Count(Tool({"opt-22", "-O3", "-S"}, kernel(barrier)), "call void @wrapper"), 2);
    EXPECT_EQ(Count(Ptx(kernel(barrier)), "call.uni"), 1) << barrier;
  }
}

TEST_F(GeneratedCode, ReadsStayOnTheirOwnSideOfAWait) {
  for (const std::string wait :
       {"tenon_sync_threads()", "tenon_cluster_wait()", "tenon_mbarrier_wait_parity(at, 0)",
        "tenon_cp_async_wait_group(0)", "tenon_cp_async_wait_all()",
        "tenon_cp_async_bulk_wait_group(0)", "tenon_pipeline_wait(at, 0)"}) {
    const std::string ptx = Ptx(Clang(R"(
      __attribute__((shared)) int data;
      TENON_KERNEL void k(int* out, uint32_t at) {
        const int before = data;
        asm volatile("// start");
        )" + wait + R"(;
        *out = data - before;
      })"));
    const size_t start = ptx.find("// start");
    EXPECT_EQ(Count(ptx.substr(0, start), "ld.shared"), 1) << wait;
    EXPECT_GT(ptx.rfind("ld.shared"), ptx.rfind("// end inline asm")) << wait;
  }
}

// Rust's `&mut [u32]`, in a helper or in the kernel itself. A neighbour reads the first store.
TEST_F(GeneratedCode, StoreThroughAReferenceStaysBeforeABarrier) {
  const std::string rest = R"( {
      store i32 111, ptr %words
      call void @tenon_sync_threads()
      call void @tenon_sync_threads()
      store i32 222, ptr %words
      ret void
    }
    declare void @tenon_sync_threads() nounwind)";
  for (const std::string& input :
       {KernelIr("call void @f(ptr noalias nonnull %out)",
                 "define void @f(ptr noalias nonnull %words)" + rest),
        "define ptx_kernel void @k(ptr noalias nonnull %words)" + rest}) {
    ASSERT_THAT(Tool({"opt-22", "-O3", "-S"}, input), Not(HasSubstr("i32 111")));
    EXPECT_THAT(Ptx(input), HasSubstr("111"));
  }
}

TEST_F(GeneratedCode, KernelsRestrictStillReadsThroughTheReadOnlyCache) {
  EXPECT_THAT(Ptx(Clang(R"(
    TENON_KERNEL void k(const int* __restrict in, int* out) { tenon_sync_threads(); *out = *in; })")),
              HasSubstr("ld.global.nc"));
}

TEST_F(GeneratedCode, ReadOnlyCacheIsNotUsedWhereAnotherGridMayWrite) {
  for (const std::string wait :
       {"tenon_griddepcontrol_wait()", R"(asm volatile("griddepcontrol.wait;"))",
        "while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}", "while (!*(volatile int*)flag) {}",
        "while (!tenon_ld_acquire_gpu_global_u32(flag)) {}"}) {
    EXPECT_THAT(Ptx(Clang("#include <tenon/memory.h>\n"
                          "TENON_KERNEL void k(const int* __restrict in, int* out, int* flag) {" +
                          wait + "; *out = *in; }")),
                Not(HasSubstr(".nc")))
        << wait;
  }
}

TEST_F(GeneratedCode, KernelsRestrictPointersStayDistinctBetweenBarriers) {
  EXPECT_EQ(Count(Ptx(Clang(R"(
    TENON_KERNEL void k(int* __restrict a, int* __restrict b) {
      tenon_griddepcontrol_wait();
      b[0] = *a;
      b[9] = *a;
    })")),
                  "ld.global"),
            1);
}

TEST_F(GeneratedCode, ReadStaysAfterLlvmsOwnGridWait) {
  EXPECT_EQ(Count(Ptx(KernelIr(R"(
      %before = load i32, ptr %out
      call void @llvm.nvvm.griddepcontrol.wait()
      %after = load i32, ptr %out
      %change = sub i32 %after, %before
      store i32 %change, ptr %out)")),
                  "ld.global"),
            2);
}

TEST_F(GeneratedCode, BarrierOutranksTheScopesOfAnEarlierInliner) {
  const std::string inlined =
      Tool({"opt-22", "-passes=always-inline"}, KernelIr("call void @f(ptr %out)", R"(
    define void @f(ptr noalias %word) alwaysinline {
      store i32 111, ptr %word
      call void @tenon_sync_threads()
      store i32 222, ptr %word
      ret void
    }
    declare void @tenon_sync_threads() nounwind)"));
  EXPECT_THAT(Ptx(inlined), HasSubstr("111"));
}

TEST_F(GeneratedCode, AccumulatorIsReadOnlyAfterTheWait) {
  const std::string ptx = AssembledPtx(Clang(R"(
    TENON_KERNEL void k(float* out, uint64_t a, uint64_t b) {
      float d[4] = {};
      tenon_wgmma_fence_f32(d, 4);
      tenon_wgmma_mma_async_m64n8k16_f32_bf16_bf16_ss(d, a, b, 1, 0);
      tenon_wgmma_commit_group();
      tenon_wgmma_wait_group_f32(d, 4, 0);
      *out = d[0] * d[3];
    })"));
  ASSERT_THAT(ptx, HasSubstr("mul."));
  EXPECT_GT(ptx.find("mul."), ptx.find("wgmma.wait_group"));
}

TEST_F(GeneratedCode, LongLoopsOverAFragmentUnrollWithoutAPragma) {
  const std::string epilogue = R"(
    for (int row = 0; row < 2; ++row) {
      for (int i = 0; i < 16; ++i) {
        const float x = d[i / 2 * 4 + row * 2 + i % 2];
        if (i + row < n) out[(row * n + i) * 128] = __builtin_expf(x) / __builtin_logf(x + n);
      }
    })";
  EXPECT_THAT(AssembledPtx(Clang(WgmmaSource(epilogue))), Not(HasSubstr(".local")));
}

// Rust's `chunks_exact(2).enumerate()` with a bounds check, as its own passes leave it.
TEST_F(GeneratedCode, IteratorOverAFragmentUnrolls) {
  EXPECT_THAT(AssembledPtx(Clang(WgmmaSource(R"(
    struct Pairs {
      float* at;
      uint64_t left;
      TENON_DEVICE float* Next() {
        float* pair = left > 1 ? at : nullptr;
        at += left > 1 ? 2 : 0;
        left = left > 1 ? left - 2 : left;
        return pair;
      }
    } pairs = {d, 32};
    for (uint64_t i = 0; float* pair = pairs.Next(); ++i) {
      if (i * 128 + b >= a) __builtin_trap();
      out[i * 128 + b] = __builtin_expf(pair[0]) / __builtin_logf(pair[1]);
    })"))),
              Not(HasSubstr(".local")));
}

TEST_F(GeneratedCode, LibrarysPragmaStaysOffTheCallersLoop) {
  EXPECT_EQ(Count(Ptx(KernelIr(R"(
      start:
        br label %test
      test:
        %i = phi i32 [0, %start], [%next, %body]
        %more = icmp ult i32 %i, 61
        br i1 %more, label %body, label %end
      body:
        %next = add i32 %i, 1
        call void @tenon_wgmma_wait_group_f32(ptr %out, i32 128, i32 0)
        br label %test
      end:)",
                               "declare void @tenon_wgmma_wait_group_f32(ptr, i32, i32)")),
                  "wgmma.wait_group"),
            1);
}

TEST_F(GeneratedCode, RunTimeTripCountIsNoWarning) {
  EXPECT_THAT(Ptx(Clang(R"(
    TENON_KERNEL void k(int n) { TENON_UNROLL for (int i = 0; i < n; ++i) tenon_sync_threads(); })")),
              HasSubstr("bra"));
}

TEST_F(GeneratedCode, FragmentInMemoryIsReported) {
  const std::string input = Clang(WgmmaSource("*out = d[n];"));
  const RunResult result = Link(input);
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, AllOf(HasSubstr("warning: k keeps a fragment for tenon_wgmma"),
                                HasSubstr("128 bytes of local memory")));
  EXPECT_THAT(Refusal(input, {"--fatal-warnings"}), HasSubstr("keeps a fragment"));
}

TEST_F(GeneratedCode, OtherLocalArraysAreNotReported) {
  EXPECT_THAT(Ptx(Clang(WgmmaSource("int table[64]; table[n] = n; *out = d[0] + table[a];"))),
              HasSubstr(".local"));
}

TEST_F(GeneratedCode, PtxasNotesAreReported) {
  const std::string input = KernelIr("call void @tenon_setmaxnreg_dec(i32 40)",
                                     "declare void @tenon_setmaxnreg_dec(i32)");
  EXPECT_THAT(Link(input, {"--format", "cubin"}).err,
              AllOf(HasSubstr("warning: ptxas: (C75"), HasSubstr("setmaxnreg")));
  EXPECT_EQ(Link(input, {"--format", "cubin", "--launch-bounds", "384,1"}).err, "");
}

}  // namespace
}  // namespace tenon::testing
