// Mistakes in passing a tile between TMA, wgmma, ldmatrix and stmatrix.
#include "tests/unit/sim/copy_fixture.h"
#include "tests/unit/sim/twins.h"

namespace tenon::sim {
namespace {

constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;

const std::string kLoad =
    R"(@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
    [%tile], [%map, {0, 0}], [%bar];
    @%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 16384;)";
const std::string kStore = R"(@%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group
    [%map, {0, 0}], [%tile];
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)";
const std::string kCommit = "wgmma.commit_group.sync.aligned;";
const std::string kWaitForMultiplies = "wgmma.wait_group.sync.aligned 0;";

std::string WaitFor(const std::string& parity) {
  return "{ again: mbarrier.try_wait.parity.shared.b64 %p, [%bar], " + parity +
         "; @!%p bra again; }";
}

// A starts the tile, and B lies at `offset` in it. N is 16.
std::string Multiply(uint32_t offset, bool transposed = false, uint32_t stride = 1024) {
  return "shr.u32 %a, %tile, 4; cvt.u64.u32 %y, %a; or.b64 %x, %y, " +
         std::to_string(kSwizzle128 | uint64_t{1024 / 16} << 32) + "; add.u64 %y, %y, " +
         std::to_string(kSwizzle128 | uint64_t{stride / 16} << 32 | offset / 16) +
         R"(; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k16.f16.f16.f16
              {%sum0, %sum1, %sum2, %sum3}, %x, %y, 0, 1, 1, 0, )" +
         (transposed ? "1;" : "0;");
}

// %a becomes the first piece of row %thread, under the swizzle of that span.
std::string RowAddress(uint32_t span) {
  return "mul.lo.u32 %a, %thread, " + std::to_string(span) +
         "; shr.u32 %b, %a, 3; and.b32 %b, %b, " + std::to_string(span - 16) +
         "; xor.b32 %a, %a, %b; add.u32 %a, %a, %tile;";
}

class TilePipeline : public CopyTest {
 protected:
  TilePipeline() {
    threads_ = 128;
    map_ = {.element = TENON_ELEMENT_F16,
            .rank = 2,
            .sizes = {64, 128},
            .pitches = {128},
            .box = {64, 128},
            .swizzle_bytes = 128};
  }

  void ExpectTwins(const std::string& body, const std::string& pattern) {
    const std::string registers = ".reg .b32 %sum<4>;";
    EXPECT_EQ(Run(registers + Side(body, true)), "");
    EXPECT_THAT(Run(registers + Side(body, false)), testing::ContainsRegex(pattern));
  }

  const std::string loaded_ = kLoad + WaitFor("0");
  const std::string finish_ = kCommit + kWaitForMultiplies;
};

TEST_F(TilePipeline, AMultiplyWaitsForItsTile) {
  const std::string multiply = Multiply(0) + finish_;
  ExpectTwins(kLoad + "<<|" + WaitFor("0") + ">>" + multiply, "^buffer in use");
  // A fresh mbarrier lets a wait for parity 1 pass.
  ExpectTwins("<<" + WaitFor("1") + "bar.sync 0;" + kLoad + "|" + loaded_ + ">>" + multiply,
              "^buffer in use");
}

TEST_F(TilePipeline, AStageIsReleasedAfterItsMultiplysWait) {
  ExpectTwins(loaded_ + Multiply(0) + kCommit + "<<|" + kWaitForMultiplies + ">> bar.sync 0;" +
                  kLoad + WaitFor("1") + kWaitForMultiplies,
              "^buffer in use.*wgmma.wait_group");
}

TEST_F(TilePipeline, AProducerWaitsBeforeItRefills) {
  ExpectTwins(kLoad + "<<|" + WaitFor("0") + "bar.sync 0;>>" + kLoad + WaitFor("1"),
              "^buffer in use");
}

TEST_F(TilePipeline, AStoreFollowsABarrierOverItsWriters) {
  threads_ = 32;
  ExpectTwins(RowAddress(128) + R"(stmatrix.sync.aligned.m8n8.x1.shared.b16 [%a], {%thread};
                                   fence.proxy.async; <<|bar.sync 0;>>)" +
                  kStore,
              "^data race");
}

TEST_F(TilePipeline, AnMbarrierCountsEveryArrival) {
  ExpectTwins(R"(@%first mbarrier.init.shared.b64 [%bar], <<127|128>>; bar.sync 0;
                 mbarrier.arrive.shared.b64 _, [%bar];)" +
                  WaitFor("0"),
              "^barrier misuse: warning.*before any thread has waited for phase 0");
}

TEST_F(TilePipeline, LdmatrixHasTheCopysSwizzle) {
  ExpectTwins(loaded_ + "<<" + RowAddress(32) + "|" + RowAddress(128) +
                  ">> ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%c}, [%a];",
              "ldmatrix's address pattern has the 32-byte swizzle, but .* the 128-byte swizzle");
}

TEST_F(TilePipeline, AStoreHasTheSwizzleOfStmatrix) {
  ExpectTwins("<<" + RowAddress(64) + "|" + RowAddress(128) + R"(>>
                  stmatrix.sync.aligned.m8n8.x1.shared.b16 [%a], {%thread};
                  fence.proxy.async; bar.sync 0;)" +
                  kStore,
              "map has the 128-byte swizzle, but .* the 64-byte swizzle");
}

TEST_F(TilePipeline, StepsAlongKDoNotOverlap) {
  const auto steps = [](uint32_t step, bool transposed, uint32_t stride = 1024) {
    return Multiply(0, transposed, stride) + Multiply(step, transposed, stride);
  };
  const auto expect = [&](const std::string& broken, const std::string& fixed) {
    ExpectTwins(loaded_ + "<<" + broken + "|" + fixed + ">>" + finish_,
                "^overlapping operands: warning.*one part of B");
  };
  expect(steps(16, false), steps(32, false));
  expect(steps(2048, true, 2048), steps(2048, true));
  expect(steps(1024, true), steps(0, true));
  expect(steps(16, false), Multiply(0) + kCommit + Multiply(16));
}

}  // namespace
}  // namespace tenon::sim
