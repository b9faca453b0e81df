// Each diagnostic fires on a broken kernel, and never on its correct twin.
#include <gtest/gtest.h>

#include "tests/unit/sim/simulator.h"

namespace tenon::sim {
namespace {

constexpr uint64_t kSeeds = 24;

enum class Caught { kAlways, kOnSomeSeeds };

struct Twin {
  const char* kernel;
  Caught caught;
  std::vector<const char*> report;  // its parts, in order
};

void PrintTo(const Twin& twin, std::ostream* out) { *out << twin.kernel; }

constexpr Caught kAlways = Caught::kAlways;
constexpr Caught kSometimes = Caught::kOnSomeSeeds;

const Twin kTwins[] = {
    {"lost_arrival",
     kAlways,
     {"deadlock", "block (0, 0, 0), threads 0 to 127 wait in", "under tenon_mbarrier_wait_parity",
      "phase 0 of the mbarrier at 0x43f8, which lacks 1 of 128 arrivals"}},
    {"polls_wrong_phase", kAlways, {"deadlock", "in tenon_mbarrier_try_wait_parity for phase 1"}},
    {"split_barrier",
     kAlways,
     {"deadlock", "threads 0 to 95 wait in tenon_bar_sync for barrier 1, which has 96 of 128",
      "threads 96 to 127 wait in tenon_bar_sync for barrier 2, which has 32 of 128"}},
    {"divergent_warp",
     kAlways,
     {"deadlock", "threads 1 to 31 wait in tenon_bar_warp_sync for the rest of their warp"}},
    {"skips_cluster_barrier", kAlways, {"deadlock", "cluster barrier, which has 128 of 256"}},
    {"expects_too_much", kAlways, {"wrong byte count: it expects 2048 and received 1024"}},
    {"expects_one_of_two_boxes", kAlways, {"wrong byte count", "1024"}},
    {"reads_before_load",
     kSometimes,
     {"buffer in use: it reads shared address 0x440", "tenon_cp_async_bulk_tensor_2d_load from",
      "thread (0, 0, 0) may still write", "at block", "thread", "in tenon_ld_shared_u32"}},
    {"reads_before_copy", kAlways, {"buffer in use: it reads", "tenon_cp_async_cg_16"}},
    {"overwrites_store_source", kAlways, {"buffer in use: it overwrites", "may still read"}},
    {"overwrites_store_source_directly",
     kAlways,
     {"buffer in use: the kernel overwrote shared address 0x40c", "may still read"}},
    {"overwrites_load_destination_directly",
     kSometimes,
     {"buffer in use: the kernel overwrote shared address 0x40c", "may still write"}},
    {"refills_wgmma_tile", kAlways, {"buffer in use: it overwrites", "tenon_wgmma_mma_async"}},
    {"exits_under_store", kAlways, {"buffer in use: the block exits", "2d_store"}},
    {"stores_unfenced", kAlways, {"missing proxy fence", "wrote in tenon_st_shared_u32"}},
    {"stores_unfenced_directly", kAlways, {"missing proxy fence", "which the kernel wrote"}},
    {"fences_before_barrier_in_one_thread", kAlways, {"missing proxy fence"}},
    {"multiplies_unfenced_copy",
     kAlways,
     {"missing proxy fence", "wrote in tenon_cp_async_cg_16", "in tenon_wgmma_mma_async"}},
    {"loads_over_unfenced_write", kAlways, {"missing proxy fence: it writes"}},
    {"peer_not_started", kSometimes, {"peer not running", "has not started"}},
    {"peer_exited", kSometimes, {"peer not running", "has exited"}},
    {"peer_address_as_local", kAlways, {"address out of range", "but a peer's"}},
    {"rank_out_of_range", kAlways, {"address out of range: rank 2"}},
    {"shared_overrun", kAlways, {"address out of range: 4 bytes at shared address 0x4400"}},
    {"global_overrun", kAlways, {"address out of range: 16 bytes at offset 1024 overrun"}},
    {"shared_misaligned", kAlways, {"misaligned address", "0x404 is not aligned to 8"}},
    {"global_misaligned", kAlways, {"misaligned address: global"}},
    {"box_misaligned", kAlways, {"misaligned address: the box starts at column 1"}},
    {"converts_accumulator_early",
     kAlways,
     {"accumulator in flight: register 2", "read", "in tenon_cvt_rn_bf16_f32"}},
    {"scales_accumulator_early", kAlways, {"accumulator in flight: register 1", "read"}},
    {"sets_accumulator_early", kAlways, {"accumulator in flight: register 3", "written"}},
    {"never_waits_for_wgmma", kAlways, {"accumulator in flight: the thread exits"}},
    {"mbarrier_not_initialised", kAlways, {"undefined use", "not initialised"}},
    {"lowers_registers_upwards", kAlways, {"undefined use", "from 40 to 48"}},
    {"illegal_immediate", kAlways, {"trap: `registers` is 41"}},
    {"traps",
     kAlways,
     {"trap", "in tenon_trap", "in kernel traps, simulated for sm_90a with seed"}},
};

bool HasInOrder(const std::string& text, const std::vector<const char*>& parts) {
  size_t at = 0;
  for (const char* part : parts) at = text.find(part, at);
  return at != std::string::npos;
}

class Diagnostic : public testing::TestWithParam<Twin> {
 protected:
  std::string Run(uint64_t seed, uint32_t broken) {
    return simulator_.Run(GetParam().kernel, seed,
                          {.grid = {2}, .block = {128}, .cluster = {2}, .shared_bytes = 16384},
                          simulator_.Map(data_, 8, 64, 8), data_, broken);
  }

 private:
  Simulator simulator_{"broken_kernels"};
  uint32_t* data_ = simulator_.Allocate<uint32_t>(256);
};

TEST_P(Diagnostic, SparesTheCorrectTwin) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) ASSERT_EQ(Run(seed, 0), "");
}

TEST_P(Diagnostic, FiresAndReplays) {
  uint64_t caught = 0;
  std::string report;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    report = Run(seed, 1);
    if (HasInOrder(report, GetParam().report) && ++caught == 1) EXPECT_EQ(Run(seed, 1), report);
  }
  EXPECT_GE(caught, GetParam().caught == kAlways ? kSeeds : kSeeds / 4) << report;
}

INSTANTIATE_TEST_SUITE_P(Sim, Diagnostic, testing::ValuesIn(kTwins),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tenon::sim
