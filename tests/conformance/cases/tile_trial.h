// Random tile copies, and what each must leave behind, worked out byte by byte.
#pragma once

#include <optional>

#include "tests/conformance/case.h"
#include "tests/conformance/kernels/tile_job.h"

namespace tenon::conform {

struct TileExtent {
  uint32_t rows, columns;
};

struct TileTrial {
  TileJob job{};
  int64_t base = 0;             // the matrix's offset in `memory`
  std::vector<uint8_t> memory;  // an allocation that ends with the matrix's last byte
  std::vector<int64_t> indices;

  // Any tile, threads, matrix and rows. Base and pitch are multiples of `alignment`.
  static TileTrial Random(Context& c, uint32_t element_bytes, int64_t alignment,
                          std::optional<TileExtent> extent = {});

  // Gives the matrix this size and random contents.
  void SetMatrix(Context& c, int64_t rows, int64_t columns, int64_t pitch, int64_t offset);
  // Copies the matrix and the indices to the device, points the job at them, and returns the first.
  Buffer<uint8_t> Upload(Context& c);

  uint32_t RowBytes() const { return job.tile_columns * job.element_bytes; }
  uint32_t ArenaOffset(uint32_t row, uint32_t byte) const;
  // Where in `memory` a byte of the tile belongs, if it is inside the matrix.
  std::optional<int64_t> MemoryOffset(uint32_t row, uint32_t byte) const;
  // The arena after a load.
  std::vector<uint8_t> Loaded() const;
  std::string Describe() const;
};

template <typename T>
T Pick(Context& c, std::initializer_list<T> values) {
  return values.begin()[c.Random(0, static_cast<int64_t>(values.size()) - 1)];
}

// How many trials to run: `quick` in the simulator, and more where they are cheap or asked for.
int Trials(const Context& c, int quick);

}  // namespace tenon::conform
