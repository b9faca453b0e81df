#include "tests/unit/sim/copy_fixture.h"

namespace tenon::sim {
namespace {

class TileSwizzle : public CopyTest {
 protected:
  // TMA writes 64 rows with that swizzle, and a wgmma reads them with the 128-byte one.
  std::string Multiply(uint32_t swizzle) {
    threads_ = 128;
    map_ = {.element = TENON_ELEMENT_U16,
            .rank = 2,
            .sizes = {64, 256},
            .pitches = {128},
            .box = {swizzle / 2, 64 * 128 / swizzle},
            .swizzle_bytes = swizzle};
    return Run(R"(
      @%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%tile], [%map, {0, 0}], [%bar];
      @!%first bra arrived;)" +
               Await(8192) + R"(
      arrived: bar.sync 0;
      mad.wide.u32 %x, %tile, 1, 0;
      shr.u64 %x, %x, 4;
      or.b64 %x, %x, 0x4000004000000000;
      wgmma.fence.sync.aligned;
      wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%a, %b, %c, %d}, %x, %x, 0, 1, 1, 0, 0;
      wgmma.commit_group.sync.aligned;
      wgmma.wait_group.sync.aligned 0;)");
  }
};

TEST_F(TileSwizzle, ADescriptorHasThatOfTheCopy) {
  EXPECT_EQ(Multiply(128), "");
  EXPECT_THAT(
      Multiply(64),
      testing::HasSubstr("warning: swizzle mismatch: A's descriptor has the 128-byte swizzle, "
                         "but the tile was written with the 64-byte swizzle"));
}

}  // namespace
}  // namespace tenon::sim
