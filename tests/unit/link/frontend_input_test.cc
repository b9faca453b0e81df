// The forms in which real frontends write a kernel.
#include "codegen/support/text.h"
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::AllOf;
using FrontendInput = LinkTest;

TEST_F(FrontendInput, EachLlvmAsBitcodeAndAsText) {
  const std::string source = R"(
    extern "C" __attribute__((device)) int tenon_block_rank_in_cluster();
    extern "C" __attribute__((device)) unsigned tenon_shared_address(const void*);
    extern "C" __attribute__((device)) void tenon_mbarrier_init(unsigned, unsigned);
    extern "C" __attribute__((global, launch_bounds(96))) void k(int* out) {
      __attribute__((shared)) long barrier;
      tenon_mbarrier_init(tenon_shared_address(&barrier), 1);
      __nvvm_bar_sync(0);
      out[__nvvm_read_ptx_sreg_tid_x()] = tenon_block_rank_in_cluster();
    })";
  const auto clang14 = [&](const char* level) {
    return Tool({"clang-14", "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_52", "-nocudainc",
                 "-nocudalib", level, "-g", "-emit-llvm", "-c", "-o-", "-"},
                source);
  };
  const std::string optimised = clang14("-O2");
  ASSERT_THAT(Tool({"llvm-dis-14"}, optimised), HasSubstr("i32*"));
  Strings inputs = {clang14("-O0")};
  for (const std::string version : {"14", "15", "16", "19", "22"}) {
    inputs.push_back(Tool({"opt-" + version, "-O2"}, optimised));
    inputs.push_back(Tool({"llvm-dis-" + version}, inputs.back()));
  }
  for (const std::string& input : inputs) {
    EXPECT_THAT(AssembledPtx(input),
                AllOf(HasSubstr(".target sm_90a\n"), HasSubstr(".entry k("),
                      HasSubstr(".maxntid 96"), HasSubstr("%cluster_ctarank"),
                      HasSubstr("mbarrier.init"), HasSubstr("bar.sync"), Not(HasSubstr("call"))));
  }
}

TEST_F(FrontendInput, TriplesAndLayouts) {
  const std::string body = RankIr().substr(RankIr().find('\n'));
  for (const char* header : {"", R"(target triple = "unknown-unknown-unknown")",
                             R"(target triple = "nvptx64-nvidia-cuda11.0.1-unknown"
              target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64")",
                             R"(target triple = "nvptx64-nvidia-gpulibs"
              target datalayout = "e-p:64:64:64-i1:8:8-i64:64:64-f32:32:32-n16:32:64-ni:10:11")"}) {
    EXPECT_EQ(Ptx(header + body), Ptx(RankIr())) << header;
  }
}

TEST_F(FrontendInput, EveryTargetFromOneInput) {
  for (const std::string target :
       {"sm_90", "sm_100", "sm_100a", "sm_100f", "sm_103", "sm_103a", "sm_103f", "sm_110",
        "sm_110a", "sm_110f", "sm_120", "sm_120a", "sm_120f", "sm_121", "sm_121a"}) {
    EXPECT_THAT(AssembledPtx(RankIr(), {"--arch", target}), HasSubstr(".target " + target + "\n"));
  }
}

TEST_F(FrontendInput, PointersIntoAddressSpacesAndOtherConventions) {
  EXPECT_THAT(AssembledPtx(KernelIr(R"(
      %address = call fastcc i32 @tenon_shared_address(ptr addrspace(3) @barrier)
      call void (...) @tenon_mbarrier_init(i32 %address, i32 1) memory(none))",
                                    R"(
      @barrier = internal addrspace(3) global i64 undef
      declare fastcc i32 @tenon_shared_address(ptr addrspace(3))
      declare void @tenon_mbarrier_init(...) memory(none) nounwind willreturn)")),
              AllOf(HasSubstr("mbarrier.init"), Not(HasSubstr("call"))));
}

TEST_F(FrontendInput, KernelsExportedThroughAliases) {
  const std::string ptx = AssembledPtx(R"(
    @first = alias void (ptr), ptr @main.body
    @second = alias void (ptr), ptr @main.body
    @total = alias i32, ptr addrspace(1) @main.total
    @main.total = internal addrspace(1) global i32 0
    define private ptx_kernel void @main.body(ptr %out) {
      store i32 1, ptr addrspace(1) @main.total
      ret void
    })");
  EXPECT_THAT(ptx, AllOf(HasSubstr(".entry first("), HasSubstr(".entry second("),
                         HasSubstr(".visible .global .align 4 .u32 total")));
  EXPECT_EQ(Count(ptx, ".entry"), 2);
}

TEST_F(FrontendInput, StaticAndTemplateKernelsStay) {
  EXPECT_EQ(Count(Ptx("define internal ptx_kernel void @a() { ret void }\n"
                      "define linkonce_odr ptx_kernel void @b() { ret void }"),
                  ".visible .entry"),
            2);
}

TEST_F(FrontendInput, SeveralInputsAndOnlyWhatIsUsed) {
  dir.Write("helper.ll", R"(
    define i32 @helper() { %r = call i32 @tenon_laneid()  ret i32 %r }
    define void @unused() { call void @missing()  call void @tenon_wgmma_fence()  ret void }
    declare i32 @tenon_laneid()
    declare void @tenon_wgmma_fence()
    declare void @missing()
    !llvm.module.flags = !{!0}
    !0 = !{i32 1, !"wchar_size", i32 2})");
  EXPECT_THAT(Ptx(Clang(R"(extern "C" TENON_DEVICE int helper();
                           TENON_KERNEL void k(int* out) { *out = helper(); })"),
                  {"helper.ll", "--arch", "sm_80"}),
              AllOf(HasSubstr("%laneid"), Not(HasSubstr(".func"))));
}

TEST_F(FrontendInput, BitcodeLibrariesMayCallEachOther) {
  dir.Write("first.bc", Tool({"llvm-as-22"}, R"(
    @table = constant [1 x ptr] [ptr @through_table]
    define i32 @through_table() { %r = call i32 @tenon_laneid()  ret i32 %r }
    define i32 @first() { %r = call i32 @second()  ret i32 %r }
    define void @unused() { call void @missing()  ret void }
    declare i32 @second()
    declare i32 @tenon_laneid()
    declare void @missing())"));
  dir.Write("second.bc", Tool({"llvm-as-22"}, R"(
    @table = external constant [1 x ptr]
    define i32 @second() { %f = load ptr, ptr @table  %r = call i32 %f()  ret i32 %r })"));
  EXPECT_THAT(AssembledPtx(KernelIr("%r = call i32 @first()\nstore i32 %r, ptr %out",
                                    "declare i32 @first()"),
                           {"second.bc", "first.bc"}),
              AllOf(HasSubstr("%laneid"), Not(HasSubstr("call"))));
}

TEST_F(FrontendInput, CallOfAnUndefinedWeakFunctionTraps) {
  EXPECT_THAT(AssembledPtx(KernelIr("call void @f()", "declare extern_weak void @f()")),
              HasSubstr("trap;"));
}

TEST_F(FrontendInput, PanicsBecomeTraps) {
  for (const std::string panic :
       {"declare void @_RNvNtCs1_4core9panicking18panic_bounds_check(ptr) noinline noreturn",
        R"(declare void @format(ptr)
           define void @_RNvNtCs1_4core9panicking18panic_bounds_check(ptr %p) noinline noreturn {
             call void @format(ptr %p)
             unreachable
           })"}) {
    EXPECT_THAT(
        AssembledPtx(KernelIr(R"(
        %inside = icmp ult i32 %n, 8
        br i1 %inside, label %store, label %panic
      panic:
        call void @_RNvNtCs1_4core9panicking18panic_bounds_check(ptr @location) noinline
        unreachable
      store:
        store i32 %n, ptr %out)",
                              "@location = private constant [6 x i8] c\"lib.rs\"\n" + panic)),
        AllOf(HasSubstr("trap;"), Not(HasSubstr("call")), Not(HasSubstr("location"))));
  }
}

TEST_F(FrontendInput, LandingPadsGo) {
  EXPECT_THAT(AssembledPtx(R"(
    define ptx_kernel void @k() personality ptr @rust_eh_personality {
      invoke void @tenon_cluster_sync() to label %done unwind label %cleanup
    cleanup:
      %exception = landingpad {ptr, i32} cleanup
      resume {ptr, i32} %exception
    done:
      ret void
    }
    declare i32 @rust_eh_personality(...)
    declare void @tenon_cluster_sync())"),
              HasSubstr("barrier.cluster.wait"));
}

TEST_F(FrontendInput, MemoryFunctions) {
  EXPECT_THAT(Ptx(KernelIr(R"(
      %copy = alloca i32
      call ptr @memcpy(ptr %copy, ptr @abcd, i64 4)
      %order = call i32 @memcmp(ptr %copy, ptr @abed, i64 4)
      store i32 %order, ptr %out)",
                           R"(
      @abcd = private constant [4 x i8] c"abcd"
      @abed = private constant [4 x i8] c"abed"
      declare ptr @memcpy(ptr, ptr, i64)
      declare i32 @memcmp(ptr, ptr, i64))"),
                  {"--format", "ll"}),
              HasSubstr("store i32 -1,"));
}

TEST_F(FrontendInput, MathsComesFromLibdevice) {
  std::string body = "%x0 = load volatile double, ptr %out\n";
  int last = 0;
  for (const std::string name : {"exp", "exp2", "exp10", "log", "log2", "log10", "asin", "acos",
                                 "atan", "sinh", "cosh", "tanh"}) {
    body += "%x" + std::to_string(last + 1) + " = call double @llvm." + name + ".f64(double %x" +
            std::to_string(last) + ")\n";
    ++last;
  }
  body += R"(
    store volatile double %x12, ptr %out
    %h = load volatile <2 x half>, ptr %out
    %h1 = call <2 x half> @llvm.pow.v2f16(<2 x half> %h, <2 x half> %h)
    store volatile <2 x half> %h1, ptr %out
    %f = load volatile float, ptr %out
    %f1 = call float @llvm.powi.f32.i32(float %f, i32 %n)
    %f2 = call float @llvm.ldexp.f32.i32(float %f1, i32 %n)
    %f3 = frem float %f2, %f
    %f4 = call float @erff(float %f3)
    %f5 = call float @__nv_sqrtf(float %f4)
    store volatile float %f5, ptr %out)";
  const std::string ptx =
      AssembledPtx(KernelIr(body, "declare float @erff(float)\ndeclare float @__nv_sqrtf(float)"));
  EXPECT_THAT(ptx, AllOf(HasSubstr("sqrt.rn.f32"), Not(HasSubstr(".extern"))));
}

TEST_F(FrontendInput, MathsThatGivesAnIntegerOrAPair) {
  std::string body =
      "%f = load float, ptr %out\n%c = call i64 @lroundf(float %f)\n"
      "store volatile i64 %c, ptr %out\n";
  int calls = 0;
  for (const std::string type : {"float", "double", "half", "<2 x bfloat>"}) {
    const auto call = [&](const std::string& name, const std::string& result) {
      const int n = ++calls;
      body += Cat("%x", n, " = load volatile ", type, ", ptr %out\n%y", n, " = call ", result,
                  " @llvm.", name, "(", type, " %x", n, ")\nstore volatile ", result, " %y", n,
                  ", ptr %out\n");
    };
    const bool is_vector = type.starts_with("<");
    const std::string i32 = is_vector ? "<2 x i32>" : "i32", i64 = is_vector ? "<2 x i64>" : "i64";
    for (const char* name : {"lround", "lrint"}) call(name, i32);
    for (const char* name : {"llround", "llrint"}) call(name, i64);
    for (const char* name : {"sincos", "sincospi", "modf"}) {
      call(name, Cat("{", type, ",", type, "}"));
    }
    call("frexp", Cat("{", type, ",", i32, "}"));
  }
  EXPECT_THAT(Ptx(KernelIr(body, "declare i64 @lroundf(float)")), Not(HasSubstr(".extern")));
}

// Constant arguments fold, which shows each result without a GPU.
TEST_F(FrontendInput, MathsKeepsCsValues) {
  const auto value = [&](const std::string& type, const std::string& call) {
    return Ptx("define " + type + " @f() {\n%y = call " + type + " @llvm." + call + "\nret " +
                   type + " %y }",
               {"--format=ll"});
  };
  const auto pair = [&](const std::string& call, const std::string& first,
                        const std::string& second) {
    EXPECT_THAT(value("{double, double}", call),
                HasSubstr("{ double " + first + ", double " + second + " }"))
        << call;
  };
  EXPECT_THAT(value("i64", "llround(float -2.5)"), HasSubstr("ret i64 -3\n"));
  EXPECT_THAT(value("i32", "lrint(double -2.5)"), HasSubstr("ret i32 -2\n"));
  pair("modf(double -2.25)", "-2.500000e-01", "-2.000000e+00");
  pair("modf(double 0xFFF0000000000000)", "-0.000000e+00", "0xFFF0000000000000");
}

TEST_F(FrontendInput, SincosIsTheSineAndThenTheCosine) {
  const auto ptx = [&](const std::string& body, const std::string& declarations = "") {
    return Ptx(KernelIr("%x = load float, ptr %out\n" + body +
                            "store volatile float %s, ptr %out\nstore volatile float %c, ptr %out",
                        declarations));
  };
  for (const std::string pi : {"", "pi"}) {
    const std::string sine = "float @__nv_sin" + pi + "f(float %x)\n";
    const std::string cosine = "float @__nv_cos" + pi + "f(float %x)\n";
    EXPECT_EQ(
        ptx("%p = call {float, float} @llvm.sincos" + pi +
            "(float %x)\n"
            "%s = extractvalue {float, float} %p, 0\n%c = extractvalue {float, float} %p, 1\n"),
        ptx(Cat("%s = call ", sine, "%c = call ", cosine),
            Cat("declare ", sine, "declare ", cosine)));
  }
}

TEST_F(FrontendInput, OwnInlineAssemblyGetsTheNewestPtx) {
  EXPECT_THAT(Ptx(RankIr()), HasSubstr(".version 8.1"));
  const std::string own = KernelIr(R"(call void asm sideeffect "membar.gl;", ""())");
  EXPECT_THAT(AssembledPtx(own), HasSubstr(".version 9.0"));
  EXPECT_THAT(AssembledPtx(own, {"--ptx-version", "8.4"}), HasSubstr(".version 8.4"));
}

TEST_F(FrontendInput, OptionsGiveKernelAttributes) {
  const std::string ptx =
      AssembledPtx(R"(
    define void @f(i32 %n, ptr noalias %a, ptr byval([16 x i64]) %b) {
      call void @tenon_prefetch_tensormap(ptr %a)
      call void @tenon_prefetch_tensormap(ptr %b)
      ret void
    }
    define void @g() { ret void }
    declare void @tenon_prefetch_tensormap(ptr))",
                   {"--kernel", "g", "--launch-bounds", "f=384,1", "--launch-bounds", "64",
                    "--cluster-dims", "f=2", "--tensor-map", "f=1,2"});
  EXPECT_THAT(ptx,
              AllOf(HasSubstr(".param .align 64 .b8 f_param_1[128]"),
                    HasSubstr(".param .align 64 .b8 f_param_2[128]"), HasSubstr(".maxntid 384"),
                    HasSubstr(".minnctapersm 1"), HasSubstr(".reqnctapercluster 2, 1, 1"),
                    HasSubstr(".entry g()\n.maxntid 64"), Not(HasSubstr(".local"))));
}

TEST_F(FrontendInput, LinkedIrLinksAgain) {
  for (const char* format : {"bc", "ll"}) {
    EXPECT_THAT(AssembledPtx(Ptx(RankIr(), {"--format", format})), HasSubstr("%cluster_ctarank"));
  }
}

}  // namespace
}  // namespace tenon::testing
