// However a launch ends its work, it is right itself and so is the next one on its state.
#include "tenon/launch_control.h"
#include "tests/conformance/cases/work.h"

namespace tenon::conform {
namespace {

// Runs the first `count` of `most` pieces, and checks that just those ran.
void RunFirst(Context& c, const std::string& kernel, const tenon_launch_config& config, void* state,
              uint32_t most, uint32_t count) {
  c.Note(kernel, ": ", count, " of ", most, " pieces on ", config.grid.x, " blocks");
  const uint32_t blocks = Blocks(config.cluster);
  const auto counts = c.Input(std::vector<uint32_t>(size_t{most} * blocks));
  c.Launch(c.Kernel(kernel), config, counts, state, most, c.Input<uint32_t>({count}));
  c.Expect(counts, Tabulate<uint32_t>(counts.size(), [&](size_t i) {
             return i / blocks < count ? config.block.x : 0;
           }));
}

// One state of the caller's serves every launch, and nothing clears it in between.
void EndsEarly(Context& c, const std::string& kernel) {
  const auto state = c.Input<uint64_t>({0});
  const uint32_t most = c.simulated() ? 40 : 5000;
  for (int i = 0; i < (c.simulated() ? 12 : 200); ++i) {
    const tenon_dim3 cluster = {static_cast<uint32_t>(c.Random(1, 2))};
    const auto clusters = static_cast<uint32_t>(c.Random(1, most + 2));
    const tenon_launch_config config = {.grid = Times(cluster, {clusters, 1, 1}),
                                        .block = {33},
                                        .cluster = cluster,
                                        .shared_bytes = i % 2 ? HalfOfShared(c) : TENON_WORK_BYTES};
    RunFirst(c, kernel, config, state.data(), most, i == 0 ? 0 : c.Random(0, most));
    if (i % 3 != 2) continue;
    c.Note("requests after ", kernel);
    const auto counts = c.Input(std::vector<uint32_t>(clusters));
    c.Launch(c.Kernel("requests_never_ended"),
             {.grid = {clusters}, .block = {32}, .shared_bytes = 48}, counts, state);
    c.Expect(counts, std::vector<uint32_t>(clusters, 32));
    c.Expect(state, {0}, "the state");
  }
}

void RequestsNeverEnded(Context& c) {
  const auto state = c.Input<uint64_t>({0});
  const uint32_t blocks = c.simulated() ? 20 : 3000;
  const auto counts = c.Input(std::vector<uint32_t>(blocks));
  c.Launch({.grid = {blocks}, .block = {32}, .shared_bytes = TENON_CLC_SLOT_BYTES}, counts, state);
  c.Expect(counts, std::vector<uint32_t>(blocks, 32));
  c.Expect(state, {0}, "the state");
}

void Sum(Context& c) {
  const auto counter = c.Input<uint32_t>({0});
  for (const uint32_t pieces : {1U, 7U, c.simulated() ? 100U : 20011U}) {
    for (const uint32_t grid : {3U, pieces, pieces + 3}) {
      c.Note(pieces, " pieces on ", grid, " blocks");
      const auto total = c.Input<uint32_t>({0});
      c.Launch({.grid = {grid}, .block = {32}, .shared_bytes = HalfOfShared(c)},
               c.Output<uint32_t>(pieces), counter, total, host::ClcState(c.device()), pieces);
      c.Expect(total, {pieces * (pieces + 1) / 2}, "the total");
      c.Expect(counter, {0}, "the counter");
    }
  }
}

void Cooperative(Context& c) {
  for (const uint32_t pieces : {3U, c.simulated() ? 50U : 5000U}) {
    tenon_launch_config config = {
        .block = {1}, .shared_bytes = HalfOfShared(c), .flags = TENON_LAUNCH_COOPERATIVE};
    host::SetWorkGrid(c.Kernel(), pieces, config);
    const auto counts = c.Input(std::vector<uint32_t>(pieces));
    const auto blocks = c.Input<uint32_t>({0});
    c.Launch(config, counts, host::ClcState(c.device()), pieces, blocks);
    c.Expect(counts, std::vector<uint32_t>(pieces, 1));
    c.Expect(blocks, {config.grid.x}, "the blocks that ran");
  }
}

TENON_CASES(work_ending) {
  for (const auto& [name, how] :
       {std::pair{"work_break", "leaves the work loop by `break`"},
        {"work_count_on_device", "passes the count to work_first"},
        {"work_limited", "calls work_limit when it meets a piece past the count"}}) {
    OnBothForms({.name = name,
                 .run = [kernel = name](Context& c) { EndsEarly(c, kernel); },
                 .convention = Text("(u32* counts, u64* state, u32 most, const u32* count). Runs "
                                    "the first *count pieces, and ",
                                    how, ". Later launches have the same state.")});
  }
  OnBothForms({.name = "requests_never_ended",
               .run = RequestsNeverEnded,
               .convention = "Each block runs the piece from clc_begin, and returns."});
  OnBothForms({.name = "work_sum",
               .run = Sum,
               .convention = "The warp that warp_arrive_pieces picks adds up every piece's part."});
  OnBothForms({.name = "work_cooperative",
               .run = Cooperative,
               .convention = "In a cooperative launch the work grid fits, and every block runs."});
}

TENON_CASE(launch_control, states_are_cleared,
           "Launches that spoil their states fill the host's whole supply. Kernels on the counter "
           "of Tenon 0.1.0, which cannot recover, then get the same states.",
           .kernel = "work_skipped", .target = "sm_90a") {
  const auto count = c.Input<uint32_t>({3});
  const auto counts = c.Input<uint32_t>({0, 0, 0});
  const tenon_launch_config config = {.grid = {3}, .block = {1}, .shared_bytes = TENON_WORK_BYTES};
  constexpr uint32_t kLaunches = 520;
  for (uint32_t i = 0; i < kLaunches; ++i) {
    c.Launch(config, counts, host::ClcState(c.device()), 4U, count);
  }
  for (uint32_t i = 0; i < kLaunches; i += 2) {
    c.Launch(c.Kernel("work_on_own_counter"), config, counts, host::ClcState(c.device()), 4U,
             count);
    c.Launch(c.Kernel("requests_on_own_counter"), config, counts, host::ClcState(c.device()));
  }
  c.Expect(counts, std::vector<uint32_t>(3, 2 * kLaunches));
}

}  // namespace
}  // namespace tenon::conform
