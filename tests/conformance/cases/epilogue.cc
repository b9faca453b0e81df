#include <cmath>

#include "tenon/thread_map.h"
#include "tests/conformance/card.h"
#include "tests/conformance/cases/tile_trial.h"

namespace tenon::conform {
namespace {

constexpr uint32_t kRows = 32;

constexpr NumberType kTypes[] = {kF16, kBf16, kF32};

// The sums are exact in f32 and need rounding in 16 bits, so a second rounding would show.
void ExpectEpilogues(Context& c, const NumberType& type, float alpha, float beta) {
  c.Note("alpha ", alpha, ", beta ", beta);
  const uint32_t columns = type.bits == kF16.bits ? kNarrowFragment : kWideFragment;
  const auto values = c.RandomVector<float>(kRows * columns, -9000, 9000);
  std::vector<TileTrial> trials(Trials(c, 24));
  std::vector<std::vector<uint8_t>> expected;
  std::vector<Buffer<uint8_t>> matrices;
  std::vector<TileJob> jobs;
  for (TileTrial& trial : trials) {
    trial = TileTrial::Random(c, type.bytes, Pick<int64_t>(c, {type.bytes, type.bytes, 8, 16}),
                              TileExtent{kRows, columns});
    trial.DropRepeatedIndices();
    std::vector<uint8_t>& after = expected.emplace_back(trial.memory);
    for (uint32_t i = 0; i < kRows * columns; ++i) {
      const std::optional<int64_t> at = trial.MemoryOffset(i / columns, i % columns * type.bytes);
      if (!at) continue;
      const auto old = static_cast<float>(c.Random(-100, 100));
      type.Write(&trial.memory[*at], beta == 0 ? NAN : old);
      type.Write(&after[*at], beta == 0 ? alpha * values[i] : alpha * values[i] + beta * old);
    }
    matrices.push_back(trial.Upload(c));
    jobs.push_back(trial.job);
  }
  c.Launch(
      {.grid = {static_cast<uint32_t>(jobs.size())}, .block = {64}, .shared_bytes = 4096 + 128},
      c.Input(jobs), c.Input(values), alpha, beta);
  for (size_t i = 0; i < trials.size(); ++i)
    c.Expect(matrices[i], expected[i], trials[i].Describe());
}

void ExpectThreadMap(Context& c, int32_t kind, const ThreadMap& inputs, const ThreadMap& map) {
  std::vector<int32_t> words = {kind};
  for (const OutputTileShape& s : {inputs.shape, inputs.count, inputs.iterations, inputs.delta}) {
    words.insert(words.end(), {s.column, s.row, s.group, s.cluster, s.tile});
  }
  words.insert(words.end(), {inputs.threads, inputs.elements_per_access, inputs.element_bits});
  std::vector<int32_t> expected = {static_cast<int32_t>(map.refusal)};
  for (int32_t i = 0; i < map.Steps() * map.Accesses() * map.threads; ++i) {
    const int32_t turn = i / map.threads;
    const TileOffset at = map.Offset(i % map.threads, turn % map.Accesses(), turn / map.Accesses());
    expected.insert(expected.end(), {at.row, at.column});
  }
  const auto out = c.Output<int32_t>(expected.size());
  c.Launch({.grid = {1}, .block = {static_cast<uint32_t>(map.threads)}}, c.Input(words), out);
  c.Expect(out, expected, Text("the map of kind ", kind));
}

}  // namespace

TENON_CASES(epilogues) {
  for (const NumberType& type : kTypes) {
    Register({.family = "epilogue",
              .name = Text("epilogue_", type.name),
              .run =
                  [&type](Context& c) {
                    ExpectEpilogues(c, type, 3, 0);
                    ExpectEpilogues(c, type, 0.5, -3);
                  },
              .convention =
                  "(const TileJob* jobs, const f32* values, f32 alpha, f32 beta). The two warps of "
                  "block b hold `values`, 32 rows of 168 (f16: 56), as accumulators, and write "
                  "them to job b's matrix."});
  }
}

TENON_CASE(epilogue, epilogue_on_ampere, "epilogue_bf16, with no stmatrix.",
           .kernel = "epilogue_bf16", .backends = kSimOnly, .target = "sm_80") {
  ExpectEpilogues(c, kBf16, 3, 0);
}

TENON_CASE(epilogue, stage_accumulators,
           "(const TileJob* job, const f32* values, f32 alpha, u32 type). Two warps stage "
           "`values`, 32 x 56, and after a barrier alone a bulk copy writes out shared memory.") {
  RequireClusters(c);
  for (uint32_t round = 0; round < 12; ++round) {
    const NumberType& type = kTypes[round % 3];
    TileTrial trial;
    const auto arena = c.Output<uint8_t>(kTileArenaBytes);
    trial.job = {.tile_rows = kRows,
                 .tile_columns = kNarrowFragment,
                 .element_bytes = type.bytes,
                 .swizzle = round < 3 ? 0U : 16U << round / 3,
                 .arena = arena.data()};
    trial.job.tile_offset = 128 * c.Random(0, 7);
    const auto values = c.RandomVector<float>(kRows * kNarrowFragment, -9000, 9000);
    std::vector<uint8_t> expected(kTileArenaBytes, kMarkerByte);
    for (uint32_t i = 0; i < kRows * kNarrowFragment; ++i) {
      type.Write(
          &expected.at(trial.ArenaOffset(i / kNarrowFragment, i % kNarrowFragment * type.bytes)),
          3 * values[i]);
    }
    c.Launch({.grid = {1}, .block = {64}, .shared_bytes = kTileSharedBytes},
             c.Input(std::vector{trial.job}), c.Input(values), 3.0F, round % 3);
    c.Expect(arena, expected, trial.Describe(), 128);
  }
}

TENON_CASE(thread_map, thread_maps,
           "(const i32* inputs, i32* out). Makes a map from run-time values, and writes the "
           "refusal, then every access's row and column. They "
           "equal those of tenon/thread_map.h on the host.") {
  const ThreadMap volta = OutputTileOptimalThreadMap({128, 4, 4, 2}, {1, 2, 2, 1, 4}, 128, 8, 16);
  const ThreadMap basic = OutputTileThreadMap({64, 4, 2, 2}, {1, 2, 2, 1, 4}, 128, 4);
  c.Check(volta.Valid() && basic.Valid(), "a valid map was refused");
  ExpectThreadMap(c, 0, volta, volta);
  ExpectThreadMap(c, 1, volta, CompactedThreadMap(volta));
  ExpectThreadMap(c, 2, basic, basic);
  ExpectThreadMap(c, 3, {.elements_per_access = 8, .shape = {2, 3}, .count = {4, 2}},
                  InterleavedOutputTileThreadMap(2, 3, 4, 2, 8));
  ThreadMap ragged = volta;
  ragged.shape.column = 160;
  ExpectThreadMap(c, 0, ragged, {.refusal = ThreadMapRefusal::kColumns});
}

}  // namespace tenon::conform
