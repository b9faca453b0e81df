// Starts clusters and gives their warps turns, as the seed chooses.
//
// Clusters start no sooner than they must. That keeps few in memory, and leaves some for launch
// control to cancel. Races between them are found by order, so they need not overlap.
#include <algorithm>
#include <chrono>

#include "intrinsics/sim/machine/deadlock.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/machine/multiprocessors.h"

namespace tenon::sim {
namespace {

constexpr uint64_t kMostPolls = 1 << 24;
constexpr uint64_t kFirstExamination = 1 << 16;  // instructions with no progress
constexpr uint32_t kHeadStart = 1024;            // rounds
constexpr uint32_t kSweepsPerStart = 16;
constexpr uint32_t kRoundsPerTimeOut = 256;
constexpr uint64_t kTimeOutNanoseconds = 1'000'000;
constexpr uint64_t kInstructionsPerClockRead = 1 << 12;
constexpr auto kHeartbeat = std::chrono::milliseconds(100);

}  // namespace

class Scheduler {
 public:
  explicit Scheduler(Launch& launch)
      : launch_(launch),
        multiprocessors_(launch),
        interleaves_(launch.setting.seed % 2 != 0 && !launch.program.cancels_clusters),
        heartbeat_at_(std::chrono::steady_clock::now() + kHeartbeat) {}

  void Run() {
    uint64_t progress_at = 0, patience = kFirstExamination;
    Start();
    for (uint64_t sweep = 1; !running_.empty(); ++sweep) {
      launch_.progressed = false;
      bool ran = false;
      for (const std::unique_ptr<Cluster>& cluster : running_) {
        ran |= Burst(*cluster, interleaves_ ? 1 + launch_.Random(8) : kHeadStart);
      }
      bool started = false;
      if (!launch_.progressed || sweep % kSweepsPerStart == 0 ||
          (interleaves_ && running_.size() < 4)) {
        started = Start();
      }
      if (!launch_.progressed && !started) {
        const bool examine = launch_.warp_instructions - progress_at > patience;
        if (examine) patience *= 2;
        if (!ran || launch_.polls > kMostPolls || (examine && AllStuck())) {
          DescribeDeadlock(launch_, running_).Fail();
        }
      }
      if (launch_.progressed) {
        progress_at = launch_.warp_instructions;
        patience = kFirstExamination;
        launch_.polls = 0;
      }
      Retire();
      if (running_.empty()) Start();
    }
  }

 private:
  bool AllStuck() {
    return std::ranges::all_of(running_, [](const auto& cluster) { return IsStuck(*cluster); });
  }

  bool Start() {
    if (running_.size() >= launch_.setting.resident_clusters) return false;
    const std::optional<uint32_t> serial = launch_.TakePendingCluster();
    if (!serial) return false;
    if (spare_.empty()) spare_.push_back(std::make_unique<Cluster>());
    Cluster& cluster = *running_.emplace_back(std::move(spare_.back()));
    spare_.pop_back();

    const Grid& grid = launch_.grid;
    cluster.launch = &launch_;
    cluster.serial = *serial;
    cluster.id = PointAt(*serial - grid.first_serial, grid.clusters());
    cluster.blocks.resize(Count(grid.cluster));
    cluster.live_blocks = cluster.blocks.size();
    cluster.remedies.clear();
    cluster.rounds = 0;
    cluster.states.Clear();
    for (uint32_t rank = 0; rank < cluster.blocks.size(); ++rank) StartBlock(cluster, rank);
    return true;
  }

  void StartBlock(Cluster& cluster, uint32_t rank) {
    const Grid& grid = launch_.grid;
    Block& block = cluster.blocks[rank];
    block.cluster = &cluster;
    block.id = grid.BlockId(cluster.serial, rank);
    block.rank = rank;
    block.multiprocessor = multiprocessors_.Admit();
    block.shared_rows.resize(grid.shared_end() / sizeof(Row) + 1);
    block.shared.kind = Region::Kind::kShared;
    block.shared.data = reinterpret_cast<std::byte*>(block.shared_rows.data());
    block.shared.block = &block;
    block.shared.shadow.Reset(grid.shared_end());
    block.exited.clock.Clear();
    block.exited.fences = nullptr;
    block.visitors.clear();
    block.missed_order = {};
    block.states.Clear();
    block.warps.resize(grid.warps());
    block.live_warps = block.warps.size();
    for (uint32_t i = 0; i < block.warps.size(); ++i) {
      block.warps[i].Start(block, i);
      multiprocessors_.PassOnPast(block.warps[i]);
    }
  }

  void Retire() {
    for (std::unique_ptr<Cluster>& cluster : running_) {
      if (cluster->live_blocks != 0) continue;
      while (!cluster->events.empty()) Land(*cluster, /*force=*/true);
      for (const Block& block : cluster->blocks) multiprocessors_.Vacate(block);
      spare_.push_back(std::move(cluster));
    }
    std::erase(running_, nullptr);
  }

  // Lets the events that are due happen, or else with `force` the earliest.
  static void Land(Cluster& cluster, bool force) {
    std::vector<Cluster::Event>& events = cluster.events;
    while (!events.empty()) {
      const auto next = std::ranges::min_element(events, {}, &Cluster::Event::due);
      if (!force && next->due > cluster.rounds) return;
      force = false;
      const std::function<void()> happen = std::move(next->happen);
      events.erase(next);
      happen();
    }
  }

  // False if nothing in it can run.
  bool Burst(Cluster& cluster, uint32_t rounds) {
    const bool progressed_before = launch_.progressed;
    bool ran = false, progressed = false;
    for (uint32_t round = 0; round < rounds && cluster.live_blocks != 0; ++round) {
      const uint64_t polls = launch_.polls;
      launch_.progressed = false;
      bool ready = Round(cluster);
      if (!ready && !cluster.events.empty()) {
        Land(cluster, /*force=*/true);
        ready = true;
      } else if (!ready || cluster.rounds % kRoundsPerTimeOut == 0) {
        ready |= TimeOut(cluster);
      }
      ran |= ready;
      progressed |= launch_.progressed;
      // A cluster that only polls may be waiting for another.
      if (!ready || (launch_.polls != polls && !launch_.progressed && launch_.Random(16) == 0))
        break;
    }
    launch_.progressed = progressed_before || progressed;
    return ran;
  }

  // Each warp that can run gets a turn, unless it lags.
  bool Round(Cluster& cluster) {
    ++cluster.rounds;
    Land(cluster, /*force=*/false);
    const uint32_t blocks = cluster.blocks.size(), warps = cluster.blocks[0].warps.size();
    const uint32_t first_block = launch_.Random(blocks), first_warp = launch_.Random(warps);
    bool ready = false;
    for (uint32_t b = first_block; b < first_block + blocks; ++b) {
      Block& block = cluster.blocks[b < blocks ? b : b - blocks];
      for (uint32_t w = first_warp; w < first_warp + warps; ++w) {
        Warp& warp = block.warps[w < warps ? w : w - warps];
        if (!warp.can_run()) continue;
        ready = true;
        const uint32_t chance = launch_.Random(1 << 12);
        if (chance % 8 == 0) continue;
        warp.Run(1 + (chance % 8 == 1 ? chance >> 8 : chance >> 3));
      }
    }
    if (launch_.warp_instructions >= read_clock_at_) Heartbeat();
    return ready;
  }

  bool TimeOut(Cluster& cluster) {
    bool woke = false;
    for (Block& block : cluster.blocks) {
      for (Warp& warp : block.warps) {
        warp.TimeOut();
        woke |= warp.can_run();
      }
    }
    if (woke) launch_.nanoseconds += kTimeOutNanoseconds;
    return woke;
  }

  void Heartbeat() {
    read_clock_at_ = launch_.warp_instructions + kInstructionsPerClockRead;
    if (const auto now = std::chrono::steady_clock::now(); now >= heartbeat_at_) {
      heartbeat_at_ = now + kHeartbeat;
      launch_.setting.heartbeat(launch_.finished_blocks);
    }
  }

  Launch& launch_;
  Multiprocessors multiprocessors_;
  const bool interleaves_;
  std::vector<std::unique_ptr<Cluster>> running_, spare_;
  uint64_t read_clock_at_ = 0;
  std::chrono::steady_clock::time_point heartbeat_at_;
};

void Launch::Run() { Scheduler(*this).Run(); }

}  // namespace tenon::sim
