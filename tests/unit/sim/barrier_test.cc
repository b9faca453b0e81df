// Deadlocks, and misuse of named barriers and mbarriers.
#include "tests/unit/sim/twins.h"

namespace tenon::sim {
namespace {

TEST(Deadlock, SaysWhoWaitsAtWhichBarrier) {
  ExpectTwins(R"(setp.lt.u32 %p0, %t, 96;
                 selp.b32 %r0, 1, <<2|1>>, %p0;
                 bar.sync %r0, 128;)",
              kOneBlock,
              "deadlock.*threads 0 to 95 wait for barrier 1, which has 96 of 128 threads.*"
              "threads 96 to 127 wait for barrier 2, which has 32 of 128");
}

TEST(Deadlock, LanesAtTwoCopiesOfAnAlignedBarrier) {
  ExpectTwins(R"(@%first bra other;
                 <<bar|barrier>>.sync 0;
                 exit;
                 other: <<bar|barrier>>.sync 0;)",
              kOneBlock, "threads 1 to 31 wait for the rest of the warp");
}

TEST(Deadlock, AClusterBarrierThatOneBlockSkips) {
  ExpectTwins(R"(setp.eq.u32 %p0, %rank, 0;
                 <<@%p0|>> barrier.cluster.arrive;
                 <<@%p0|>> barrier.cluster.wait;
                 @%p0 st.volatile.global.u32 [%out], 1;
                 again: ld.volatile.global.u32 %r0, [%out];
                 setp.eq.u32 %p0, %r0, 0;
                 @%p0 bra again;)",
              kOneCluster, "cluster barrier, which has 64 of 128 threads.*spin on a value");
}

TEST(Deadlock, ASpinAroundABarrier) {
  ExpectTwins(R"(<<|@%first st.volatile.global.u32 [%out], 1;>>
                 again: ld.volatile.global.u32 %r0, [%out];
                 setp.eq.u32 %p0, %r0, 0;
                 bar.red.or.pred %p0, 0, %p0;
                 @%p0 bra again;)",
              kOneBlock, "deadlock");
}

TEST(Deadlock, AnEmptyLoop) { ExpectTwins("again: <<bra again;|>>", kOneWarp, "loop for ever"); }

TEST(Deadlock, ALongLoopIsNone) {
  ExpectClean(R"(mov.u32 %r0, 0;
                 again: add.u32 %r0, %r0, 1;
                 ld.volatile.global.u32 %r1, [%out];
                 setp.lt.u32 %p0, %r0, 30000;
                 @%p0 bra again;)",
              kOneWarp);
}

TEST(Deadlock, AWaitThatEndsByTheClockIsNone) {
  ExpectClean(R"(@%first mbarrier.init.shared.b64 [%shared], 1;
                 bar.sync 0;
                 again: mbarrier.try_wait.parity.shared.b64 %p0, [%shared], 0;
                 mov.u64 %d0, %globaltimer;
                 setp.lt.u64 %p0, %d0, 5000000000;
                 @%p0 bra again;)",
              kOneWarp);
}

TEST(Deadlock, AGridBarrierNeedsEveryBlockResident) {
  const std::string ptx = KernelOf(R"(red.global.add.u32 [%out], 1;
                                      mov.u32 %r1, %nctaid.x;
                                      again: ld.relaxed.gpu.global.u32 %r0, [%out];
                                      setp.lt.u32 %p0, %r0, %r1;
                                      @%p0 bra again;)");
  const tenon_sim_options small = {.multiprocessors = 1};
  EXPECT_EQ(Simulator(ptx, small).Run(0, {.grid = {32}, .block = {1}}), "");
  EXPECT_THAT(Simulator(ptx, small).Run(0, {.grid = {33}, .block = {1}}),
              testing::HasSubstr("1 blocks cannot start"));
}

TEST(NamedBarrier, DoesNotWaitForWarpsThatHaveExited) {
  ExpectClean(R"(st.shared.u32 [%own_shared], %t;
                 setp.ge.u32 %p0, %t, 40;
                 @%p0 exit;
                 bar.sync 0;
                 ld.shared.u32 %r0, [%own_shared + 256];)",
              kOneBlock);
}

TEST(NamedBarrier, CountsVotes) {
  Simulator simulator(KernelOf(R"(setp.lt.u32 %p0, %t, 45;
                                  bar.red.popc.u32 %r0, 1, %p0;
                                  bar.red.and.pred %p1, 1, 128, !%p0;
                                  @%p1 mov.u32 %r0, 0;
                                  st.global.u32 [%own_out], %r0;)"));
  ASSERT_EQ(simulator.Run(0, kOneBlock), "");
  EXPECT_THAT(simulator.Output(128), testing::Each(45));
}

TEST(NamedBarrier, TwoGroupsCannotShareOne) {
  ExpectTwins("shr.u32 %r0, %warp, <<2|1>>; bar.sync %r0, 64;", kOneBlock,
              "barrier misuse.*a barrier of its own");
}

TEST(NamedBarrier, CountsMustAgreeAndFit) {
  ExpectTwins("setp.eq.u32 %p0, %warp, 0; selp.b32 %r0, <<96|128>>, 128, %p0; bar.sync 1, %r0;",
              kOneBlock, "barrier misuse: it names");
  ExpectTwins("bar.sync 1, <<160|128>>;", kOneBlock, "at most the block's 128");
  ExpectTwins("bar.sync <<16|15>>;", kOneBlock, "barrier 16 is not 0 to 15");
}

TEST(NamedBarrier, AProducerMustWaitBetweenArrivals) {
  const tenon_launch_config config = {.grid = {1}, .block = {96}};
  ExpectTwins(R"(setp.eq.u32 %p0, %warp, 0;
                 setp.eq.u32 %p1, %warp, 1;
                 @%p0 bar.arrive 1, 64;
                 @%p1 bar.sync 1, 64;
                 <<|@%p1 bar.arrive 2, 64; @%p0 bar.sync 2, 64;>>
                 @%p0 bar.arrive 1, 64;
                 @%p1 bar.sync 1, 64;)",
              config, "barrier misuse");
  // The same where the barrier is for the whole block.
  ExpectTwins(R"(setp.eq.u32 %p0, %warp, 0;
                 @%p0 bar.arrive 1, 96;
                 @!%p0 bar.sync 1, 96;
                 <<|bar.sync 2;>>
                 @%p0 bar.arrive 1, 96;
                 @!%p0 bar.sync 1, 96;)",
              config, "barrier misuse");
}

TEST(NamedBarrier, AnArrivalLearnsNothing) {
  ExpectTwins(R"(st.shared.u32 [%own_shared], %t;
                 setp.eq.u32 %p0, %warp, 0;
                 @%p0 bar.<<arrive|sync>> 1, 128;
                 @!%p0 bar.sync 1, 128;
                 xor.b32 %r0, %own_shared, 128;
                 ld.shared.u32 %r0, [%r0];)",
              kOneBlock, "data race");
}

constexpr char kInit[] = "@%first mbarrier.init.shared.b64 [%shared + 1024], 128; bar.sync 0;";
constexpr char kArrive[] = "mbarrier.arrive.shared.b64 _, [%shared + 1024];";

std::string WaitFor(const std::string& parity) {
  return "{ again: mbarrier.try_wait.parity.shared.b64 %p3, [%shared + 1024], " + parity +
         "; @!%p3 bra again; }";
}

TEST(Mbarrier, ALostArrivalIsADeadlock) {
  ExpectTwins(kInit + std::string("<<@!%first |>>") + kArrive + WaitFor("0"), kOneBlock,
              "threads 0 to 127 wait for phase 0 of the mbarrier at 0x800, which lacks 1 of 128");
}

// A fresh mbarrier lets parity 1 pass, and would hold 0 for ever.
TEST(Mbarrier, AParityAboveOneIsItsLowBitAndAWarning) {
  ExpectTwins(kInit + std::string("mov.b32 %r0, <<-1|1>>;") + WaitFor("%r0"), kOneBlock,
              "^warning: undefined use: the phase parity is 4294967295");
}

TEST(Mbarrier, OneTryIsNoWait) {
  ExpectTwins(kInit + std::string("st.shared.u32 [%own_shared], %t;") + kArrive +
                  "<<mbarrier.try_wait.parity.shared.b64 %p3, [%shared + 1024], 0;|" +
                  WaitFor("0") + ">> xor.b32 %r0, %own_shared, 128; ld.shared.u32 %r0, [%r0];",
              kOneBlock, "data race");
}

TEST(Mbarrier, ARelaxedArrivalPublishesNothing) {
  ExpectTwins(kInit + std::string(R"(st.shared.u32 [%own_shared], %t;
                  <<|fence.acq_rel.cta;>>
                  mbarrier.arrive.relaxed.cta.shared.b64 _, [%shared + 1024];)") +
                  WaitFor("0") + "xor.b32 %r0, %own_shared, 128; ld.shared.u32 %r0, [%r0];",
              kOneBlock, "a relaxed one orders no memory");
}

TEST(Mbarrier, MustBeInitialisedBeforeAnyUse) {
  ExpectTwins(
      std::string("@%first mbarrier.init.shared.b64 [%shared + 1024], 128; <<|bar.sync 0;>>") +
          kArrive,
      kOneBlock, "not initialised|initialisation it does not follow");
}

TEST(Mbarrier, MustNotBeOverwrittenOrInvalidatedInUse) {
  ExpectTwins(kInit +
                  std::string("@%first st.shared.u32 [%shared + <<1028|1032>>], 0; bar.sync 0;") +
                  kArrive,
              kOneBlock, "has been overwritten");
  ExpectTwins(kInit + (kArrive + WaitFor("0")) +
                  "<<|bar.sync 0;>> @%first mbarrier.inval.shared.b64 [%shared + 1024];",
              kOneBlock, "invalidated|data race");
}

// As libcu++'s pipeline does.
TEST(Mbarrier, AVoteShowsThatAWarpHasDoneWithIt) {
  ExpectTwins(R"(@%first mbarrier.init.shared.b64 [%shared + 1024], 32; bar.sync 0;)" +
                  (kArrive + WaitFor("0")) +
                  "<<|vote.sync.all.pred %p0, %p3, -1;>> @%first mbarrier.inval.shared.b64 "
                  "[%shared + 1024];",
              kOneWarp, "data race");
}

// Warp 1 waits for the third phase alone, and the first has the same parity.
TEST(Mbarrier, AWaitThatCouldHavePassedEarlierProvesNothing) {
  ExpectTwins(R"(@%first mbarrier.init.shared.b64 [%shared + 1024], 1;
                 bar.sync 0;
                 @%first mbarrier.arrive.shared.b64 _, [%shared + 1024];
                 @%first mbarrier.arrive.shared.b64 _, [%shared + 1024];
                 <<|bar.sync 0;>>
                 @%first st.shared.u32 [%shared], 1;
                 @%first mbarrier.arrive.shared.b64 _, [%shared + 1024];
                 setp.ne.u32 %p0, %warp, 1;
                 @%p0 exit;)" +
                  WaitFor("0") + "ld.shared.u32 %r0, [%shared];",
              kOneBlock, "data race");
}

}  // namespace
}  // namespace tenon::sim
