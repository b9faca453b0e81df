// Branches, calls, each kind of memory, and the instructions among lanes.
#include <array>

#include "tests/unit/sim/twins.h"

namespace tenon::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Checks %r0 of each thread of one warp.
template <class Expected>
void ExpectResults(const std::string& body, Expected expected, const std::string& before = "") {
  Simulator simulator(KernelOf(body + "st.global.u32 [%own_out], %r0;", before));
  ASSERT_EQ(simulator.Run(0, kOneWarp), "");
  for (uint32_t lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(simulator.out[lane], static_cast<uint32_t>(expected(lane))) << "lane " << lane;
  }
}

TEST(Branch, LanesLeaveALoopApartAndMeetAgain) {
  ExpectResults(R"(mov.u32 %r0, 0; mov.u32 %r1, 0;
                   again: add.u32 %r0, %r0, %r1; add.u32 %r1, %r1, 1;
                   setp.le.u32 %p0, %r1, %lane;
                   @%p0 bra again;
                   activemask.b32 %r1; popc.b32 %r1, %r1; add.u32 %r0, %r0, %r1;)",
                [](uint32_t lane) { return lane * (lane + 1) / 2 + 32; });
}

TEST(Branch, ByIndex) {
  ExpectResults(R"(targets: .branchtargets a, b, c;
                   rem.u32 %r1, %lane, 3; mov.u32 %r0, 0;
                   brx.idx %r1, targets;
                   a: add.u32 %r0, %r0, 1;
                   b: add.u32 %r0, %r0, 10;
                   c: add.u32 %r0, %r0, 100;)",
                [](uint32_t lane) { return std::array{111, 110, 100}[lane % 3]; });
}

TEST(Call, RecursesToADepthOfEachLanesOwn) {
  uint32_t fibonacci[12] = {0, 1};
  for (int i = 2; i < 12; ++i) fibonacci[i] = fibonacci[i - 1] + fibonacci[i - 2];
  ExpectResults(
      R"(rem.u32 %r1, %lane, 12;
                   { .param .b32 a; .param .b32 b; st.param.b32 [a], %r1;
                     call (b), fibonacci, (a); ld.param.b32 %r0, [b]; })",
      [&](uint32_t lane) { return fibonacci[lane % 12]; }, R"(
      .func (.param .b32 result) fibonacci(.param .b32 n) {
        .reg .pred %small; .reg .b32 %n, %sum, %other; .reg .b64 %wide;
        ld.param.b32 %n, [n];
        cvt.u64.u32 %wide, %n;
        mov.u32 %sum, %n;
        setp.lt.u32 %small, %n, 2;
        @%small bra done;
        { .param .b32 a; .param .b32 b; sub.u32 %n, %n, 1; st.param.b32 [a], %n;
          call (b), fibonacci, (a); ld.param.b32 %sum, [b]; }
        @%small trap;
        { .param .b32 a; .param .b32 b; cvt.u32.u64 %n, %wide; sub.u32 %n, %n, 2; st.param.b32 [a], %n;
          call (b), fibonacci, (a); ld.param.b32 %other, [b]; }
        add.u32 %sum, %sum, %other;
        done: st.param.b32 [result], %sum;
      })");
}

TEST(Call, ThroughATableWithRegisterParameters) {
  ExpectResults(
      R"(and.b32 %r1, %lane, 1; mov.u64 %d0, table; mad.wide.u32 %d0, %r1, 8, %d0;
                   ld.global.u64 %d1, [%d0];
                   form: .callprototype (.reg .b32 _) _ (.reg .b32 _);
                   call (%r0), %d1, (%lane), form;)",
      [](uint32_t lane) { return lane % 2 == 0 ? 2 * lane : lane * lane; }, R"(
      .func (.reg .b32 %y) twice(.reg .b32 %x) { add.u32 %y, %x, %x; }
      .func (.reg .b32 %y) square(.reg .b32 %x) { mul.lo.u32 %y, %x, %x; }
      .global .u64 table[2] = {twice, square};)");
}

TEST(Call, EndlessRecursionIsAnError) {
  Simulator simulator(KernelOf("call f;", ".func f() { call f; }"));
  EXPECT_THAT(simulator.Run(0, kOneWarp), HasSubstr("its stack overflows"));
}

TEST(Call, Printf) {
  std::string format = ".global .b8 format[] = {";
  for (const char c : std::string("%d %5.2f %llx %s|%-*u|%n%%\n"))
    format += std::to_string(c) + ",";
  Simulator simulator(KernelOf(R"(
      .local .align 8 .b8 values[40];
      st.local.u32 [values], -3; st.local.f64 [values + 8], 1.5; st.local.u64 [values + 16], 0xabcdef0123;
      cvta.const.u64 %d0, word; st.local.u64 [values + 24], %d0;
      st.local.v2.u32 [values + 32], {3, 7};
      mov.u64 %d0, format; cvta.local.u64 %d1, values;
      call (%r0), vprintf, (%d0, %d1);)",
                               format + R"(0};
      .const .b8 word[3] = {104, 105};
      .extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);)"));
  testing::internal::CaptureStdout();
  EXPECT_EQ(simulator.Run(0, {.grid = {1}, .block = {1}}), "");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "-3  1.50 abcdef0123 hi|7  |%n%\n");
}

TEST(Memory, StaticSharedIsEachBlocksOwnAndBeforeTheDynamic) {
  Simulator simulator(KernelOf(R"(
      .shared .align 4 .b32 word;
      @%first st.shared.u32 [word], %block;
      st.shared.u32 [%own_shared], 99;
      bar.sync 0;
      cvta.shared.u64 %d0, word;
      ld.u32 %r0, [%d0];
      st.global.u32 [%own_out], %r0;)"));
  ASSERT_EQ(simulator.Run(1, kManyBlocks), "");
  for (uint32_t i = 0; i < 20 * 64; ++i) ASSERT_EQ(simulator.out[i], i / 64);
}

TEST(Memory, TheReservedSharedBytesAreForKernelsThatAskWhereTheyAre) {
  ExpectTwins("mov.u32 %r0, <<512|%reserved_smem_offset_1>>; @%first st.shared.u32 [%r0], 1;",
              kOneCluster, "address out of range");
}

TEST(Memory, VariablesHaveTheirInitialValues) {
  ExpectResults(
      R"(ld.global.u64 %d0, [pointer]; ld.u32 %r0, [%d0];
                   ld.const.f32 %f0, [floats + 4]; cvt.rzi.u32.f32 %r1, %f0; add.u32 %r0, %r0, %r1;
                   ld.global.s8 %r1, [bytes + 1]; add.u32 %r0, %r0, %r1;)",
      [](uint32_t) { return 30 + 400 - 2; }, R"(
      .const .u32 words[3] = {10, 20, 30};
      .const .f32 floats[2] = {1.0, 400.5};
      .global .s8 bytes[2] = {1, -2};
      .global .u64 pointer = generic(words) + 8;)");
}

TEST(Memory, OneLoadMayReachEverySpace) {
  ExpectResults(R"(.local .u32 mine;
                   st.local.u32 [mine], 1000; st.shared.u32 [%own_shared], 2000;
                   cvta.local.u64 %d0, mine;
                   cvt.u64.u32 %d1, %own_shared; cvta.shared.u64 %d1, %d1;
                   setp.lt.u32 %p0, %lane, 10; @!%p0 mov.u64 %d0, %d1;
                   setp.lt.u32 %p0, %lane, 20; @!%p0 mov.u64 %d0, %own_in;
                   ld.u32 %r0, [%d0];
                   isspacep.shared %p0, %d0; @%p0 add.u32 %r0, %r0, 1;)",
                [](uint32_t lane) { return lane < 10   ? 1000
                                           : lane < 20 ? 2001
                                                       : lane; });
}

TEST(Lanes, MeetAtDifferentCopiesOfAShuffle) {
  ExpectResults(R"(and.b32 %r1, %lane, 1; setp.eq.u32 %p0, %r1, 0;
                   @%p0 bra even;
                   add.u32 %r2, %lane, 100; shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1; bra done;
                   even: add.u32 %r3, %lane, 200; shfl.sync.bfly.b32 %r0, %r3, 1, 31, -1;
                   done:)",
                [](uint32_t lane) { return (lane ^ 1) + (lane % 2 == 0 ? 100 : 200); });
}

TEST(Lanes, MustBeInTheirOwnMask) {
  ExpectTwins("vote.sync.any.pred %p0, %first, <<0x7fffffff|-1>>;", kOneWarp,
              "lane 31 is not in mask");
}

TEST(LaunchControl, CancelsInASmallLaunchOnEverySeed) {
  const std::string ptx = KernelOf(R"(
      .reg .b128 response;
      mbarrier.init.shared.b64 [%shared + 16], 1;
      mbarrier.arrive.expect_tx.shared.b64 _, [%shared + 16], 16;
      clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%shared], [%shared + 16];
      again: mbarrier.try_wait.parity.shared.b64 %p0, [%shared + 16], 0;
      @!%p0 bra again;
      ld.shared.b128 response, [%shared];
      clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p0, response;
      st.global.u32 [%own_out], 1;
      @!%p0 exit;
      clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r0, response;
      mad.wide.u32 %d0, %r0, 4, %out;
      st.global.u32 [%d0], 2;)",
                                   "", "sm_100");
  for (uint64_t seed = 0; seed < kTwinSeeds; ++seed) {
    Simulator simulator(ptx, {.target = "sm_100"});
    ASSERT_EQ(simulator.Run(seed, {.grid = {2}, .block = {1}, .shared_bytes = 32}), "");
    EXPECT_THAT(simulator.Output(2), testing::UnorderedElementsAre(1, 2));
    ASSERT_EQ(
        simulator.Run(
            seed,
            {.grid = {2}, .block = {1}, .shared_bytes = 32, .flags = TENON_LAUNCH_COOPERATIVE}),
        "");
    EXPECT_THAT(simulator.Output(2), ElementsAre(1, 1));
  }
}

}  // namespace
}  // namespace tenon::sim
