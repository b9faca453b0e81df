// Races between ordinary accesses, and the releases, acquires and scopes that prevent them.
#include "tests/unit/sim/twins.h"

namespace tenon::sim {
namespace {

TEST(Race, BetweenLanesOfOneWarp) {
  ExpectTwins(R"(st.shared.u32 [%own_shared], %t;
                 <<shfl.sync.bfly.b32 %r1, %t, 1, 31, -1|bar.warp.sync -1>>;
                 xor.b32 %r0, %own_shared, 4;
                 ld.shared.u32 %r0, [%r0];
                 st.global.u32 [%own_out], %r0;)",
              kOneWarp, "data race: it reads .* another lane of its warp writes.*bar.warp.sync");
}

TEST(Race, AWarpBarrierOrdersOnlyItsMembers) {
  ExpectTwins(R"(st.shared.u32 [%own_shared], %t;
                 setp.lt.u32 %p0, %lane, 16;
                 selp.b32 %r1, 0xffff, 0xffff0000, %p0;
                 bar.warp.sync %r1;
                 xor.b32 %r0, %own_shared, <<64|32>>;
                 ld.shared.u32 %r0, [%r0];)",
              kOneWarp, "data race");
}

TEST(Race, LanesThatStoreDifferentValuesToOneWord) {
  ExpectTwins("st.shared.u32 [%shared], <<%t|7>>; ld.shared.u32 %r0, [%shared];", kOneWarp,
              "data race: it writes");
}

TEST(Race, BytesOfOneWordAreApart) {
  ExpectTwins(R"(add.u32 %r0, %shared, %t;
                 st.shared.u8 [%r0], %t;
                 <<and.b32 %r0, %r0, -2; ld.shared.u16|ld.shared.u8>> %r1, [%r0];)",
              kOneBlock, "data race");
}

TEST(Race, OneValueFromManyWarpsIsAWarning) {
  ExpectTwins("<<|@%first>> st.global.u32 [%out], 1;", kOneBlock,
              "^warning: data race.*both write the same value");
}

TEST(Race, BetweenBlocksThatNeverOverlap) {
  ExpectTwins(
      "ld.global.u32 %r0, [<<%out|%in>>]; add.u32 %r0, %t, 1; st.global.u32 [%own_out], %r0;",
      {.grid = {1000}, .block = {1}}, "data race.*scope .gpu");
}

TEST(Race, ScratchForEachMultiprocessorNeedsBlocksThatFillOne) {
  const std::string body = R"(mov.u32 %r0, %smid; mad.wide.u32 %d0, %r0, 4, %out;
                              ld.global.u32 %r1, [%d0]; add.u32 %r1, %r1, 1;
                              st.global.u32 [%d0], %r1;)";
  for (uint64_t seed = 0; seed < kTwinSeeds; ++seed) {
    Simulator simulator(KernelOf(body), {.multiprocessors = 2});
    ASSERT_EQ(simulator.Run(seed, {.grid = {20}, .block = {1}, .shared_bytes = 200 << 10}), "");
    EXPECT_EQ(simulator.out[0] + simulator.out[1], 20);
    EXPECT_THAT(simulator.Run(seed, {.grid = {20}, .block = {1}}), testing::HasSubstr("data race"));
  }
}

TEST(Race, AWriteMustFollowEveryReader) {
  ExpectTwins(R"(@%first st.shared.u32 [%shared], 1;
                 bar.sync 0;
                 ld.shared.u32 %r0, [%shared];
                 setp.lt.u32 %p0, %t, <<96|128>>;
                 @%p0 bar.sync 1, <<96|128>>;
                 @%first st.shared.u32 [%shared], 2;)",
              kOneBlock, "data race");
}

TEST(Race, APlainReadMustFollowEveryReduction) {
  ExpectTwins("red.global.add.u32 [%out], 1; <<|bar.sync 0;>> @%first ld.global.u32 %r0, [%out];",
              kOneBlock, "data race");
}

TEST(Race, AtomicsNeedAScopeThatHoldsBoth) {
  ExpectTwins("red.relaxed.<<cta|gpu>>.global.add.u32 [%out], 1;", kManyBlocks,
              "give both accesses the scope .gpu");
}

TEST(Race, TheFirstLoadOfASwapLoopIsNone) {
  ExpectTwins(R"(ld.global.u32 %r1, [%out];
                 again: mov.u32 %r2, %r1;
                 add.u32 %r3, %r2, 1;
                 atom.global.cas.b32 %r1, [%out], %r2, %r3;
                 setp.ne.u32 %p0, %r1, %r2;
                 @%p0 bra again;
                 <<|bar.sync 0;>>
                 ld.global.u32 %r1, [%out];)",
              kOneBlock, "data race");
}

TEST(Race, ALoadBesideAnExchangeIsAWarningOnlyWithinABlock) {
  const std::string body = R"(ld.global.u32 %r0, [%out];
                              <<|bar.sync 0;>>
                              @%first atom.global.exch.b32 %r1, [%out], 1;)";
  ExpectTwins(body, kOneBlock, "^warning: data race");
  EXPECT_THAT(Simulator(KernelOf(Side(body, true))).Run(0, kManyBlocks),
              testing::StartsWith("tenon_launch: data race"));
}

TEST(Race, TheReadOnlyCacheIgnoresBarriers) {
  ExpectTwins("st.global.u32 [%own_out], %t; bar.sync 0; ld.global<<.nc|>>.u32 %r0, [%own_out];",
              kOneBlock, "read-only cache");
}

TEST(Race, AVectorsDiscardedBytesDoNotRace) {
  ExpectTwins(R"(and.b64 %d0, %own_out, -16;
                 and.b32 %r4, %t, 3;
                 setp.eq.u32 %p0, %r4, 0;
                 @%p0 ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%d0];
                 @!%p0 mov.u32 %r0, 5;
                 <<@%p0 add.u32 %r0, %r0, %r1;|>>
                 st.global.u32 [%own_out], %r0;)",
              kOneBlock, "data race");
}

// Each block writes its words, and the last to arrive reads block 0's and 19's.
std::string LastBlock(const std::string& arrive) {
  return R"(st.global.u32 [%own_out], %t;
            bar.sync 0;
            @!%first exit;)" +
         arrive + R"(
            setp.ne.u32 %p0, %r0, 19;
            @%p0 exit;
            ld.global.u32 %r1, [%out + 252];
            ld.global.u32 %r1, [%out + 5116];
            st.global.u32 [%out + 8192], 0;)";
}

TEST(Flag, NeedsARelease) {
  ExpectTwins(LastBlock("atom.<<acquire|acq_rel>>.gpu.global.add.u32 %r0, [%out + 8192], 1;"),
              kManyBlocks, "data race");
}

TEST(Flag, NeedsAnAcquire) {
  ExpectTwins(LastBlock("atom.<<release|acq_rel>>.gpu.global.add.u32 %r0, [%out + 8192], 1;"),
              kManyBlocks, "data race.*read a flag with no acquire");
}

TEST(Flag, FencesStandInForBoth) {
  const std::string add = "atom.global.add.u32 %r0, [%out + 8192], 1;";
  ExpectTwins(LastBlock("fence.acq_rel.<<cta|gpu>>;" + add + "membar.gl;"), kManyBlocks,
              "data race");
  ExpectTwins(LastBlock("membar.gl;" + add + "fence.sc.<<cluster|sys>>;"), kManyBlocks,
              "data race");
  ExpectTwins(LastBlock("<<|membar.gl;>>" + add + "membar.gl;"), kManyBlocks, "data race");
}

TEST(Flag, AFenceReleasesOnlyWhatCameBeforeIt) {
  ExpectTwins(R"(<<membar.gl;|>>
                 st.global.u32 [%own_out], %t;
                 <<|membar.gl;>>
                 bar.sync 0;
                 @!%first exit;
                 atom.global.add.u32 %r0, [%out + 8192], 1;
                 membar.gl;
                 setp.eq.u32 %p0, %r0, 19;
                 @%p0 ld.global.u32 %r1, [%out + 252];
                 @%p0 ld.global.u32 %r1, [%out + 5116];)",
              kManyBlocks, "data race");
}

TEST(Flag, AShufflePassesOnWhatOneLaneAcquired) {
  ExpectTwins(R"(setp.eq.u32 %p0, %t, 32;
                 @%p0 st.global.u32 [%out], 5;
                 @%p0 st.release.cta.global.u32 [%out + 4], 1;
                 setp.ne.u32 %p0, %warp, 0;
                 @%p0 exit;
                 again: mov.u32 %r0, 0;
                 @%first ld.acquire.cta.global.u32 %r0, [%out + 4];
                 @!%first ld.relaxed.cta.global.u32 %r0, [%out + 4];
                 setp.eq.u32 %p0, %r0, 0;
                 @%p0 bra again;
                 <<|shfl.sync.idx.b32 %r0, %r0, 0, 31, -1;>>
                 ld.global.u32 %r0, [%out];)",
              kOneBlock, "data race");
}

TEST(Flag, ALockWorksBetweenLanesAndBlocks) {
  const std::string body = R"(
      take: atom.<<relaxed|acquire>>.gpu.global.cas.b32 %r0, [%out + 64], 0, 1;
      setp.ne.u32 %p0, %r0, 0;
      @%p0 bra take;
      ld.global.u32 %r1, [%out];
      add.u32 %r1, %r1, 1;
      st.global.u32 [%out], %r1;
      st.release.gpu.global.u32 [%out + 64], 0;)";
  const tenon_launch_config config = {.grid = {3}, .block = {64}};
  ExpectTwins(body, config, "data race");
  Simulator simulator(KernelOf(Side(body, true)));
  ASSERT_EQ(simulator.Run(1, config), "");
  EXPECT_EQ(simulator.out[0], 192);
}

// Block 0 releases, block 1 changes the flag, and block 2 acquires it afterwards.
TEST(Flag, OnlyAnUpdateContinuesAReleaseSequence) {
  ExpectTwins(R"(again: ld.volatile.global.u32 %r0, [%out + 8];
                 setp.ne.u32 %p0, %r0, %block;
                 @%p0 bra again;
                 setp.eq.u32 %p0, %block, 0;
                 setp.eq.u32 %p1, %block, 1;
                 setp.eq.u32 %p2, %block, 2;
                 @%p0 st.global.u32 [%out], 5;
                 @%p0 st.release.gpu.global.u32 [%out + 4], 1;
                 @%p1 <<st.relaxed.gpu.global|red.global.add>>.u32 [%out + 4], 2;
                 @%p2 ld.acquire.gpu.global.u32 %r0, [%out + 4];
                 @%p2 ld.global.u32 %r0, [%out];
                 red.global.add.u32 [%out + 8], 1;)",
              {.grid = {3}, .block = {1}}, "data race");
}

constexpr char kPeerWord[] =
    "xor.b32 %r0, %rank, 1; mapa.shared::cluster.u32 %r7, %own_shared, %r0;";

TEST(Cluster, ARelaxedBarrierOrdersNoMemory) {
  ExpectTwins(std::string(kPeerWord) + R"(
                 st.shared.u32 [%own_shared], %t;
                 barrier.cluster.arrive<<.relaxed|>>; barrier.cluster.wait;
                 ld.shared::cluster.u32 %r1, [%r7];
                 barrier.cluster.arrive.relaxed; barrier.cluster.wait;)",
              kOneCluster, "data race.*a relaxed one orders no memory");
}

TEST(Cluster, AWriteReachesAPeerOnlyAtClusterScope) {
  const auto body = [](const std::string& release, const std::string& acquire) {
    return std::string(kPeerWord) + R"(
        @%first mbarrier.init.shared.b64 [%shared + 1024], 64;
        fence.mbarrier_init.release.cluster;
        barrier.cluster.arrive.relaxed; barrier.cluster.wait;
        st.shared::cluster.u32 [%r7], %t;
        mapa.shared::cluster.u32 %r6, %shared, %r0;
        mbarrier.arrive.release.)" +
           release + R"(.shared::cluster.b64 _, [%r6 + 1024];
        again: mbarrier.try_wait.parity.acquire.)" +
           acquire + R"(.shared.b64 %p0, [%shared + 1024], 0;
        @!%p0 bra again;
        ld.shared.u32 %r1, [%own_shared];)";
  };
  ExpectTwins(body("<<cta|cluster>>", "cluster"), kOneCluster, "the scope .cluster");
  ExpectTwins(body("cluster", "<<cta|cluster>>"), kOneCluster, "the scope .cluster");
}

TEST(Cluster, APeerMustHaveStarted) {
  ExpectTwins(std::string(kPeerWord) + R"(
                 <<|barrier.cluster.arrive.relaxed; barrier.cluster.wait;>>
                 st.shared::cluster.u32 [%r7], %t;
                 barrier.cluster.arrive; barrier.cluster.wait;)",
              kOneCluster, "peer not running.*may not have started");
}

TEST(Cluster, AnAtomicThatPtxasMiscompilesInAPeerIsNamed) {
  for (const std::string operation : {"<<max|add>>.u64 [%r6], 1", "xor.<<b64|b32>> [%r6], 1",
                                      "add.<<noftz.f16x2|u32>> [%r6], %t"}) {
    ExpectTwins(R"(st.shared.u32 [%own_shared], 0;
                   barrier.cluster.arrive; barrier.cluster.wait;
                   mapa.shared::cluster.u32 %r6, %shared, 0;
                   red.shared::cluster.)" +
                    operation + "; barrier.cluster.arrive; barrier.cluster.wait;",
                kOneCluster, "^warning.*ptxas 13.0 gives this atomic wrong results");
  }
}

TEST(Cluster, AnMbarriersInitialisationNeedsItsFence) {
  ExpectTwins(R"(@%first mbarrier.init.shared.b64 [%shared], 128;
                 <<|fence.mbarrier_init.release.cluster;>>
                 barrier.cluster.arrive.relaxed; barrier.cluster.wait;
                 mapa.shared::cluster.u32 %r6, %shared, 0;
                 mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r6];
                 barrier.cluster.arrive; barrier.cluster.wait;)",
              kOneCluster, "whose initialisation it does not follow");
  ExpectTwins(R"(fence.mbarrier_init.release.cluster;
                 @%first mbarrier.init.shared.b64 [%shared], 64;
                 <<|fence.mbarrier_init.release.cluster;>>
                 barrier.cluster.arrive.relaxed; barrier.cluster.wait;
                 mbarrier.arrive.shared.b64 _, [%shared];)",
              kOneCluster, "^warning.*whose initialisation it does not follow");
}

TEST(Overlap, OnlyProgrammaticLaunchesOnOneStreamOverlap) {
  Simulator simulator(KernelOf("ld.global.u32 %r0, [%own_out]; st.global.u32 [%own_out], %t;"));
  tenon_launch_config config = kOneBlock;
  ASSERT_EQ(simulator.Run(0, config), "");
  ASSERT_EQ(simulator.Run(0, config), "");
  config.flags = TENON_LAUNCH_PROGRAMMATIC;
  host::Check(tenon_device_synchronize(simulator.device()));
  ASSERT_EQ(simulator.Run(0, config), "");
  EXPECT_THAT(simulator.Run(0, config), testing::HasSubstr("missing grid wait"));
}

TEST(Overlap, ABarrierPassesTheGridWaitOn) {
  Simulator simulator(KernelOf(R"(@%first griddepcontrol.wait;
                                  bar.sync 0;
                                  ld.global.u32 %r0, [%own_out];
                                  add.u32 %r0, %r0, 1;
                                  st.global.u32 [%own_out], %r0;)"));
  tenon_launch_config config = kManyBlocks;
  config.flags = TENON_LAUNCH_PROGRAMMATIC;
  for (int i = 0; i < 3; ++i) ASSERT_EQ(simulator.Run(i, config), "");
  EXPECT_EQ(simulator.out[1279], 3);
}

TEST(Uninitialised, IsAFaultOnlyIfItReachesAResult) {
  const std::string load = "ld.shared.f32 %f0, [%own_shared];";
  const std::string store = "st.global.f32 [%own_out], %f0;";
  ExpectTwins(load + "<<mul.f32 %f0, %f0, 0.0|selp.f32 %f0, %f0, 1.0, 0>>;" + store, kOneBlock,
              "uninitialised read: it reads shared address.*it reaches byte");
  // A maximum hides a NaN, and a minimum of positive numbers hides a large one too.
  ExpectTwins("<<|st.shared.f32 [%own_shared], 3.0;>>" + load + "max.f32 %f0, %f0, 2.0;" + store,
              kOneBlock, "uninitialised read");
  ExpectTwins("<<|st.shared.f32 [%own_shared], 3.0;>>" + load + "min.f32 %f0, %f0, 2.0;" + store,
              kOneBlock, "uninitialised read");
}

TEST(Uninitialised, NamesTheReadThatMatters) {
  Simulator simulator(KernelOf(R"(ld.shared.u32 %r1, [%own_shared];
                                  ld.shared.u32 %r2, [%own_shared + 512];
                                  st.global.u32 [%own_out], %r2;)"));
  ASSERT_NE(simulator.Run(0, kOneBlock), "");
  EXPECT_THAT(simulator.reports[0].places[0].instruction, testing::HasSubstr("%r2"));
}

TEST(Uninitialised, RunningAgainLeavesOneRunsResult) {
  Simulator simulator(KernelOf("ld.shared.u32 %r1, [%own_shared]; red.global.add.u32 [%out], 1;"));
  ASSERT_EQ(simulator.Run(0, kOneBlock), "");
  EXPECT_EQ(simulator.out[0], 128);
}

TEST(Uninitialised, LocalMemory) {
  ExpectTwins(R"(.local .align 4 .b8 array[8];
                 st.local.u32 [array], %t;
                 ld.local.u32 %r0, [array + <<4|0>>];
                 st.global.u32 [%own_out], %r0;)",
              kOneWarp, "uninitialised read: it reads the thread's local memory");
}

TEST(Uninitialised, Registers) {
  ExpectTwins(R"(<<|mov.f32 %f0, 0.0;>>
                 again: add.f32 %f0, %f0, 1.0;
                 add.u32 %t, %t, 64;
                 setp.lt.u32 %p0, %t, 256;
                 @%p0 bra again;
                 st.global.f32 [%own_out], %f0;)",
              kOneWarp, "uninitialised read: it reads a register");
}

TEST(Uninitialised, FreshGlobalMemory) {
  Simulator simulator(KernelOf("red.global.add.u32 [%own_out], 1;"));
  const auto fresh = host::Allocate<uint32_t>(simulator.device(), 32);
  EXPECT_THAT(simulator.Run("k", 0, kOneWarp, fresh.get(), simulator.in),
              testing::HasSubstr("uninitialised read: it reads byte"));
  host::Check(tenon_memory_fill(simulator.device(), fresh.get(), 0, 128, nullptr));
  EXPECT_EQ(simulator.Run("k", 0, kOneWarp, fresh.get(), simulator.in), "");
}

TEST(Bounds, GlobalSharedAndAlignment) {
  ExpectTwins("ld.global.u32 %r0, [%in + <<65536|65532>>];", kOneWarp,
              "address out of range.*offset 65536 of the 65536-byte buffer");
  ExpectTwins("ld.global.u32 %r0, [%in + <<-4|0>>];", kOneWarp, "offset -4 of");
  ExpectTwins("st.global.u32 [<<0|%own_out>>], %t;", kOneWarp, "in no allocation");
  ExpectTwins("st.shared.u32 [%own_shared + <<1924|1920>>], %t;", kOneWarp,
              "launch's 2048 dynamic");
  ExpectTwins("ld.global.v2.u32 {%r0, %r1}, [%in + <<4|8>>];", kOneWarp, "misaligned address");
  ExpectTwins("cvta.param.u64 %d0, in; <<st.u32 [%d0], %t|ld.u32 %r0, [%d0]>>;", kOneWarp,
              "it writes to the kernel's parameters");
}

}  // namespace
}  // namespace tenon::sim
