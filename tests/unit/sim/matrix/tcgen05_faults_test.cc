// Each faulty kernel is a clean one with one step changed.
#include <random>

#include "absl/strings/str_replace.h"
#include "tests/unit/sim/matrix/matrix_kernel.h"

namespace tenon::sim::matrix_test {
namespace {

// f16 to f32, with N = 16.
uint32_t InstructionBits(uint32_t m) { return 1 << 4 | 2 << 17 | m / 16 << 24; }

// A body with these words in place of instructions. `p` is true in warp 0, and `q` in the first
// block's thread 32. `x` is the allocation's address, and `y` that of the warp's lanes.
Kernel Steps(const std::string& body, uint32_t group = 1) {
  const std::string text = absl::StrReplaceAll(
      body,
      {{"START",
        "setp.eq.u32 q, tid, 32; @q mbarrier.init.shared.b64 [scratch+8], 1; setp.eq.and.u32 q, "
        "rank, 0, q;"
        "setp.eq.u32 p, warp, 0; add.u64 da, tile16, 0x402000080000"},
       {"DEALLOC", "@p tcgen05.dealloc.GROUP.sync.aligned.b32 x, 32"},
       {"ALLOC", "@p tcgen05.alloc.GROUP.sync.aligned.shared::cta.b32 [scratch], 32"},
       {"ADDRESS", "ld.shared.b32 x, [scratch]; mad.lo.u32 y, warp, 0x200000, x"},
       {"BEFORE", "tcgen05.fence::before_thread_sync"},
       {"AFTER", "tcgen05.fence::after_thread_sync"},
       {"SYNC", "barrier.cluster.arrive; barrier.cluster.wait"},
       {"STORED", "tcgen05.wait::st.sync.aligned"},
       {"STORE", "tcgen05.st.sync.aligned.32x32b.x16.b32 [y], " + Vector(0, 16)},
       {"LOADED", "tcgen05.wait::ld.sync.aligned"},
       {"LOAD", "tcgen05.ld.sync.aligned.32x32b.x1.b32 {r20}, [y]"},
       {"MMA", StrCat("@q tcgen05.mma.GROUP.kind::f16 [x], da, da, ", InstructionBits(128 * group),
                      ", 1")},
       {"COPY", "@q tcgen05.cp.GROUP.128x256b [x], da"},
       {"COMMIT",
        StrCat(
            "@q tcgen05.commit.GROUP.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 "
            "[scratch+8], ",
            2 * group - 1)},
       {"WAIT;",
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [scratch+8], 0; "
        "@!done bra again; }"}});
  Kernel kernel("sm_100a", 128, group);
  kernel.body = absl::StrReplaceAll(text, {{"GROUP", StrCat("cta_group::", group)}});
  return kernel;
}

constexpr char kClean[] =
    "START; ALLOC; SYNC; ADDRESS; STORE; STORED; BEFORE; SYNC; AFTER; MMA; COMMIT; WAIT; AFTER; "
    "LOAD; LOADED; BEFORE; SYNC; DEALLOC;";

Kernel Changed(std::string_view from, std::string_view to, uint32_t group = 1) {
  return Steps(Replace(kClean, from, to), group);
}

// Changes the instructions themselves.
Kernel Edited(std::string_view from, std::string_view to, uint32_t group = 1) {
  Kernel kernel = Steps(kClean, group);
  kernel.body = Replace(kernel.body, from, to);
  return kernel;
}

TEST(Tcgen05Faults, TheUnchangedKernelIsClean) {
  ExpectClean(Steps(kClean, 1));
  ExpectClean(Steps(kClean, 2));
}

TEST(Tcgen05Faults, UseBeforeAWait) {
  for (const uint32_t group : {1, 2}) {
    ExpectError(Changed("WAIT; AFTER; LOAD;", "SYNC; AFTER; LOAD; WAIT;", group),
                {"which a tcgen05.mma may still write", "tcgen05.commit"});
    ExpectError(Changed("MMA; COMMIT;", "COMMIT; MMA; SYNC;", group),
                {"which a tcgen05.mma may still write"});
    ExpectError(Changed("STORED;", "", group),
                {"which a tcgen05.st may still write", "tcgen05.wait::st"});
  }
  ExpectError(Changed("STORED;", "LOAD; STORED; LOADED;"), {"which a tcgen05.st may still write"});
  ExpectClean(Changed("STORED;", "STORED; LOAD; LOADED;"));
  ExpectWarning(Changed("LOADED;", "add.u32 r21, r20, 1;"),
                {"result of a tcgen05.ld", "tcgen05.wait::ld"});
  ExpectClean(Changed("LOADED;", "mov.b32 r21, r20; LOADED;"));
}

TEST(Tcgen05Faults, ReleaseWhileInUse) {
  ExpectError(Changed("STORED;", "STORED; LOAD;"),
              {"it writes lane", "which a tcgen05.ld may still read"});
  const char* overwrite = "@q st.shared.b32 [tile], 1;";
  ExpectError(Changed("WAIT;", StrCat(overwrite, "WAIT;")), {"may still read", "tcgen05.commit"});
  ExpectClean(Changed("WAIT;", StrCat("WAIT;", overwrite)));
  ExpectError(Changed("MMA;", StrCat(overwrite, "MMA;")), {"proxy fence"});
  ExpectError(Changed("MMA;", StrCat(overwrite, "COPY;")), {"proxy fence"});
}

// The arrival may have landed by then, so only some seeds warn.
TEST(Tcgen05Faults, AnMbarrierInvalidatedUnderACommitIsBusyUntilItIsOver) {
  const std::string early =
      "@q mbarrier.init.shared.b64 [scratch+16], 1;"
      "@q tcgen05.commit.GROUP.mbarrier::arrive::one.shared::cluster.b64 [scratch+16];"
      "@q mbarrier.inval.shared.b64 [scratch+16]; COMMIT;";
  const std::string reuse = "@q st.shared.b32 [scratch+16], 0;";
  uint32_t warned = 0;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Result result = Changed("COMMIT; WAIT;", StrCat(early, "WAIT;", reuse)).Run(seed);
    ASSERT_EQ(result.error, "");
    if (result.warnings.empty()) continue;
    ++warned;
    EXPECT_THAT(result.warnings[0], testing::HasSubstr("a tcgen05.commit has yet to arrive"));
    EXPECT_THAT(Changed("COMMIT; WAIT;", StrCat(early, reuse, "WAIT;")).Run(seed).error,
                testing::HasSubstr("buffer in use"));
  }
  EXPECT_GT(warned, 0);
}

TEST(Tcgen05Faults, FreeWhileInUse) {
  ExpectError(Changed("SYNC; DEALLOC;", "DEALLOC;"), {"tensor memory", "free"});
  ExpectError(Changed("LOADED; BEFORE; SYNC; DEALLOC;", "SYNC; DEALLOC; LOADED;"),
              {"it frees", "which a tcgen05.ld may still read"});
  ExpectError(Changed("DEALLOC;", "DEALLOC; SYNC; LOAD;"), {"has been freed"});
  ExpectError(Changed("DEALLOC;", "DEALLOC; DEALLOC;"), {"it frees", "has been freed"});
  ExpectClean(Changed("SYNC; DEALLOC;", "bar.sync 0; DEALLOC;", 1));
  ExpectError(Changed("SYNC; DEALLOC;", "bar.sync 0; DEALLOC;", 2), {"tensor memory", "free"});
}

TEST(Tcgen05Faults, AMissingFence) {
  ExpectWarning(Changed("STORED; BEFORE;", "STORED;"), {"missing fence", "before_thread_sync"});
  ExpectWarning(Changed("AFTER; MMA;", "MMA;"), {"missing fence", "after_thread_sync"});
  ExpectWarning(Changed("WAIT; AFTER;", "AFTER; WAIT;"), {"missing fence", "after_thread_sync"});
}

TEST(Tcgen05Faults, OnlySomePairsArePipelined) {
  ExpectClean(Changed("MMA;", "COPY; MMA; MMA;"));
  ExpectWarning(Changed("MMA;", "MMA; COPY;"), {"does not promise that these two run in order"});
  const auto hand_over = [](const char* between) {
    return Changed("MMA;", StrCat("COPY;", between, "setp.eq.u32 q, tid, 64; MMA;"));
  };
  // The copy's own thread does not commit it, but the multiply has followed it.
  ExpectClean(hand_over("BEFORE; SYNC; AFTER;"));
  ExpectWarning(hand_over("SYNC; AFTER;"), {"before_thread_sync"});
  ExpectError(hand_over("BEFORE; AFTER;"), {"may still write"});
  ExpectError(Changed("MMA;", "setp.eq.u32 q, warp, 1; MMA;"), {"run it in one thread only"});
}

TEST(Tcgen05Faults, AddressesOutOfReach) {
  ExpectError(Changed("STORE;", "xor.b32 y, y, 0x400000; STORE;"), {"can reach only lanes"});
  ExpectWarning(Changed("STORE;", "mov.b32 y, x; STORE;"), {"in lane 0", "can reach only lanes"});
  ExpectError(Changed("STORE;", "add.u32 y, y, 0x100000; STORE;"), {"no multiple of 32"});
  ExpectError(Changed("STORE;", "add.u32 y, y, 17; STORE;"),
              {"columns 17 to 32", "is not allocated"});
  ExpectError(Changed("STORE;", "add.u32 y, y, tid; STORE;"), {"must be the same"});
  ExpectError(Edited("f16 [x]", "f16 [x+0x100000]"), {"D's address is in lane 16"});
}

TEST(Tcgen05Faults, AnAccumulatorThatNothingWrote) {
  Kernel kernel = Changed("STORE;", "");
  ExpectError(kernel, {"uninitialised", "lane 0, column 0 of the tensor memory"});
  kernel.body = Replace(kernel.body, StrCat(InstructionBits(128), ", 1"),
                        StrCat(InstructionBits(128), ", 0"));
  ExpectClean(kernel);
}

TEST(Tcgen05Faults, Allocation) {
  constexpr char kRelinquish[] = "@p tcgen05.relinquish_alloc_permit.GROUP.sync.aligned;";
  ExpectError(Changed("DEALLOC;", ""), {"exits with 32 columns", "tcgen05.dealloc"});
  ExpectClean(Changed("ALLOC;", StrCat("ALLOC;", kRelinquish)));
  ExpectError(Changed("ALLOC;", StrCat(kRelinquish, "ALLOC;")), {"given up the right"});
  ExpectError(Edited("[scratch], 32", "[scratch], 48"), {"48 columns", "power of two"});
  const std::string all = "@p tcgen05.alloc.GROUP.sync.aligned.shared::cta.b32 [scratch+4], 512;";
  ExpectError(Changed("ALLOC;", all + "ALLOC;"), {"deadlock", "already holds 512"});
  ExpectWarning(
      Changed("DEALLOC;", "DEALLOC;" + all + "@p tcgen05.dealloc.GROUP.sync.aligned.b32 x, 512;"),
      {"512 columns after 32"});
  ExpectError(Edited("dealloc.cta_group::1", "dealloc.cta_group::2"),
              {"an earlier instruction had ::1"});
}

TEST(Tcgen05Faults, APairWithoutItsPeer) {
  const char* first_only = "setp.eq.and.u32 p, rank, 0, p;";
  ExpectError(Changed("ALLOC;", StrCat(first_only, "ALLOC;"), 2),
              {"deadlock", "their peer, block (1, 0, 0), to run tcgen05.alloc"});
  ExpectError(Changed("DEALLOC;", StrCat(first_only, "DEALLOC;"), 2), {"tcgen05.dealloc"});
  ExpectError(Edited("alloc.cta_group::1", "alloc.cta_group::2"),
              {"for a pair of blocks, but its cluster has 1"});
  Kernel unequal = Edited("[scratch], 32", "[scratch], y", 2);
  unequal.body = "shl.b32 y, 32, rank;" + unequal.body;
  ExpectError(unequal, {"does not allocate or free the same columns"});
}

TEST(Tcgen05Faults, IllegalDescriptors) {
  const auto with = [](const char* kind, uint32_t bits, uint32_t group = 1) {
    const std::string rest = StrCat(kind).starts_with("mx") ? ", [x], [x]" : "";
    return Changed(
        "MMA;", StrCat("@q tcgen05.mma.GROUP.kind::", kind, " [x], da, da, ", bits, rest, ", 1;"),
        group);
  };
  constexpr uint32_t kM128 = 8 << 24, kN8 = 1 << 17, kF32 = 1 << 4, kTransposeB = 1 << 16,
                     kFp4 = 0x480 | 1 << 23;
  ExpectClean(with("f8f6f4", kM128 | 2 * kN8 | kF32 | kTransposeB));
  ExpectError(with("f8f6f4", kM128 | 3 * kN8 | kF32 | kTransposeB),
              {"N = 24", "transposed 8-bit B"});
  ExpectError(with("f8f6f4", kM128 | 2 * kN8 | kF32 | kTransposeB | 5 << 10),
              {"cannot be transposed"});
  ExpectError(with("i8", kM128 | 5 * kN8 | 2 << 4), {"N = 40", "an integer N"});
  ExpectError(with("f16", 2 * kM128 | kN8 | kF32, 2), {"M = 256 and N = 8", "multiple of 16"});
  ExpectError(with("f16", 2 * kM128 | kN8 | kF32), {"one block's M"});
  ExpectError(with("f16", kM128 | kN8 | 0x480), {"those types together"});
  ExpectError(with("f16", kM128 | kN8 | 4), {"sparsity bit"});
  ExpectError(with("f16", kM128 | kN8 | 1 << 23), {"reserved"});
  ExpectError(with("tf32", kM128 | kN8 | kF32), {"no such type"});
  ExpectError(with("tf32", kM128 | kN8 | kF32 | 0x900 | kTransposeB),
              {"B is transposed", "32-byte atoms"});
  ExpectError(with("mxf4.block_scale", kM128 | kN8 | kFp4 | 1 << 29), {"id is 0 or 2"});
  ExpectError(with("mxf4.block_scale", kM128 | kN8 | kFp4 | 1U << 31), {"K = 96 needs sm_103a"});
  ExpectError(Edited("0x402000080000", "0x002000080000"), {"A's descriptor", "bits 46 to 48"});
  ExpectError(Edited("0x402000080000", "0x6000402000080000"), {"swizzle modes"});
}

// Most telling under the sanitizers.
TEST(Tcgen05Faults, AnyDescriptorsRunOrGetAReport) {
  const std::pair<const char*, uint32_t> kinds[] = {{"f16", 0x10},
                                                    {"tf32", 0x910},
                                                    {"f8f6f4", 0x190},
                                                    {"i8", 0x20},
                                                    {"mxf8f6f4.block_scale", 1 << 23},
                                                    {"mxf4nvf4.block_scale.block16", 0x480}};
  std::mt19937_64 random(1);
  uint32_t ran = 0, refused = 0;
  for (uint32_t trial = 0; trial < 300; ++trial) {
    const auto [kind, types] = kinds[trial % std::size(kinds)];
    const bool scaled = kind[0] == 'm', sparse = random() % 2 != 0;
    const bool stationary = !scaled && random() % 3 == 0;
    const uint32_t group = stationary ? 1 : 1 + random() % 2;
    const uint32_t m = 8 * group >> random() % (stationary ? 3 : 2);
    const uint32_t transposes = random() % 2 * random() % 4;
    const uint32_t n = stationary ? 8 << random() % 3 : 1 + random() % 32;
    const uint32_t bits = (types | sparse << 2 | n << 17 | m << 24 | transposes << 15) ^
                          (random() % 2 << random() % 32);
    const uint64_t matrix = (0x401000080000 | random() % 4 << 62) ^ (random() % 2 << random() % 64);
    Kernel kernel = Steps(StrFormat("START; ALLOC; SYNC; ADDRESS; add.u64 da, tile16, %#x;"
                                    "@q tcgen05.mma%s%s.GROUP.kind::%s [x], %s, da, %s%u%s, 0; "
                                    "COMMIT; WAIT; SYNC; DEALLOC;",
                                    matrix, stationary ? ".ws" : "", sparse ? ".sp" : "", kind,
                                    random() % 3 == 0 ? "[x+256]" : "da", sparse ? "[x+300], " : "",
                                    bits, scaled ? ", [x+320], [x+340]" : ""),
                          group);
    kernel.body =
        Replace(Replace(kernel.body, "[scratch], 32", "[scratch], 512"), "x, 32", "x, 512");
    const std::string error = kernel.Run().error;
    ++(error.empty() ? ran : refused);
    if (error.empty()) continue;
    ASSERT_THAT(error, testing::ContainsRegex(
                           "^tenon_launch: (undefined use|address out of range|tensor memory)"));
  }
  EXPECT_GT(ran, 20);
  EXPECT_GT(refused, 20);
}

TEST(Tcgen05Faults, EveryWarpsLanesHaveAllOfBsScales) {
  const auto scaled = [](const char* scale) {
    return Changed("STORED; BEFORE; SYNC; AFTER; MMA;",
                   StrCat("tcgen05.st.sync.aligned.32x32b.x4.b32 [y+16], {", scale,
                          ", r0, r0, r0}; STORED; BEFORE; SYNC; AFTER;"
                          "@q tcgen05.mma.GROUP.kind::mxf8f6f4.block_scale [x], da, da, "
                          "0x08840000, [x+16], [x+16], 1;"));
  };
  ExpectClean(scaled("127"));
  ExpectError(scaled("warp"), {"the scale of B's column 0 in lanes 32 to 63"});
}

TEST(Tcgen05Faults, ACollectorIsUsedOnlyWhileItIsFull) {
  const auto twice = [](const char* first, const char* second) {
    const auto step = [](const char* use) {
      return StrCat("@q tcgen05.mma.GROUP.kind::f16.collector::a::", use, " [x], da, da, ",
                    InstructionBits(128), ", 1;");
    };
    return Changed("MMA;", step(first) + step(second));
  };
  ExpectClean(twice("fill", "lastuse"));
  ExpectError(twice("discard", "use"), {"collector buffer that is empty"});
}

}  // namespace
}  // namespace tenon::sim::matrix_test
