#include <algorithm>
#include <bit>

#include "tests/conformance/cases/tile_trial.h"

namespace tenon::conform {
namespace {

// Stores each trial's random tile, a block each, and checks every byte of the matrix's allocation.
void ExpectStores(Context& c, std::vector<TileTrial> trials) {
  const auto arena = c.RandomVector<uint8_t>(kTileArenaBytes, 0, 255);
  const auto device_arena = c.Input(arena);
  std::vector<TileJob> jobs;
  std::vector<Buffer<uint8_t>> matrices;
  for (TileTrial& trial : trials) {
    if (c.simulated()) trial.DropRepeatedIndices();  // which race
    matrices.push_back(trial.Upload(c));
    trial.job.arena = device_arena.data();
    jobs.push_back(trial.job);
  }
  c.Launch({.grid = {static_cast<uint32_t>(jobs.size())},
            .block = {kTileBlockThreads},
            .shared_bytes = kTileSharedBytes},
           c.Input(jobs));
  for (size_t i = 0; i < trials.size(); ++i) {
    const TileTrial& trial = trials[i];
    const std::vector<uint8_t> actual = matrices[i].Read();
    std::vector<uint8_t> expected = trial.memory;
    std::vector<bool> settled(expected.size());
    const uint32_t size = trial.job.element_bytes;
    // Where an index repeats, any one row may win each piece, and an aligned element is one piece.
    const bool whole = std::has_single_bit(size) && (trial.base | trial.job.pitch) % size == 0;
    const uint32_t piece = whole ? size : 1;
    for (uint32_t row = 0; row < trial.job.tile_rows; ++row) {
      for (uint32_t byte = 0; byte < trial.RowBytes(); byte += piece) {
        const std::optional<int64_t> to = trial.MemoryOffset(row, byte);
        if (!to || settled[*to]) continue;
        const uint8_t* from = &arena[trial.ArenaOffset(row, byte)];
        std::copy_n(from, piece, &expected[*to]);
        settled[*to] = std::equal(from, from + piece, &actual[*to]);
      }
    }
    c.Expect(actual, expected, trial.Describe());
  }
}

}  // namespace

TENON_CASE(
    tile_store, store_tiles,
    "(const TileJob* jobs). Block b fills its shared memory and stores or scatters job b's tile.") {
  std::vector<TileTrial> trials(Trials(c, 400));
  for (TileTrial& trial : trials)
    trial = TileTrial::Random(c, c.Random(1, 8), Pick(c, {1, 1, 2, 4, 8, 16, 16}));
  ExpectStores(c, std::move(trials));
}

TENON_CASE(tile_store, store_narrow_views, "store_tiles, into views 1 to 33 wide of wider rows.",
           .kernel = "store_tiles") {
  std::vector<TileTrial> trials;
  for (int64_t width = 1; width <= 33; ++width) {
    for (const auto [pitch, offset] : {std::pair{96, 0}, {96, 14}, {82, 0}, {75, 3}}) {
      TileTrial& trial = trials.emplace_back();
      trial.job = {.tile_rows = 8,
                   .tile_columns = 64,
                   .element_bytes = 2,
                   .swizzle = 128,
                   .thread_rows = 32};
      trial.SetMatrix(c, 7, width, pitch, offset);
    }
  }
  ExpectStores(c, std::move(trials));
}

TENON_CASE(tile_store, store_with_pitch_in_elements, "store_tiles, into rows that overlap.",
           .kernel = "store_tiles", .backends = kSimOnly, .must_fail = "trap") {
  TileTrial trial = TileTrial::Random(c, 2, 16);
  trial.SetMatrix(c, 8, 64, 64, 0);
  ExpectStores(c, {trial});
}

TENON_CASE(tile_store, rows_past_4_gib,
           "(u8* matrix, i64 rows, i64 pitch_bytes, const i32* from, const i32* to). A warp copies "
           "32 bytes of each of four rows to four others, "
           "and then rows `rows - 2` and the next to rows 2 and 3.") {
  for (const int64_t pitch : {4096, 4099}) {
    constexpr int32_t kRows = (1 << 20) + 8;
    const auto matrix = c.Raw<uint8_t>(kRows * pitch);
    const auto row = [&](int64_t index) { return matrix.Slice(index * pitch, 32); };
    const std::vector<int32_t> from = {kRows - 2, kRows - 1, 1 << 19, 5},
                               to = {0, kRows - 4, kRows - 3, (1 << 19) + 1};
    for (const int32_t index : from) row(index).Write(c.RandomVector<uint8_t>(32, 0, 255));
    c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 256}, matrix, int64_t{kRows}, pitch,
             c.Input(from), c.Input(to));
    for (int i = 0; i < 4; ++i) c.Expect(row(to[i]), row(from[i]).Read(), Text("row ", to[i]));
    for (int i = 0; i < 2; ++i) c.Expect(row(2 + i), row(from[i]).Read(), Text("row ", 2 + i));
  }
}

}  // namespace tenon::conform
