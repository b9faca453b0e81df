#include "intrinsics/sim/machine/racing_loads.h"

#include "intrinsics/sim/machine/reruns.h"

namespace tenon::sim {
namespace {

constexpr size_t kMostVectors = 1 << 20;
constexpr size_t kMostSuspects = 8;
// It changes a number's lowest bits and its exponent, in every format.
constexpr std::byte kScrambling{0x55};

}  // namespace

bool RacingLoads::Note(const Stamp& load, const std::byte* bytes, uint32_t count) {
  if (scrambles()) return false;
  const auto address = reinterpret_cast<uintptr_t>(bytes);
  const uint32_t skipped = address % kVectorBytes;
  for (const uint32_t lane : EachLane(racing_bytes_.size() < kMostVectors ? load.lanes : 0)) {
    racing_bytes_[{address - skipped, load.cluster, +load.site, +load.warp, lane}] |=
        ((1U << count) - 1) << skipped;
  }
  return !reports_.contains(load.site);
}

void RacingLoads::Scramble(const Origin& load, const std::byte* address, std::byte* vector) const {
  const auto found = first_run_->racing_bytes_.find(
      {reinterpret_cast<uintptr_t>(address), load.cluster, load.site, load.warp, load.lane});
  if (found == first_run_->racing_bytes_.end() || only_site_.value_or(load.site) != load.site)
    return;
  for (const uint32_t byte : EachLane(found->second)) vector[byte] ^= kScrambling;
}

void RacingLoads::Check(Launch& launch) {
  RacingLoads& loads = launch.racing_loads;
  if (loads.reports_.empty()) return;
  Report& first = loads.reports_.begin()->second;
  if (launch.program.allocates) first.Fail();
  Reruns reruns(launch);
  const auto matters = [&](std::optional<uint32_t> only_site) {
    const Origin anywhere = {.cluster = launch.grid.first_serial};
    return reruns.Differs(anywhere, [&](Launch& again) {
      again.racing_loads.first_run_ = &loads;
      again.racing_loads.only_site_ = only_site;
    });
  };
  if (!matters(std::nullopt)) return;
  size_t tried = 0;
  for (auto& [site, report] : loads.reports_) {
    if (loads.reports_.size() == 1 || ++tried > kMostSuspects) break;
    if (matters(site)) report.Fail();
  }
  first.Fail();
}

}  // namespace tenon::sim
