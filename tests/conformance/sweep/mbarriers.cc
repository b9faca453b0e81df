// Oracles for mbarrier operations: a phase completes at exactly the last arrival or byte it lacks.
#include "tests/conformance/sweep/sweep.h"

namespace tenon::conform {
namespace {

constexpr uint32_t kCount = 3;
constexpr uint32_t kBytes = 48;

// The spare mbarrier of one block, and what each test of it must say.
class Watch {
 public:
  Watch(Context& c, uint32_t rank) : script(c, 2), c_(c), rank_(rank) {}

  size_t Do(std::string_view name, uint32_t amount = 1) {
    return script.Add(name,
                      {{"mbarrier", kSpareMbarrier},
                       {"count", amount},
                       {"bytes", amount},
                       {"parity", amount},
                       {"state", 0},
                       {"nanoseconds", 1000}},
                      rank_);
  }
  void Expect(size_t step, uint64_t result) { expected_[step] = result; }
  void ExpectPhase(uint32_t parity, bool complete) {
    Expect(Do("mbarrier_test_wait_parity_relaxed", parity), complete);
  }
  // The phase completes with these arrivals and then these bytes, and no sooner.
  void Finish(uint32_t parity, uint32_t arrivals, uint32_t bytes) {
    Do("mbarrier_arrive_count", arrivals - 1);
    ExpectPhase(parity, false);
    Do("mbarrier_arrive_count", 1);
    if (bytes != 0) {
      Do("mbarrier_complete_tx_cluster", bytes - 1);
      ExpectPhase(parity, false);
      Do("mbarrier_complete_tx_cluster", 1);
    }
    ExpectPhase(parity, true);
  }
  void Run() {
    script.Run();
    for (const auto& [step, result] : expected_) {
      c_.Check(script.Result(step) == result, "step ", step, " gave ", script.Result(step),
               ", not ", result);
    }
  }

  Script script;

 private:
  Context& c_;
  uint32_t rank_;
  std::map<size_t, uint64_t> expected_;
};

// Block 0 makes the call, on block 1's mbarrier if it can.
void CheckUpdate(Context& c, const Function& f) {
  const uint32_t rank = f.Has("peer");
  const bool counted = f.params.ends_with("count");
  const uint32_t arrivals = !f.Has("arrive") ? 0 : counted ? kCount : 1;
  Watch watch(c, rank);
  if (f.Has("complete_tx")) watch.Do("mbarrier_expect_tx_cluster", 2 * kBytes);
  const size_t call = watch.script.Add(
      f.name, {{"mbarrier", InBlock(rank, kSpareMbarrier)}, {"count", kCount}, {"bytes", kBytes}});
  if (f.Has("no_complete")) {
    watch.Expect(watch.Do("mbarrier_pending_count"), kSpareArrivals);
    watch.script.Feed("state", call);
  }
  watch.Finish(0, kSpareArrivals - arrivals, f.Has("tx") ? kBytes : 0);
  if (f.Has("state") && !f.Has("no_complete")) {
    watch.Expect(watch.Do("mbarrier_test_wait"), true);
    watch.script.Feed("state", call);
  }
  watch.Finish(1, kSpareArrivals - (f.Has("drop") ? arrivals : 0), 0);
  watch.Run();
}

void CheckWait(Context& c, const Function& f) {
  Watch watch(c, 0);
  for (const uint32_t parity : {0, 1, 0}) {
    for (const bool complete : {false, true}) {
      const size_t arrival = watch.Do("mbarrier_arrive_count_state", kSpareArrivals / 2);
      watch.Expect(watch.Do(f.name, parity), complete);
      watch.script.Feed("state", arrival);
    }
  }
  watch.Run();
}

}  // namespace

TENON_CASES(mbarriers) {
  RegisterSweep(
      {"mbarrier_forms", "mbarriers",
       [](Context& c, const Function& f) { (f.Has("wait") ? CheckWait : CheckUpdate)(c, f); },
       // The no_complete cases check it.
       [](const Function& f) { return !f.Has("pending_count"); }});
}

}  // namespace tenon::conform
