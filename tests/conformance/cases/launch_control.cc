// Every piece of work runs exactly once. The simulator runs each kernel as sm_90a, with Tenon's
// counter, and as sm_100a, with its model of the instruction.
#include "tenon/launch_control.h"

#include <cstdlib>

#include "tests/conformance/case.h"
#include "tests/conformance/cases/work.h"
#include "tests/conformance/kernels/launch_control.h"

namespace tenon::conform {
namespace {

void LaunchControlLoop(Context& c) {
  const auto state = c.Input<uint64_t>({0});
  const uint32_t width = c.simulated() ? 29 : 2999;
  const auto counts = c.Output<uint32_t>(width * 5);
  const tenon_launch_config config = {.grid = {width, 5}, .block = {128}, .shared_bytes = 16384};
  // One state serves launch after launch.
  for (void* given : {state.data(), state.data(), static_cast<uint64_t*>(nullptr)}) {
    c.Note(given ? "a state" : "a null state");
    counts.Fill(0);
    c.Launch(config, counts, given);
    c.Expect(counts, std::vector<uint32_t>(counts.size(), 128), "each block's count", width);
    c.Expect(state, {0}, "the state");
  }
}

void WorkLoop(Context& c) {
  const auto state = c.Input<uint64_t>({0});
  for (const uint32_t pieces : {0U, 1U, 7U, c.simulated() ? 50U : 20011U}) {
    for (const uint32_t grid : {1U, 7U, pieces + 3}) {
      c.Note(pieces, " pieces on ", grid, " blocks");
      const auto counts = c.Input(std::vector<uint32_t>(pieces + 1));
      c.Launch({.grid = {grid}, .block = {128}, .shared_bytes = TENON_WORK_BYTES}, counts, state,
               pieces);
      c.Expect(counts,
               Tabulate<uint32_t>(pieces + 1, [&](size_t i) { return i < pieces ? 128 : 0; }));
      c.Expect(state, {0}, "the state");
    }
  }
}

void Slots(Context& c, uint32_t slots, tenon_dim3 cluster, uint32_t budget, Flaw flaw) {
  c.Note(slots, " slots, ", Blocks(cluster), " blocks a cluster, at most ", budget, " requests");
  const tenon_dim3 grid = Times(cluster, {c.simulated() ? 5U : 101U, 3, 2});
  const auto counts = c.Input(std::vector<uint32_t>(Blocks(grid)));
  c.Launch({.grid = grid, .block = {33}, .cluster = cluster, .shared_bytes = HalfOfShared(c)},
           counts, host::ClcState(c.device()), slots, budget, 12U, flaw);
  c.Expect(counts, std::vector<uint32_t>(counts.size(), 33), "each block's count");
}

void SlotRace(Context& c) {
  for (const uint32_t slots : {1, 2, 3}) {
    for (const tenon_dim3 cluster : {tenon_dim3{}, {1}, {2}, {1, 2, 2}}) {
      Slots(c, slots, cluster, UINT32_MAX, Flaw::kNone);
    }
  }
}

void StopsEarly(Context& c) {
  for (const uint32_t budget : {0, 1, 2}) Slots(c, 2, {2}, budget, Flaw::kNone);
}

void WorkForms(Context& c) {
  const uint32_t pieces = c.simulated() ? 30 : 3000;
  for (const std::string form : {"work_simple", "work_requested", "work_scheduled"}) {
    for (const uint32_t ahead : {1, 2, 4}) {
      const tenon_dim3 cluster = {1, ahead, 1};
      c.Note(form, ", ", ahead, " blocks a cluster and as many rounds ahead");
      const auto counts = c.Input(std::vector<uint32_t>(size_t{pieces} * ahead));
      c.Launch(c.Kernel(form),
               {.grid = Times(cluster, {3, 2, 2}),
                .block = {72},
                .cluster = cluster,
                .shared_bytes = HalfOfShared(c)},
               counts, host::ClcState(c.device()), pieces, 40U, ahead);
      c.Expect(counts, std::vector<uint32_t>(counts.size(), form == "work_scheduled" ? 40 : 72));
    }
  }
}

// The simulator takes a new seed for each launch.
void RandomLaunches(Context& c) {
  const uint32_t launches = c.simulated() ? (std::getenv("TENON_EXHAUSTIVE") ? 4000 : 100) : 10000;
  constexpr uint32_t kBatch = 100;
  Workloads workloads(c, kBatch);
  for (uint32_t done = 0; done < launches; done += kBatch) {
    workloads.Clear();
    for (uint32_t i = 0; i < kBatch; ++i) workloads.LaunchRandom(nullptr);
    workloads.ExpectRuns(1);
  }
}

TENON_CASES(launch_control) {
  OnBothForms(
      {.name = "launch_control_loop",
       .run = LaunchControlLoop,
       .convention =
           "(u32* counts, u64* state), 128 threads, a 2-D grid, no cluster attribute, 40 bytes of "
           "dynamic shared memory. Between clc_begin and clc_end, each block runs its first piece "
           "and asks with clc_try_cancel until that fails. For block (x, y), every thread adds 1 "
           "to "
           "counts[x + y * nctaid.x] atomically."});
  OnBothForms({.name = "work_loop",
               .run = WorkLoop,
               .convention =
                   "(u32* counts, u64* state, u32 pieces), 128 threads, no cluster attribute, "
                   "TENON_WORK_BYTES of dynamic shared memory. For each piece from work_first and "
                   "work_next, every thread adds 1 to counts[piece] atomically."});
  OnBothForms(
      {.name = "work_forms",
       .run = WorkForms,
       .convention = "Each form of the work loop, in clusters of 1, 2 and 4, with slow readers.",
       .kernel = "work_simple"});
  OnBothForms({.name = "slot_race",
               .run = SlotRace,
               .convention = "1 to 3 multicast requests in flight, with slow readers.",
               .kernel = "launch_control_slots"});
  OnBothForms({.name = "stops_asking_early",
               .run = StopsEarly,
               .convention = "Each cluster makes at most 0, 1 or 2 requests.",
               .kernel = "launch_control_slots"});
  OnBothForms({.name = "random_launches",
               .run = RandomLaunches,
               .convention = "Random grids, cluster shapes and delays, through the requests and "
                             "each form of the work loop: 10,000 launches on a GPU.",
               .kernel = "launch_control_slots"});
}

TENON_CASES(launch_control_twins) {
  const auto twin = [](const char* name, const char* target, uint32_t slots, Flaw flaw,
                       const char* must_fail) {
    Register({.family = "launch_control",
              .name = name,
              .run = [=](Context& c) { Slots(c, slots, {2}, UINT32_MAX, flaw); },
              .convention = "A broken twin of slot_race.",
              .kernel = "launch_control_slots",
              .backends = kSimOnly,
              .target = target,
              .must_fail = must_fail});
  };
  twin("slot_reused_early", "", 1, Flaw::kReusesSlotEarly, "data race|buffer in use");
  twin("slot_reused_early_sm_100a", "sm_100a", 1, Flaw::kReusesSlotEarly,
       "data race|buffer in use");
  twin("failure_read_as_done", "sm_100a", 3, Flaw::kDropsAnswersAfterFailure, "each block's count");
  twin("request_after_failure", "sm_100a", 1, Flaw::kAsksAfterFailure,
       "after it has seen one fail");
  twin("never_ends", "sm_90a", 1, Flaw::kNeverEnds, "peer not running");

  for (const auto& [name, must_fail] :
       {std::pair{"cancel_reads_failure", "of a failed request"},
        {"cancel_reads_early", "buffer in use"},
        {"cancel_multicast_after_exit", "has exited"},
        {"cancel_into_peer", "only the block's own|this block's own"}}) {
    Register({.family = "launch_control",
              .name = name,
              .run =
                  [](Context& c) {
                    c.Launch({.grid = {2}, .block = {1}, .cluster = {2}, .shared_bytes = 32},
                             c.Output<uint32_t>(1));
                  },
              .convention = "An undefined use of the instruction.",
              .backends = kSimOnly,
              .target = "sm_100a",
              .must_fail = must_fail});
  }
}

TENON_CASE(launch_control, state_not_zeros, "The state was never cleared.", .kernel = "work_loop",
           .backends = kSimOnly, .target = "sm_90a", .must_fail = "trap") {
  c.Launch({.grid = {2}, .block = {32}, .shared_bytes = TENON_WORK_BYTES}, c.Output<uint32_t>(4),
           c.Output<uint64_t>(1), 4U);
}

// As a launch leaves it while some of its clusters have yet to start.
Buffer<uint64_t> StateOfAnotherLaunch(Context& c) {
  const auto state = c.Input<uint64_t>({0});
  c.Launch(c.Kernel("work_skipped"), {.grid = {2}, .block = {32}, .shared_bytes = TENON_WORK_BYTES},
           c.Output<uint32_t>(1), state, 3U, c.Input<uint32_t>({0}));
  return state;
}

TENON_CASE(launch_control, work_loop_traps_on_a_shared_state, "Another launch has started on it.",
           .kernel = "work_loop", .target = "sm_90a", .must_fail = "a kernel faulted|trap") {
  c.Launch({.grid = {2}, .block = {128}, .shared_bytes = TENON_WORK_BYTES}, c.Output<uint32_t>(8),
           StateOfAnotherLaunch(c), 8U);
}

TENON_CASE(launch_control, request_traps_on_a_shared_state, "Another launch has started on it.",
           .kernel = "launch_control_loop", .target = "sm_90a",
           .must_fail = "a kernel faulted|trap") {
  c.Launch({.grid = {8}, .block = {128}, .shared_bytes = 40}, c.Output<uint32_t>(8),
           StateOfAnotherLaunch(c));
}

TENON_CASE(launch_control, cancel_instruction,
           "A block asks until it fails. Requests fail while work is pending, and none is lost.",
           .backends = kSimOnly, .target = "sm_100a") {
  const auto counts = c.Input(std::vector<uint32_t>(size_t{20} * 7 * 3));
  const auto failures = c.Input<uint32_t>({0});
  const tenon_launch_config config = {
      .grid = {20, 7, 3}, .block = {1}, .shared_bytes = HalfOfShared(c)};
  c.Launch(config, counts, failures);
  c.Expect(counts, std::vector<uint32_t>(counts.size(), 1));
  // Each block that started failed once. With no early failure, only the resident ones start.
  const uint32_t started = failures.Read()[0];
  c.Check(started > host::GetOccupancy(c.Kernel(), config).clusters && started < counts.size() / 2,
          started, " blocks started");
}

}  // namespace
}  // namespace tenon::conform
