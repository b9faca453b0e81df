// Synchronisation faults of kinds that other projects have shipped, compiled as a user would.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/unit/sim/simulator.h"

namespace tenon::sim {
namespace {

using testing::AnyOfArray;

constexpr uint64_t kSeeds = 12;

// Which side of a race comes first is up to the seed, and so for some is the kind.
const std::map<std::string, std::vector<std::string>> kKinds = {
    {"block_exits_while_peer_reads", {"peer not running"}},
    {"clc_multicast_reused_before_peer_reads", {"buffer in use", "data race", "wrong byte count"}},
    {"clc_only_rank_zero_expects", {"deadlock"}},
    {"election_called_by_one_thread", {"deadlock"}},
    {"multicast_blocks_disagree", {"buffer in use"}},
    {"one_trip_loop_loses_arrival", {"deadlock"}},
    {"parity_follows_loop_index", {"buffer in use", "data race", "deadlock"}},
    {"pdl_read_before_wait", {"missing grid wait"}},
    {"peer_address_used_as_local", {"address out of range"}},
    {"reduce_scratch_reused", {"data race"}},
    {"refill_without_proxy_fence", {"missing proxy fence"}},
    {"register_operand_reloaded_in_flight", {"register in flight"}},
    {"shared_workspace_past_allocation", {"address out of range"}},
    {"slot_released_once_per_warp", {"missing proxy fence", "data race"}},
    {"split_k_flag_without_release", {"data race"}},
    {"store_wait_covers_issuer_only", {"buffer in use", "data race"}},
    {"store_without_proxy_fence", {"missing proxy fence"}},
    {"tail_rows_uninitialised", {"uninitialised read"}},
    {"tmem_freed_while_in_use", {"buffer in use", "data race", "tensor memory"}},
};

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<std::string> Names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(TENON_FAULT_SOURCES)) {
    names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

class Fault : public testing::TestWithParam<std::string> {
 protected:
  Fault() {
    std::istringstream source(Contents(source_));
    for (std::string line; std::getline(source, line);) lines_.push_back(line);
  }

  uint32_t Setting(const std::string& name) const {
    const size_t at = lines_[0].find(name + "=");
    return at == std::string::npos ? 1 : std::stoul(lines_[0].substr(at + name.size() + 1));
  }

  // Whether the statement that has this line ends in the mark.
  bool IsMarked(uint32_t line) const {
    while (lines_.at(line - 1).find_first_of(";{}") == std::string::npos) ++line;
    return lines_[line - 1].ends_with("// Reported");
  }

  std::vector<Simulator::Report> Run(const std::string& twin, uint64_t seed) const {
    const std::string target = lines_[0].substr(3, lines_[0].find(':') - 3);
    Simulator simulator(Contents(TENON_FAULT_MODULES "/" + GetParam() + "." + twin + ".ptx"),
                        {.target = target.c_str()});
    const uint32_t launches = Setting("launches");
    for (uint32_t i = 0; i < launches && simulator.reports.empty(); ++i) {
      const std::string outcome =
          simulator.Run(seed, {.grid = {Setting("grid")},
                               .block = {Setting("block")},
                               .cluster = {Setting("cluster")},
                               .shared_bytes = Setting("shared"),
                               .flags = launches > 1 ? TENON_LAUNCH_PROGRAMMATIC : 0U});
      EXPECT_EQ(outcome.empty(), simulator.reports.empty()) << outcome;
    }
    return simulator.reports;
  }

  const std::string source_ = TENON_FAULT_SOURCES "/" + GetParam() + ".cc";
  std::vector<std::string> lines_;
};

TEST_P(Fault, IsAnErrorOnEverySeedWithItsLine) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const auto reports = Run("BROKEN", seed);
    ASSERT_FALSE(reports.empty()) << "seed " << seed;
    const Simulator::Report& report = reports.back();
    SCOPED_TRACE(report.text);
    EXPECT_TRUE(report.is_error);
    EXPECT_THAT(report.kind, AnyOfArray(kKinds.at(GetParam())));
    bool marked = false;
    for (const Simulator::Place& place : report.places) {
      ASSERT_THAT(place.file, testing::EndsWith(GetParam() + ".cc"));
      marked |= IsMarked(place.line);
    }
    ASSERT_TRUE(marked);
  }
}

TEST_P(Fault, HasACleanTwin) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    for (const Simulator::Report& report : Run("FIXED", seed)) FAIL() << report.text;
  }
}

INSTANTIATE_TEST_SUITE_P(Sim, Fault, testing::ValuesIn(Names()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tenon::sim
