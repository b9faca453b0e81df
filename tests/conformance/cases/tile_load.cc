#include "tests/conformance/cases/tile_trial.h"

namespace tenon::conform {
namespace {

constexpr tenon_launch_config kOneTile = {
    .grid = {1}, .block = {kTileBlockThreads}, .shared_bytes = kTileSharedBytes};

// Loads each trial's tile by threads, a block each.
void ExpectLoads(Context& c, std::vector<TileTrial> trials) {
  const auto arenas = c.Output<uint8_t>(trials.size() * kTileArenaBytes);
  std::vector<TileJob> jobs;
  for (TileTrial& trial : trials) {
    trial.Upload(c);
    trial.job.arena = arenas.data() + jobs.size() * kTileArenaBytes;
    jobs.push_back(trial.job);
  }
  tenon_launch_config config = kOneTile;
  config.grid.x = jobs.size();
  c.Launch(c.Kernel("load_tiles"), config, c.Input(jobs));
  for (size_t i = 0; i < trials.size(); ++i) {
    c.Expect(arenas.Slice(i * kTileArenaBytes, kTileArenaBytes), trials[i].Loaded(),
             trials[i].Describe(), 128);
  }
}

void GatherRows(Context& c, bool block_per_tile) {
  constexpr int64_t kRows = 50, kCount = 75;
  for (const auto [columns, pitch] :
       {std::pair<int64_t, int64_t>{128, 128}, {100, 104}, {70, 74}, {77, 77}}) {
    c.Note(columns, " columns at a pitch of ", pitch);
    const auto matrix = c.RandomVector<uint16_t>((kRows - 1) * pitch + columns, 1, UINT16_MAX);
    auto indices = c.RandomVector<int32_t>(kCount, -2, kRows + 1);
    indices[0] = kRows - 1, indices[1] = 0, indices[2] = INT32_MIN, indices[3] = INT32_MAX;
    const int64_t width = columns + 3;
    const auto source = c.Raw<uint16_t>(matrix.size());
    source.Write(matrix);
    const auto out = c.Output<uint16_t>(kCount * width);
    const auto across = static_cast<uint32_t>(block_per_tile ? (width + 63) / 64 : 1);
    c.Launch({.grid = {3, across}, .block = {128}, .shared_bytes = 8192}, source, kRows, columns,
             2 * pitch, c.Input(indices), kCount, out, width);
    c.Expect(out,
             Tabulate<uint16_t>(kCount * width,
                                [&](int64_t i) {
                                  const int64_t row = indices[i / width], column = i % width;
                                  return row >= 0 && row < kRows && column < columns
                                             ? matrix[row * pitch + column]
                                             : 0;
                                }),
             "out", width);
  }
}

// A dense trial that TMA can load, in `slices` slices.
TileTrial TmaTrial(Context& c, uint32_t slices) {
  TileTrial trial = TileTrial::Random(c, Pick(c, {1, 2, 4, 8}), 16);
  TileJob& job = trial.job;
  const bool tall = c.Random(0, 7) == 0 && slices == 1;  // more rows than one box can have
  if (tall) job.swizzle = 0;
  const uint32_t row_bytes = tall               ? 16
                             : job.swizzle == 0 ? 16 * c.Random(1, 16)
                                                : job.swizzle * c.Random(1, 2);
  job.tile_columns = row_bytes / job.element_bytes;
  job.tile_rows = tall ? 512 : slices * 8 * c.Random(1, 4 / slices);
  job.tile_offset = 128 * c.Random(0, 7);
  job.row_source = TileRows::kDense;
  trial.indices.clear();
  const int64_t rows = c.Random(1, 2 * job.tile_rows), columns = c.Random(1, 2 * job.tile_columns);
  trial.SetMatrix(c, rows, columns,
                  (columns * job.element_bytes + 15) / 16 * 16 + 16 * c.Random(0, 1),
                  16 * c.Random(0, 3));
  job.row = c.Random(-4, rows);
  job.column = c.Random(-16, columns) / 16 * 16;
  return trial;
}

tenon_tensor_map TileMap(Context& c, const TileJob& job, uint32_t slices) {
  const tenon_element element = job.element_bytes == 1   ? TENON_ELEMENT_U8
                                : job.element_bytes == 2 ? TENON_ELEMENT_U16
                                : job.element_bytes == 4 ? TENON_ELEMENT_U32
                                                         : TENON_ELEMENT_U64;
  return c.Map({.element = element,
                .rank = 2,
                .base = job.matrix,
                .sizes = {static_cast<uint64_t>(job.columns), static_cast<uint64_t>(job.rows)},
                .pitches = {static_cast<uint64_t>(job.pitch)},
                .box = {job.swizzle == 0 ? job.tile_columns : job.swizzle / job.element_bytes,
                        std::min(job.tile_rows / slices, 256U)},
                .swizzle_bytes = job.swizzle,
                .load_only = 1});
}

void ReadyForAsyncProxy(Context& c, int64_t pitch, TileCompletion completion, uint32_t promise) {
  const uint32_t rounds = c.simulated() ? 6 : 10000;
  const auto matrix = c.RandomVector<uint16_t>(16 * pitch, 0, UINT16_MAX);
  const auto out = c.Output<uint16_t>(rounds * 8 * 64);
  const auto map = c.DeviceMap({.element = TENON_ELEMENT_U16,
                                .rank = 2,
                                .base = out.data(),
                                .sizes = {64, 8 * rounds},
                                .pitches = {128},
                                .box = {64, 8},
                                .swizzle_bytes = 128});
  c.Launch(kOneTile, c.Input(matrix), 2 * pitch, map, rounds, completion, promise);
  c.Expect(out,
           Tabulate<uint16_t>(out.size(),
                              [&](size_t i) { return matrix[i / 64 % 16 * pitch + i % 64]; }),
           "out", 64);
}

}  // namespace

TENON_CASE(tile_load, gather_rows,
           "(const u16* matrix, i64 rows, i64 columns, i64 pitch_bytes, const i32* indices, i64 "
           "count, u16* out, i64 out_columns). "
           "Row r of out, a dense matrix of count by out_columns, becomes row indices[r] of "
           "matrix, with zeros for whatever lies outside it. "
           "Block (x, y), of 128 threads and 8192 bytes of dynamic shared memory, does rows 32 x "
           "on and columns 64 y on, through "
           "tile_layout(32, 64, 2, 128): gather_tile_i32, tile_wait, store_tile.") {
  GatherRows(c, /*block_per_tile=*/true);
}

TENON_CASE(tile_load, gather_rows_prepared,
           "As gather_rows, but block x does all columns, through gather_offsets.") {
  GatherRows(c, /*block_per_tile=*/false);
}

TENON_CASE(tile_load, load_tiles,
           "(const TileJob* jobs). Block b loads job b's tile and writes out its shared memory.") {
  std::vector<TileTrial> trials(Trials(c, 400));
  for (TileTrial& trial : trials)
    trial = TileTrial::Random(c, c.Random(1, 8), Pick(c, {1, 1, 2, 4, 8, 16, 16}));
  ExpectLoads(c, std::move(trials));
}

TENON_CASE(tile_load, load_overlapping_rows,
           "load_tiles, with a pitch of less than a row, down to 0.", .kernel = "load_tiles") {
  std::vector<TileTrial> trials(Trials(c, 40));
  for (TileTrial& trial : trials) {
    const int64_t alignment = Pick(c, {1, 4, 16});
    trial = TileTrial::Random(c, c.Random(1, 8), alignment);
    trial.SetMatrix(c, trial.job.rows, trial.job.columns, alignment * c.Random(-2, 2), 0);
  }
  ExpectLoads(c, std::move(trials));
}

TENON_CASE(tile_load, load_tails,
           "load_tiles, with 0 to 16 bytes at each offset, at the very end of an allocation.",
           .kernel = "load_tiles") {
  std::vector<TileTrial> trials;
  for (int64_t length = 0; length <= 16; ++length) {
    for (int64_t offset = 0; offset < 16; ++offset) {
      TileTrial& trial = trials.emplace_back();
      trial.job = {.tile_rows = 3, .tile_columns = 32, .element_bytes = 1, .thread_rows = 32};
      trial.SetMatrix(c, 3, length, 48, offset);
    }
  }
  ExpectLoads(c, std::move(trials));
}

TENON_CASE(tile_load, load_tiles_tma,
           "(const TileJob* jobs, const tensor_map* maps, u32 form, u32 along_y). One cluster, "
           "whose rows or columns of blocks each load a job's tile: "
           "plainly, by multicast or partitioned. Threads then load the same tiles, and must leave "
           "the same shared memory.") {
  std::vector<TileTrial> all;
  for (int round = 0; round < Trials(c, 36); ++round) {
    const uint32_t form = round % 3, along_y = round / 3 % 2;
    const uint32_t size = Pick(c, {1, 2, 3, 4}), groups = c.Random(1, 2),
                   slices = form == 2 ? size : 1;
    const auto arenas = c.Output<uint8_t>(groups * size * kTileArenaBytes);
    std::vector<TileJob> jobs;
    std::vector<tenon_tensor_map> maps;
    for (uint32_t group = 0; group < groups; ++group) {
      TileTrial& trial = all.emplace_back(TmaTrial(c, slices));
      trial.Upload(c);
      trial.job.arena = arenas.data() + group * size * kTileArenaBytes;
      jobs.push_back(trial.job);
      maps.push_back(TileMap(c, trial.job, slices));
    }
    c.Note("form ", form, ", ", groups, " groups of ", size,
           along_y != 0 ? " along y" : " along x");
    tenon_launch_config config = kOneTile;
    config.grid = config.cluster =
        along_y != 0 ? tenon_dim3{groups, size} : tenon_dim3{size, groups};
    c.Launch(config, c.Input(jobs), c.Input(maps), form, along_y);
    for (uint32_t block = 0; block < groups * size; ++block) {
      const TileTrial& trial = all[all.size() - groups + block / size];
      c.Expect(arenas.Slice(block * kTileArenaBytes, kTileArenaBytes), trial.Loaded(),
               trial.Describe(), 128);
    }
  }
  c.Note("by threads");
  ExpectLoads(c, std::move(all));
}

TENON_CASE(tile_load, tile_ready_for_async_proxy,
           "(const u16* matrix, i64 pitch_bytes, const tensor_map* out, u32 rounds, u32 "
           "completion, u32 promise). Two tiles alternate through one "
           "buffer, which TMA reads straight after the completion call.") {
  for (const TileCompletion completion : {TileCompletion::kWait, TileCompletion::kMbarrier}) {
    for (const int64_t pitch : {64, 68, 66, 65}) {
      c.Note("pitch ", pitch, ", completion ", static_cast<int>(completion));
      ReadyForAsyncProxy(c, pitch, completion, /*promise=*/pitch == 64);
    }
  }
}

TENON_CASE(tile_layout, broken_alignment_promise, "An odd pitch under tile_layout_aligned.",
           .kernel = "tile_ready_for_async_proxy", .backends = kSimOnly, .must_fail = "trap") {
  ReadyForAsyncProxy(c, 65, TileCompletion::kWait, /*promise=*/1);
}

TENON_CASE(tile_layout, misplaced_swizzled_tile, "A swizzled tile at no multiple of 128 bytes.",
           .kernel = "load_tiles", .backends = kSimOnly, .must_fail = "trap") {
  TileTrial trial = TileTrial::Random(c, 2, 16);
  trial.job.swizzle = 128, trial.job.tile_offset = 64;
  ExpectLoads(c, {trial});
}

TENON_CASE(tile_layout, tile_addresses,
           "(const TileJob* job, u32* out). One thread writes tile_bytes, then each element's "
           "tile_address.") {
  for (int round = 0; round < 24; ++round) {
    const TileTrial trial = TileTrial::Random(c, c.Random(1, 8), 1);
    const TileJob& job = trial.job;
    const uint32_t span = job.swizzle == 0 ? trial.RowBytes() : job.swizzle;
    std::vector<uint32_t> expected = {(trial.RowBytes() + span - 1) / span * span * job.tile_rows};
    for (uint32_t i = 0; i < job.tile_rows * job.tile_columns; ++i) {
      expected.push_back(
          trial.ArenaOffset(i / job.tile_columns, i % job.tile_columns * job.element_bytes));
    }
    const auto out = c.Output<uint32_t>(expected.size());
    c.Launch({.grid = {1}, .block = {1}}, c.Input(std::vector{job}), out);
    c.Expect(out, expected, trial.Describe());
  }
}

}  // namespace tenon::conform
