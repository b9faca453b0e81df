// cp.async, bulk copies without a tensor map, st.async, red.async and st.bulk.
#include "tests/unit/sim/copy_fixture.h"

namespace tenon::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using CpAsync = CopyTest;
using BulkCopy = CopyTest;
using PeerWrite = CopyTest;

const std::string kLoad = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes";
const std::string kStore = "cp.async.bulk.global.shared::cta.bulk_group";
const std::string kFinish = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
const std::string kFinishReading = "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;";
// %c and %d become the other block's tile and mbarrier.
const std::string kOther = R"(xor.b32 %a, %rank, 1; mapa.shared::cluster.u32 %c, %tile, %a;
                              mapa.shared::cluster.u32 %d, %bar, %a;)";

TEST_F(CpAsync, CopiesEachSizeAndFillsTheRestWithZeros) {
  Put<uint32_t>(global_before_, 0, {0x04030201, 0x08070605, 3, 4});
  ASSERT_EQ(Run(R"(mov.u64 %x, 0; setp.eq.u32 %p, 1, 1;
                   cp.async.ca.shared.global [%tile], [%global], 4;
                   cp.async.ca.shared::cta.global.L2::128B [%tile+8], [%global+8], 8;
                   cp.async.cg.shared.global.L2::cache_hint [%tile+16], [%global], 16, 5, %x;
                   cp.async.ca.shared.global [%tile+32], [%x], 4, %p;
                   cp.async.ca.shared.global [%tile+36], [%global], 4, !%p;
                   cp.async.ca.shared.global [%tile+40], [%x], 4, 0;
                   cp.async.wait_all;)"),
            "");
  EXPECT_THAT(Get<uint32_t>(tiles_, 0, 12), ElementsAre(0x04030201, 0xeeeeeeee, 3, 4, 0x04030201, 5,
                                                        0, 0, 0, 0x04030201, 0, 0xeeeeeeee));
}

TEST_F(CpAsync, AWaitCoversOnlyTheOlderCommittedGroups) {
  const std::string copies = R"(cp.async.cg.shared.global [%tile], [%global], 16;
      cp.async.commit_group;
      cp.async.cg.shared.global [%tile+16], [%global], 16;
      cp.async.commit_group;
      cp.async.cg.shared.global [%tile+32], [%global], 16;)";
  const auto reads = [&](const char* pending, const char* offset) {
    return Run(copies + "cp.async.wait_group " + pending + "; ld.shared.u32 %a, [%tile+" + offset +
               "]; cp.async.wait_all;");
  };
  EXPECT_EQ(reads("1", "0"), "");
  EXPECT_THAT(reads("1", "16"), HasSubstr("cp.async.wait_group"));
  EXPECT_EQ(reads("0", "16"), "");
  EXPECT_THAT(reads("0", "32"), HasSubstr("cp.async.wait_group"));
}

TEST_F(CpAsync, AnotherThreadNeedsABarrierAfterTheWait) {
  threads_ = 2;
  const std::string copy = "@%first cp.async.cg.shared.global [%tile], [%global], 16;";
  const std::string read = "@!%first ld.shared.u32 %a, [%tile];";
  EXPECT_EQ(Run(copy + "cp.async.wait_all; barrier.sync 0;" + read), "");
  EXPECT_NE(Run(copy + "barrier.sync 0; cp.async.wait_all;" + read), "");
}

TEST_F(CpAsync, ArrivesOnAnMbarrier) {
  threads_ = 2;
  const std::string copy = "@%first cp.async.cg.shared.global [%tile], [%global+32], 16;";
  const std::string arrive = "@%first cp.async.mbarrier.arrive.noinc.shared.b64 [%bar];";
  const std::string read = R"(again: mbarrier.try_wait.parity.shared.b64 %p, [%bar], 0;
                              @!%p bra again; ld.shared.u32 %a, [%tile];)";
  EXPECT_EQ(Run(copy + arrive + read), "");
  EXPECT_EQ(Tile(), "2");
  EXPECT_NE(Run(arrive + copy + read), "");
  const std::string delay = "@%first cp.async.mbarrier.arrive.shared.b64 [%bar];";
  EXPECT_EQ(Run(copy + delay + "@%first mbarrier.arrive.shared.b64 _, [%bar];" + read), "");
  EXPECT_THAT(Run(copy + delay + read), StartsWith("deadlock"));
}

TEST_F(CpAsync, ItsWritesNeedAProxyFenceBeforeABulkCopy) {
  const std::string copy = "cp.async.cg.shared.global [%tile], [%global], 16; cp.async.wait_all;";
  const std::string store = kStore + " [%global+64], [%tile], 16;" + kFinish;
  EXPECT_EQ(Run(copy + "fence.proxy.async;" + store), "");
  EXPECT_THAT(Run(copy + store), HasSubstr("proxy"));
}

TEST_F(CpAsync, MayBeInFlightAtExit) {
  EXPECT_EQ(Run("cp.async.cg.shared.global [%bar+16], [%global], 16; cp.async.commit_group;"), "");
}

TEST_F(CpAsync, RefusesBadSizesAndAddresses) {
  EXPECT_THAT(Run("cp.async.ca.shared.global [%tile], [%global], 8, 9;"),
              HasSubstr("source size is 9"));
  EXPECT_THAT(Run("cp.async.ca.shared.global [%tile], [%global+4], 8;"), StartsWith("misaligned"));
  EXPECT_THAT(Run("cp.async.cg.shared.global [%tile], [%global], 8;"), HasSubstr("must be 16"));
}

TEST_F(BulkCopy, LoadsAndCountsItsBytes) {
  const std::string load = kLoad + " [%tile+16], [%global+48], 32, [%bar];";
  EXPECT_EQ(Run("cp.async.bulk.prefetch.L2.global [%global], 64;" + load + Await(32)), "");
  EXPECT_EQ(Tile(), ". 3 4");
  EXPECT_NE(Run(load + Await(16)), "");
  EXPECT_NE(Run(load + Await(48)), "");
  EXPECT_THAT(Run(load + "ld.shared.u32 %a, [%tile+44];" + Await(32)), HasSubstr("mbarrier"));
  EXPECT_THAT(Run(load + "st.global.u32 [%global+48], 1;" + Await(32)), HasSubstr("mbarrier"));
}

TEST_F(BulkCopy, MulticastsToTheMaskAlone) {
  blocks_ = 4;
  const auto load = [&](const std::string& mask) {
    return Run("setp.eq.u32 %p, %rank, 0; mov.b16 %h, " + mask + "; @%p " + kLoad +
               ".multicast::cluster [%tile], [%global+16], 16, [%bar], %h;"
               "shr.u32 %a, " +
               mask + ", %rank; and.b32 %a, %a, 1; setp.eq.u32 %p, %a, 0; @%p bra done;" +
               Await(16) + "done:");
  };
  EXPECT_EQ(load("10"), "");
  EXPECT_THAT((std::array{Tile(0), Tile(1), Tile(2), Tile(3)}), ElementsAre("", "1", "", "1"));
  EXPECT_EQ(load("0"), "");
  EXPECT_THAT(load("16"), HasSubstr("rank"));
}

TEST_F(BulkCopy, AWaitForReadsFreesTheSourceAlone) {
  NumberTile();
  const std::string store = kStore + " [%global+32], [%tile+16], 32;";
  const std::string reuse = "st.shared.u32 [%tile+16], 0;",
                    read = "ld.global.u32 %a, [%global+32];";
  EXPECT_EQ(Run(store + kFinish + reuse + read), "");
  EXPECT_EQ(Stored(), "2<1 3<2");
  EXPECT_EQ(Run(store + kFinishReading + reuse), "");
  EXPECT_THAT(Run(store + kFinishReading + read), HasSubstr("without .read"));
  EXPECT_THAT(Run(store + "cp.async.bulk.wait_group 0;" + reuse), HasSubstr("wait_group.read"));
  EXPECT_THAT(Run(store + "cp.async.bulk.commit_group; cp.async.bulk.wait_group 1;" + reuse),
              HasSubstr("wait_group.read"));
}

TEST_F(BulkCopy, AStoreMustHaveReadItsSourceBeforeTheBlockExits) {
  const std::string store = kStore + " [%global], [%tile], 16;";
  EXPECT_EQ(Run(store + kFinishReading), "");
  EXPECT_THAT(Run(store + "cp.async.bulk.commit_group;"), HasSubstr("exit"));
}

TEST_F(BulkCopy, LanesThatIssueTheSameCopyEachMakeItAndDoNotRace) {
  threads_ = 32;
  Put<uint32_t>(global_before_, 0, {100});
  Put<uint32_t>(tile_before_, 0, {3});
  EXPECT_EQ(Run(kStore + " [%global+16], [%tile], 16;" + kFinish), "");
  EXPECT_EQ(
      Run("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%global], [%tile], 16;" +
          kFinish),
      "");
  EXPECT_THAT(Get<uint32_t>(global_, 0, 1), ElementsAre(100 + 32 * 3));
  EXPECT_EQ(
      Run(kLoad + " [%tile], [%global], 16, [%bar]; @!%first bra done;" + Await(32 * 16) + "done:"),
      "");
  NumberTile();
  EXPECT_THAT(
      Run("mad.lo.u32 %a, %thread, 16, %tile;" + kStore + " [%global], [%a], 16;" + kFinish),
      HasSubstr("wait_group"));
}

TEST_F(BulkCopy, ReductionsFromSeveralBlocksDoNotRace) {
  blocks_ = 2;
  Put<float>(global_before_, 0, {1, 2, 1e-45F, 0});
  Put<float>(tile_before_, 0, {0.5, -4, 1e-45F, 0});
  EXPECT_EQ(
      Run("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%global], [%tile], 16;" +
          kFinish),
      "");
  EXPECT_THAT(Get<float>(global_, 0, 4), ElementsAre(2, -6, 3 * 1e-45F, 0));
}

TEST_F(BulkCopy, AByteMaskKeepsTheOtherBytes) {
  target_ = "sm_100a";
  EXPECT_EQ(Run("mov.b16 %h, 0x8006;" + kStore + ".cp_mask [%global], [%tile], 32, %h;" + kFinish),
            "");
  EXPECT_THAT(Get<uint32_t>(global_, 16, 4),
              ElementsAre(0x10eeee01, 0x10011001, 0x10011001, 0xee011001));
}

TEST_F(BulkCopy, CopiesAndReducesIntoAPeer) {
  blocks_ = 2;
  Put<int32_t>(tile_before_, 0, {1, -2, 3, 4, 0, 0, 0, 0, 2, 2, 2, 2});
  const std::string to_peer =
      ".async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes";
  EXPECT_EQ(Run(kOther + "cp" + to_peer + " [%c+16], [%tile], 16, [%d]; cp.reduce" + to_peer +
                ".min.s32 [%c+32], [%tile], 16, [%d];" + Await(32)),
            "");
  EXPECT_THAT(Get<int32_t>(tiles_, kTileBytes + 16, 8), ElementsAre(1, -2, 3, 4, 1, -2, 2, 2));
  // Its own mbarrier says nothing of the copy that this block sent.
  EXPECT_THAT(Run(kOther + "cp" + to_peer + " [%c+16], [%tile], 16, [%d];" + Await(16) +
                  "st.shared.u32 [%tile], 0;"),
              HasSubstr("mbarrier"));
  EXPECT_THAT(Run("cp" + to_peer + " [%tile+16], [%tile], 16, [%bar];"), HasSubstr("this block"));
  EXPECT_THAT(Run(kOther + "cp" + to_peer + " [%c+16], [%tile], 16, [%bar];"),
              HasSubstr("and the mbarrier in rank"));
}

TEST_F(BulkCopy, RefusesBadSizesAndAddresses) {
  EXPECT_THAT(Run(kLoad + " [%tile], [%global], 24, [%bar];"), HasSubstr("no multiple of 16"));
  EXPECT_THAT(Run(kLoad + " [%tile+8], [%global], 16, [%bar];"), StartsWith("misaligned"));
  EXPECT_THAT(Run(kLoad + " [%tile], [%global+65520], 32, [%bar];"),
              StartsWith("address out of range"));
  EXPECT_THAT(Run(kStore + " [%global], [%tile], 32768;"), StartsWith("address out of range"));
}

TEST_F(PeerWrite, StoresAndReducesOnceTheMbarrierCompletes) {
  blocks_ = 2;
  Put<uint32_t>(tile_before_, 16, {10});
  const std::string writes = kOther + R"(
      st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%c], {%rank, 2, 3, 4}, [%d];
      red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%c+16], 5, [%d];
      red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%c+16], 7, [%d];
  )";
  EXPECT_EQ(Run(writes + Await(24)), "");
  EXPECT_THAT(Get<uint32_t>(tiles_, 0, 5), ElementsAre(1, 2, 3, 4, 22));
  EXPECT_NE(Run(writes + "ld.shared.u32 %a, [%tile+4];" + Await(24)), "");
  EXPECT_THAT(
      Run(kOther + "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%c], 1, [%bar];"),
      HasSubstr("and the mbarrier in rank"));
}

TEST_F(PeerWrite, TheReleaseFormsPublishEarlierWrites) {
  target_ = "sm_100a";
  blocks_ = 2;
  Put<uint32_t>(global_before_, 0, {0});
  const auto hand_over = [&](const std::string& signal) {
    return Run("setp.eq.u32 %p, %rank, 1; @%p bra again; st.global.u32 [%global+16], 7;" + signal +
               R"( [%global], 1; bra done;
               again: ld.acquire.gpu.global.u32 %a, [%global]; setp.eq.u32 %p, %a, 0;
               @%p bra again; ld.global.u32 %a, [%global+16]; done:)");
  };
  EXPECT_EQ(hand_over("st.async.release.gpu.global.u32"), "");
  EXPECT_EQ(hand_over("red.async.release.gpu.global.add.u32"), "");
  EXPECT_NE(hand_over("st.relaxed.gpu.global.u32"), "");
}

TEST_F(CopyTest, StBulkWritesZerosAsAnOrdinaryStoreDoes) {
  target_ = "sm_100a";
  threads_ = 64;
  const std::string zero = "@%first st.bulk.weak.shared::cta [%tile+16], 32, 0;";
  const std::string read = "ld.shared.u32 %a, [%tile+44];";
  EXPECT_EQ(Run(zero + "bar.sync 0;" + read), "");
  EXPECT_EQ(Tile(), ". z z");
  EXPECT_THAT(Run(zero + read), StartsWith("data race"));
  EXPECT_THAT(Run("st.bulk.shared::cta [%tile], 12, 0;"), HasSubstr("no multiple of 8"));
}

}  // namespace
}  // namespace tenon::sim
