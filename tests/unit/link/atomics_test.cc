// Each atomic keeps its ordering and its scope. values/ runs some.
#include <sstream>

#include "codegen/support/text.h"
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using Pairs = std::vector<std::pair<std::string, std::string>>;

// In LLVM and in PTX.
const Pairs kScopes = {{"", "sys"},
                       {R"(syncscope("device"))", "gpu"},
                       {R"(syncscope("cluster"))", "cluster"},
                       {R"(syncscope("block"))", "cta"}};
const Pairs kOrderings = {{"monotonic", "relaxed"},
                          {"acquire", "acquire"},
                          {"release", "release"},
                          {"acq_rel", "acq_rel"},
                          {"seq_cst", "acquire"}};

class Atomics : public LinkTest {
 protected:
  // The atomic instructions and fences of each of these bodies, which have `ptr %p` and `%x`.
  std::vector<Strings> Mnemonics(const Pairs& types_and_bodies, const Strings& options = {}) const {
    std::string ir;
    int count = 0;
    for (const auto& [type, body] : types_and_bodies) {
      Append(ir, "define ptx_kernel void @k", count++, "(ptr %p) {\n%x = load volatile ", type,
             ", ptr %p\n", body, "\nret void\n}\n");
    }
    std::istringstream lines(AssembledPtx(ir, options));
    std::vector<Strings> kernels;
    for (std::string line; std::getline(lines, line);) {
      if (line.find(".entry") != std::string::npos) kernels.emplace_back();
      std::string word;
      std::istringstream(line) >> word;
      for (const char* start : {"atom", "fence", "ld.acq", "ld.rel", "st.rel"}) {
        if (word.starts_with(start)) kernels.back().push_back(word);
      }
    }
    EXPECT_EQ(kernels.size(), types_and_bodies.size());
    return kernels;
  }
};

TEST_F(Atomics, EveryUpdateOfEveryTypeKeepsItsOrderingAndScope) {
  Pairs bodies, expected;
  size_t turn = 0;
  const auto add = [&](const Strings& operations, const Strings& types) {
    for (const std::string& operation : operations) {
      for (const std::string& type : types) {
        for (const auto& [ordering, semantics] : kOrderings) {
          // Every scope with every ordering when exhaustive; otherwise they take turns.
          for (int i = 0; i < (std::getenv("TENON_EXHAUSTIVE") ? 4 : 1); ++i) {
            const auto& [scope, ptx_scope] = kScopes[turn++ % kScopes.size()];
            bodies.emplace_back(type, Cat("atomicrmw ", operation, " ptr %p, ", type, " %x ", scope,
                                          " ", ordering));
            expected.emplace_back(Cat("atom.", semantics, ".", ptx_scope, ".global."),
                                  ordering == "seq_cst" ? "fence.sc." + ptx_scope + ";" : "");
          }
        }
      }
    }
  };
  add({"xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap",
       "udec_wrap", "usub_cond", "usub_sat"},
      {"i8", "i16", "i32", "i64", "i128"});
  add({"fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum"},
      {"half", "bfloat", "float", "double", "<2 x half>"});
  add({"xchg"}, {"half", "float", "double", "ptr"});
  std::vector<Strings> kernels = Mnemonics(bodies);
  for (size_t i = 0; i < kernels.size(); ++i) {
    SCOPED_TRACE(bodies[i].second);
    const auto& [atom, fence] = expected[i];
    ASSERT_THAT(kernels[i], Not(IsEmpty()));
    if (!fence.empty()) {
      EXPECT_EQ(kernels[i].front(), fence);
      kernels[i].erase(kernels[i].begin());
    }
    EXPECT_THAT(kernels[i], AllOf(Not(IsEmpty()), Each(StartsWith(atom))));
  }
}

TEST_F(Atomics, LoadsStoresSwapsAndFencesKeepTheirs) {
  for (const auto& [scope, s] : kScopes) {
    const std::string fence = "fence.sc." + s + ";";
    EXPECT_EQ(
        Mnemonics({{"i8", Cat("load atomic i8, ptr %p ", scope, " acquire, align 1")},
                   {"i8", Cat("load atomic <2 x i32>, ptr %p ", scope, " seq_cst, align 8")},
                   {"float", Cat("store atomic float %x, ptr %p ", scope, " seq_cst, align 4")},
                   {"i128", Cat("store atomic i128 %x, ptr %p ", scope, " seq_cst, align 16")},
                   {"i64", Cat("cmpxchg ptr %p, i64 0, i64 %x ", scope, " release acquire")},
                   {"i16", Cat("cmpxchg ptr %p, i16 0, i16 %x ", scope, " seq_cst seq_cst")},
                   {"i8", Cat("fence ", scope, " acq_rel")}}),
        (std::vector<Strings>{
            {Cat("ld.acquire.", s, ".global.b8")},
            {fence, Cat("ld.acquire.", s, ".global.b64")},
            {fence, Cat("st.release.", s, ".global.b32")},
            {fence, Cat("atom.release.", s, ".global.exch.b128")},
            {Cat("atom.acq_rel.", s, ".global.cas.b64")},
            {fence, Cat("atom.relaxed.", s, ".global.cas.b32"), Cat("fence.acq_rel.", s, ";")},
            {Cat("fence.acq_rel.", s, ";")}}));
  }
}

TEST_F(Atomics, ScopesThatTheTargetLacksWiden) {
  const auto add = [](const char* scope) {
    return std::pair("i32", Cat("atomicrmw add ptr %p, i32 %x syncscope(\"", scope, "\") acquire"));
  };
  EXPECT_EQ(Mnemonics({add("singlethread"),
                       add("cluster"),
                       add("agent"),
                       {"i8", R"(fence syncscope("singlethread") seq_cst)"}},
                      {"--arch", "sm_80"}),
            (std::vector<Strings>{{"atom.acquire.cta.global.add.u32"},
                                  {"atom.acquire.gpu.global.add.u32"},
                                  {"atom.acquire.sys.global.add.u32"},
                                  {}}));
}

TEST_F(Atomics, SharedMemoryWithEitherPointerWidth) {
  const std::string kernel = KernelIr("atomicrmw fadd ptr addrspace(3) @sum, float 0.0 acq_rel",
                                      "@sum = addrspace(3) global float undef");
  for (const std::string layout : {"", "target datalayout = \"e-p3:32:32-i64:64\"\n"}) {
    const std::string ptx = AssembledPtx(layout + kernel);
    EXPECT_THAT(ptx, HasSubstr("atom.acq_rel.sys.shared.add.f32"));
    EXPECT_EQ(Count(ptx, "atom."), 1);
  }
}

// As Clang's own header defines it.
TEST_F(Atomics, CudasAtomicAddStaysOneRelaxedInstruction) {
  const std::string ptx = Ptx(Clang(R"(
    static TENON_DEVICE float __fAtomicAdd(float* p, float v) { return __nvvm_atom_add_gen_f(p, v); }
    TENON_KERNEL void k(float* sum, float x) { __fAtomicAdd(sum, x); })"));
  EXPECT_THAT(ptx, AllOf(HasSubstr("atom.relaxed.gpu.global.add.f32"), Not(HasSubstr("fence"))));
  EXPECT_EQ(Count(ptx, "atom."), 1);
}

TEST_F(Atomics, WhatNoInstructionDoesIsRefused) {
  EXPECT_THAT(Refusal(KernelIr("atomicrmw add ptr %out, i128 1 acquire"), {"--arch", "sm_80"}),
              HasSubstr("unsupported"));
  EXPECT_THAT(Refusal(KernelIr("atomicrmw add ptr %out, i32 1 acquire, align 1")),
              HasSubstr("unsupported"));
}

}  // namespace
}  // namespace tenon::testing
