// Tensor maps that a kernel makes or changes, and the fences that they need.
#include <random>

#include "tests/unit/sim/copy_fixture.h"

namespace tenon::sim {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// The map in global memory is at %y.
const std::string kSlot = "add.u64 %y, %global, 32768;";
const std::string kRelease = "fence.proxy.tensormap::generic.release.gpu;";
const std::string kAcquire = "fence.proxy.tensormap::generic.acquire.gpu [%y], 128;";
const std::string kStart = R"(
    cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
        [%tile], [%y, {8, 1}], [%bar];)";
const std::string kLoad = kStart + Await(32);
const std::string kClusterSync = "barrier.cluster.arrive; barrier.cluster.wait;";

// Boxes of one piece by two rows, in rows of 16 pieces.
std::string Build(const std::string& space, const std::string& map) {
  std::string text;
  for (const auto& [field, rest] : {std::pair{"global_address.b64", "%global"},
                                    {"rank.b32", "1"},
                                    {"box_dim.b32", "0, 8"},
                                    {"box_dim.b32", "1, 2"},
                                    {"global_dim.b32", "0, 64"},
                                    {"global_dim.b32", "1, 4"},
                                    {"global_stride.b64", "0, 256"},
                                    {"element_stride.b32", "0, 1"},
                                    {"elemtype.b32", "6"},
                                    {"interleave_layout.b32", "0"},
                                    {"swizzle_mode.b32", "0"},
                                    {"fill_mode.b32", "0"}}) {
    text.append("tensormap.replace.tile.b1024.").append(space).append(".").append(field);
    text.append(" [").append(map).append("], ").append(rest).append(";\n");
  }
  return text;
}

// Copies the parameter's map to %y, which `text` sets.
std::string CopyMap(std::string text) {
  for (int at = 0; at < 128; at += 8) {
    const std::string offset = std::to_string(at);
    text.append("ld.u64 %x, [%map+").append(offset).append("]; st.u64 [%y+").append(offset);
    text.append("], %x;");
  }
  return text;
}

std::string OnlyIf(const std::string& test, const std::string& body) {
  return "{ setp.ne.u32 %p, " + test + "; @%p bra past;" + body + "past: }";
}

class DeviceMap : public CopyTest {
 protected:
  DeviceMap() { Put(global_before_, 32768, std::vector<uint8_t>(128)); }

  const std::string build_ = kSlot + Build("global", "%y");
};

TEST_F(DeviceMap, IsBuiltFromZerosInSharedMemoryAndPublished) {
  threads_ = 32;
  const std::string publish = kSlot + R"(
      mad.lo.u32 %a, %thread, 4, %bar; st.shared.u32 [%a+-128], 0; bar.warp.sync -1;)" +
                              OnlyIf("%thread, 0", Build("shared::cta", "%bar+-128")) + R"(
      tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
          [%y], [%bar+-128], 128;)";
  EXPECT_EQ(Run(publish + kAcquire + OnlyIf("%thread, 5", kLoad)), "");
  EXPECT_THAT(Tile(), StartsWith("11 21 . "));
  EXPECT_THAT(Run(publish + OnlyIf("%thread, 5", kLoad)), HasSubstr("has not acquired it"));
}

TEST_F(DeviceMap, NeedsAReleaseAndThenAnAcquire) {
  EXPECT_EQ(Run(build_ + kRelease + kAcquire + kLoad), "");
  EXPECT_EQ(Tile(), "11 21");
  EXPECT_THAT(Run(build_ + kAcquire + kLoad), HasSubstr("did not release it"));
  EXPECT_THAT(Run(build_ + kRelease + kLoad), HasSubstr("has not acquired it"));
  const std::string acquire_null = "mov.u64 %y, 0;" + kAcquire + kSlot;
  EXPECT_THAT(Run(build_ + kRelease + acquire_null + kLoad), HasSubstr("has not acquired it"));
  EXPECT_THAT(Run(build_ + kAcquire + kRelease + kLoad), HasSubstr("has not acquired it"));
}

TEST_F(DeviceMap, IsStaleAfterEachChange) {
  const std::string change =
      build_ + kRelease + kAcquire + "tensormap.replace.tile.global_stride.b1024.b64 [%y], 0, 512;";
  EXPECT_EQ(Run(change + kRelease + kAcquire + kLoad), "");
  EXPECT_EQ(Tile(), "21 41");
  EXPECT_THAT(Run(change + kLoad), HasSubstr("did not release it"));
  EXPECT_THAT(Run(change + kRelease + kLoad), HasSubstr("has not acquired it"));
}

TEST_F(DeviceMap, OneThreadAcquiresForItsBlockBeforeABarrier) {
  threads_ = 64;
  const std::string built = kSlot + OnlyIf("%thread, 0", build_ + kRelease) + "bar.sync 0;";
  const std::string acquire = OnlyIf("%thread, 0", kAcquire), load = OnlyIf("%thread, 32", kLoad);
  EXPECT_EQ(Run(built + acquire + "bar.sync 0;" + load), "");
  EXPECT_THAT(Run(built + acquire + load), HasSubstr("has not acquired it"));
}

TEST_F(DeviceMap, EachBlockAcquiresWithinTheScopeOfTheRelease) {
  blocks_ = 2;
  const auto run = [&](const std::string& release, const std::string& before,
                       const std::string& after) {
    return Run(kSlot + OnlyIf("%rank, 0", build_ + release + kAcquire) + before + kClusterSync +
               after + kLoad);
  };
  EXPECT_EQ(run(kRelease, "", kAcquire), "");
  EXPECT_THAT(run(kRelease, "", ""), HasSubstr("has not acquired it"));
  EXPECT_THAT(run(kRelease, kAcquire, ""), HasSubstr("has not acquired it"));
  EXPECT_THAT(run(kRelease, "", "fence.proxy.tensormap::generic.acquire.cta [%y], 128;"),
              HasSubstr("has not acquired it"));
  EXPECT_THAT(run("fence.proxy.tensormap::generic.release.cta;", "", kAcquire),
              HasSubstr("did not release it"));
}

TEST_F(DeviceMap, OrdinaryStoresNeedTheFencesToo) {
  map_ = {
      .element = TENON_ELEMENT_U16, .rank = 2, .sizes = {64, 4}, .pitches = {256}, .box = {8, 2}};
  EXPECT_EQ(Run(CopyMap(kSlot) + kRelease + kAcquire + kLoad), "");
  EXPECT_EQ(Tile(), "11 21");
  EXPECT_THAT(Run(CopyMap(kSlot) + kLoad), HasSubstr("did not release it"));
  EXPECT_THAT(Run(CopyMap(".local .align 64 .b8 stack[128]; cvta.local.u64 %y, stack;") + kLoad),
              HasSubstr("__grid_constant__"));
  EXPECT_THAT(Run(CopyMap("cvt.u64.u32 %y, %tile; cvta.shared.u64 %y, %y;") + kLoad),
              HasSubstr("in shared memory"));
}

TEST_F(DeviceMap, IsNotChangedUntilACopyHasReadIt) {
  const std::string started = build_ + kRelease + kAcquire + kStart;
  const std::string change = "tensormap.replace.tile.global_dim.global.b1024.b32 [%y], 1, 3;";
  EXPECT_EQ(Run(started + Await(32) + change), "");
  EXPECT_EQ(Run(started + "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" + change +
                Await(32)),
            "");
  EXPECT_THAT(Run(started + change + Await(32)), HasSubstr("may not have read yet"));
}

TEST_F(DeviceMap, ACopyChecksEachField) {
  const auto with = [&](const std::string& field, const std::string& value) {
    return Run(build_ + "tensormap.replace.tile.b1024." + field + " [%y], " + value + ";" +
               kRelease + kAcquire + kLoad);
  };
  EXPECT_THAT(with("rank.b32", "256"), HasSubstr("rank must be 1 to 5"));
  EXPECT_THAT(with("box_dim.b32", "1, 257"), HasSubstr("size 1 is 257"));
  EXPECT_THAT(with("box_dim.b32", "1, 0"), HasSubstr("size 1 is 0"));
  EXPECT_THAT(with("box_dim.b32", "0, 12"), HasSubstr("rows have 24 bytes"));
  EXPECT_THAT(with("element_stride.b32", "1, 0"), HasSubstr("must be 1 to 8"));
  EXPECT_THAT(with("global_stride.b64", "0, 200"), HasSubstr("stride 0 is 200 bytes"));
  EXPECT_THAT(with("global_address.b64", "8"), HasSubstr("no multiple of 16"));
  EXPECT_THAT(with("global_address.b64", "0"), StartsWith("address out of range"));
  EXPECT_THAT(with("interleave_layout.b32", "1"), HasSubstr("at least 3 dimensions"));
  EXPECT_THAT(with("swizzle_mode.b32", "4"), HasSubstr("no model"));
  EXPECT_THAT(with("elemtype.b32", "16"), HasSubstr("must be 0 to 15"));
  EXPECT_THAT(Run(Build("global", "%global")), HasSubstr("neither zeros nor a tiled map"));
}

TEST_F(DeviceMap, DamageToAnyByteIsSurvived) {
  map_ = {.element = TENON_ELEMENT_U16,
          .rank = 3,
          .sizes = {64, 4, 2},
          .pitches = {256, 1024},
          .box = {8, 2, 1}};
  std::mt19937 random(1);
  int refused = 0;
  for (int at = 0; at < 128; ++at) {
    std::string body = CopyMap(kSlot);
    body.append("st.u8 [%y+").append(std::to_string(at)).append("], ");
    body.append(std::to_string(random() % 2 == 0 ? random() % 256 : random() % 4)).append(";");
    body.append(kRelease).append(kAcquire).append(R"(
        cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%y, {8, 1, 1}], [%tile];
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)");
    refused += RunOnce(body, 0).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 16);
  EXPECT_LT(refused, 112);
}

}  // namespace
}  // namespace tenon::sim
