#include <algorithm>
#include <map>

#include "tenon/atomics.h"
#include "tests/conformance/cases/tile_trial.h"

namespace tenon::conform {
namespace {

// Small integers, so that sums are exact in every type and in any order.
void ExpectUpdates(Context& c, const NumberType& type, uint32_t operation) {
  c.Note("operation ", operation);
  const bool atomic = operation == TENON_MEMORY_OPERATION_ATOMIC_ADD ||
                      operation == TENON_MEMORY_OPERATION_ATOMIC_MAX;
  const TileExtent extent = {8, 96 / type.bytes};
  const auto number = [&] { return static_cast<float>(c.Random(type.is_signed ? -20 : 0, 20)); };
  std::vector<TileTrial> trials(Trials(c, 16));
  std::vector<std::vector<uint8_t>> expected;
  std::vector<Buffer<uint8_t>> matrices;
  std::vector<TileJob> jobs;
  for (TileTrial& trial : trials) {
    trial = TileTrial::Random(c, type.bytes, Pick<int64_t>(c, {type.bytes, 16}), extent);
    trial.job.swizzle = 32, trial.job.tile_offset = 0;
    if (!atomic) trial.DropRepeatedIndices();
    std::vector<uint8_t> arena(extent.rows * trial.RowBytes());
    std::map<int64_t, float> results;
    for (uint32_t i = 0; i < extent.rows * extent.columns; ++i) {
      const uint32_t row = i / extent.columns, byte = i % extent.columns * type.bytes;
      const float value = number();
      type.Write(&arena[trial.ArenaOffset(row, byte)], value);
      const std::optional<int64_t> at = trial.MemoryOffset(row, byte);
      if (!at) continue;
      if (!results.contains(*at)) type.Write(&trial.memory[*at], results[*at] = number());
      float& result = results[*at];
      result = operation == TENON_MEMORY_OPERATION_SET          ? value
               : operation == TENON_MEMORY_OPERATION_ATOMIC_MAX ? std::max(result, value)
                                                                : result + value;
    }
    std::vector<uint8_t>& after = expected.emplace_back(trial.memory);
    for (const auto& [at, result] : results) type.Write(&after[at], result);
    matrices.push_back(trial.Upload(c));
    trial.job.arena = c.Input(arena).data();
    jobs.push_back(trial.job);
  }
  c.Launch({.grid = {static_cast<uint32_t>(jobs.size())}, .block = {32}, .shared_bytes = 2048},
           c.Input(jobs), operation);
  for (size_t i = 0; i < trials.size(); ++i)
    c.Expect(matrices[i], expected[i], trials[i].Describe());
}

}  // namespace

TENON_CASES(tile_updates) {
  for (const NumberType& type : {kI32, kU32, kF32, kF64, kF16, kBf16}) {
    Register({.family = "tile_update",
              .name = Text("update_tiles_", type.name),
              .run =
                  [type](Context& c) {
                    for (uint32_t operation = 0; operation < 4; ++operation)
                      ExpectUpdates(c, type, operation);
                  },
              .convention = "(const TileJob* jobs, u32 operation). Block b applies a tile of 8 "
                            "rows of 96 bytes to job b's matrix."});
  }
}

}  // namespace tenon::conform
