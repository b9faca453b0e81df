// Tile-by-tile copies of a 16-bit matrix, against the driver's device-to-device copy of as many
// bytes. An epilogue reads nothing, so its peer is the driver's fill.
#include "tests/bench/kernels/tile_copy.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <stdexcept>

#include "intrinsics/host/driver.h"
#include "tests/bench/bench.h"

namespace tenon::bench {
namespace {

struct Problem {
  std::string name, kernel;
  TileSize tile;
  int64_t rows, columns, source_pitch, destination_pitch;
};

void Compare(Bench& bench, const Problem& problem) {
  tenon_device* device = bench.device();
  const auto [name, kernel_name, tile, rows, columns, source_pitch, destination_pitch] = problem;
  const auto source = host::Allocate<uint16_t>(device, rows * source_pitch);
  const auto destination = host::Allocate<uint16_t>(device, rows * destination_pitch);
  std::vector<int32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(1));
  const auto indices = host::Allocate<int32_t>(device, rows);
  host::Check(
      tenon_memory_copy(device, indices.get(), order.data(), rows * sizeof(int32_t), nullptr));

  TileCopy copy = {{},
                   source.get(),
                   destination.get(),
                   rows,
                   columns,
                   source_pitch,
                   destination_pitch,
                   kernel_name == "gather_tiles" ? indices.get() : nullptr,
                   kernel_name == "scatter_tiles" ? indices.get() : nullptr};
  if (kernel_name == "copy_tiles_tma") {
    copy.source_map = host::EncodeTensorMap(
        device, {.element = TENON_ELEMENT_U16,
                 .rank = 2,
                 .base = source.get(),
                 .sizes = {static_cast<uint64_t>(columns), static_cast<uint64_t>(rows)},
                 .pitches = {2 * static_cast<uint64_t>(source_pitch)},
                 .box = {tile.columns, tile.rows}});
  }
  const tenon_launch_config everywhere = {.grid = {4096}, .block = {128}};
  host::Launch(bench.GetKernel("tile_copy", "fill_source"), everywhere, copy);

  tenon_kernel* kernel = bench.GetKernel("tile_copy", kernel_name);
  const auto tiles = static_cast<uint32_t>((rows + tile.rows - 1) / tile.rows *
                                           ((columns + tile.columns - 1) / tile.columns));
  const auto launch = [&] {
    host::Launch(kernel, {.grid = {tiles}, .block = {128}, .shared_bytes = 8192 + 128}, copy);
  };
  const auto check = [&] {
    const auto found = host::Allocate<uint32_t>(device, 1);
    host::Check(tenon_memory_fill(device, found.get(), 0, sizeof(uint32_t), nullptr));
    host::Check(
        tenon_memory_fill(device, destination.get(), 0xff, 2 * rows * destination_pitch, nullptr));
    launch();
    host::Launch(bench.GetKernel("tile_copy", "find_difference"), everywhere, copy, found.get());
    uint32_t differs = 0;
    host::Check(tenon_memory_copy(device, &differs, found.get(), sizeof differs, nullptr));
    if (differs != 0) throw std::runtime_error(name + " gave a wrong result");
  };
  const size_t bytes = 2 * rows * columns;
  const bool reads = kernel_name != "write_accumulators";
  const auto peer = [&] {
    const auto to = reinterpret_cast<CUdeviceptr>(destination.get());
    host::CheckDriver(reads ? host::Driver().cuMemcpyAsync(
                                  to, reinterpret_cast<CUdeviceptr>(source.get()), bytes, nullptr)
                            : host::Driver().cuMemsetD8Async(to, 0x5a, bytes, nullptr),
                      "copying");
  };
  bench.Compare({.name = name,
                 .contestants = {{"tenon", launch, check}, {"driver", peer}},
                 .bytes = (reads ? 2.0 : 1.0) * bytes});
}

}  // namespace

TENON_BENCH(tile_copy) {
  const Problem problems[] = {
      {"tile_copy/aligned", "copy_tiles", kWideTile, 32768, 16384, 16384, 16384},
      {"tile_copy/aligned_tma", "copy_tiles_tma", kRowsTile, 32768, 16384, 16384, 16384},
      {"tile_copy/gather", "gather_tiles", kRowsTile, 2097152, 256, 256, 256},
      {"tile_copy/scatter", "scatter_tiles", kRowsTile, 2097152, 256, 256, 256},
      {"tile_copy/odd", "copy_tiles", kWideTile, 32770, 16383, 16383, 16383},
      {"tile_copy/odd_to_aligned", "copy_tiles", kWideTile, 32770, 16383, 16383, 16384},
      {"tile_copy/odd_short_rows", "copy_tiles", kWideTile, 536334, 1001, 1001, 1001},
      {"tile_copy/odd_small", "copy_tiles", kWideTile, 1001, 1001, 1001, 1001},
      {"tile_copy/odd_square_tiles", "copy_square_tiles", kSquareTile, 32770, 16383, 16383, 16383},
      {"tile_copy/four_byte_pitch", "copy_tiles", kWideTile, 32772, 16382, 16382, 16382},
      {"epilogue/aligned", "write_accumulators", kAccumulatorTile, 32768, 16384, 16384, 16384},
      {"epilogue/odd", "write_accumulators", kAccumulatorTile, 32770, 16383, 16383, 16383},
  };
  for (const Problem& problem : problems) {
    if (bench.Selected(problem.name)) Compare(bench, problem);
  }
}

}  // namespace tenon::bench
