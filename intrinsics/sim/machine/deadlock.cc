#include "intrinsics/sim/machine/deadlock.h"

#include <algorithm>
#include <unordered_set>

namespace tenon::sim {
namespace {

// Rounds that may each show a new state, as backing off or taking turns among lanes does.
constexpr uint32_t kMostRounds = 192;
// Rounds with no new state after which every lane has had a turn.
constexpr uint32_t kQuietRounds = 2 * kWarpSize;
constexpr uint32_t kLongestTurn = 1 << 20;
constexpr size_t kMostPlaces = 16;

// Threads of one block that are at one instruction for one reason.
struct Group {
  Origin origin;
  std::string activity;
  std::vector<uint32_t> threads;
};

std::string Ranges(std::vector<uint32_t> threads) {
  constexpr int kMostRanges = 4;
  std::ranges::sort(threads);
  std::string text;
  int ranges = 0;
  for (size_t first = 0, end = 1; first < threads.size(); first = end++) {
    if (++ranges > kMostRanges) return text + " and more";
    while (end < threads.size() && threads[end] == threads[end - 1] + 1) ++end;
    text += Format("%s%u", first == 0 ? "" : ", ", threads[first]);
    if (end - first > 1) text += Format(" to %u", threads[end - 1]);
  }
  return text;
}

std::vector<Group> GroupThreads(const Block& block) {
  std::vector<Group> groups;
  for (const Warp& warp : block.warps) {
    for (const auto& [lanes, pc, text] : warp.Activities()) {
      auto group = std::ranges::find_if(
          groups, [&](const Group& g) { return g.origin.site == pc && g.activity == text; });
      if (group == groups.end()) {
        Origin origin = warp.origin(FirstLane(lanes));
        origin.site = pc;
        group = groups.insert(group, {origin, text});
      }
      for (const uint32_t lane : EachLane(lanes)) {
        group->threads.push_back(warp.index * kWarpSize + lane);
      }
    }
  }
  return groups;
}

std::vector<uint32_t> ExitedThreads(const Block& block, uint32_t threads) {
  std::vector<uint32_t> exited;
  for (uint32_t i = 0; i < threads; ++i) {
    if ((block.warps[i / kWarpSize].live() & LaneBit(i % kWarpSize)) == 0) exited.push_back(i);
  }
  return exited;
}

}  // namespace

bool IsStuck(Cluster& cluster) {
  Launch& launch = *cluster.launch;
  std::unordered_set<uint64_t> seen;
  launch.examining = true;
  uint32_t quiet = 0;
  for (uint32_t round = 0; round < kMostRounds && quiet < kQuietRounds; ++round) {
    if (launch.progressed || !cluster.events.empty()) break;
    const size_t before = seen.size();
    for (Block& block : cluster.blocks) {
      for (Warp& warp : block.warps) {
        warp.TimeOut();
        if (!warp.can_run()) continue;
        warp.Run(kLongestTurn);
        seen.insert(warp.HashState());
      }
    }
    quiet = seen.size() == before ? quiet + 1 : 0;
  }
  launch.examining = false;
  return quiet == kQuietRounds && !launch.progressed;
}

Report DescribeDeadlock(Launch& launch, std::span<const std::unique_ptr<Cluster>> clusters) {
  std::vector<const Cluster*> sorted;
  for (const auto& cluster : clusters) sorted.push_back(cluster.get());
  std::ranges::sort(sorted, {}, &Cluster::serial);

  Report report(launch, Fault::kDeadlock, "no thread can go on");
  std::set<std::pair<uint32_t, std::string>> described;
  size_t more_blocks = 0;
  for (const Cluster* cluster : sorted) {
    for (const Block& block : cluster->blocks) {
      const size_t before = report.places.size();
      for (const auto& [origin, activity, threads] : GroupThreads(block)) {
        const bool is_new = described.emplace(origin.site, activity).second;
        if (report.places.size() == kMostPlaces || (!is_new && cluster != sorted[0])) continue;
        // Each activity starts with a verb in the plural.
        std::string doing = activity;
        if (threads.size() == 1) doing.insert(doing.find(' '), "s");
        report.Also(Format("in %s, thread%s %s %s,", block.Name().c_str(),
                           threads.size() == 1 ? "" : "s", Ranges(threads).c_str(), doing.c_str()),
                    origin);
      }
      more_blocks += block.live_warps != 0 && report.places.size() == before;
      const std::vector<uint32_t> exited = ExitedThreads(block, Count(launch.grid.threads));
      if (cluster == sorted[0] && !exited.empty()) {
        report.cause +=
            Format("; in %s, threads %s have exited", block.Name().c_str(), Ranges(exited).c_str());
      }
    }
  }
  if (more_blocks != 0) report.cause += Format("; %zu more blocks wait too", more_blocks);
  const uint64_t unstarted = Count(launch.grid.blocks) - launch.finished_blocks -
                             clusters.size() * Count(launch.grid.cluster);
  if (static_cast<int64_t>(unstarted) > 0) {
    report.cause += Format("; %zu blocks cannot start until these end", unstarted);
  }
  return report;
}

}  // namespace tenon::sim
