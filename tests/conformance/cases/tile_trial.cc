#include "tests/conformance/cases/tile_trial.h"

#include <cstdlib>
#include <numeric>
#include <set>

namespace tenon::conform {

TileTrial TileTrial::Random(Context& c, uint32_t element_bytes, int64_t alignment,
                            std::optional<TileExtent> extent) {
  TileTrial trial;
  TileJob& job = trial.job;
  job.element_bytes = element_bytes;
  job.swizzle = Pick(c, {0, 32, 64, 128});
  const uint32_t unit = std::lcm(16U, element_bytes);
  job.tile_columns = extent ? extent->columns : unit * c.Random(1, 384 / unit) / element_bytes;
  job.tile_rows = extent ? extent->rows : Pick<int64_t>(c, {8, 16, c.Random(1, 24)});
  job.tile_offset = job.swizzle == 0 ? 16 * c.Random(0, 63) : 128 * c.Random(0, 7);

  job.thread_columns = Pick<int64_t>(c, {0, 8, 16, c.Random(1, 32)});
  const uint32_t width = std::max(job.thread_columns, 1U);
  job.thread_rows = c.Random(1, kTileBlockThreads / width);
  job.first_thread = c.Random(0, kTileBlockThreads - job.thread_rows * width);
  job.completion = static_cast<TileCompletion>(c.Random(0, 2));
  job.row_source = static_cast<TileRows>(c.Random(0, 3));

  const int64_t height = job.tile_rows, length = job.tile_columns;
  const int64_t rows = c.Random(0, 2 * height + 2), columns = c.Random(0, 2 * length + 2);
  const int64_t least = (columns * element_bytes + alignment - 1) / alignment;
  trial.SetMatrix(c, rows, columns, alignment * (least + c.Random(0, 2)) * Pick(c, {1, 1, 1, -1}),
                  alignment * c.Random(0, 3));
  job.row = c.Random(-height / 2, rows);
  job.column = c.Random(-length / 2, columns) / alignment * alignment;
  if (job.row_source == TileRows::kByTile) {
    job.row -= job.row % height, job.column -= job.column % length;
  } else if (job.row_source != TileRows::kDense) {
    job.index_count = Pick<int64_t>(c, {height, height, c.Random(-1, height + 1)});
    // A 64-bit index must not be cut down to a valid one.
    const int64_t huge = job.row_source == TileRows::kIndexed32 ? INT32_MAX : int64_t{1} << 32;
    for (int64_t i = 0; i < job.index_count; ++i) {
      trial.indices.push_back(c.Random(0, 7) == 0 ? Pick<int64_t>(c, {-1, INT32_MIN, huge})
                                                  : c.Random(0, rows));
    }
  }
  return trial;
}

void TileTrial::SetMatrix(Context& c, int64_t rows, int64_t columns, int64_t pitch,
                          int64_t offset) {
  job.rows = rows, job.columns = columns, job.pitch = pitch;
  const int64_t other_rows = std::max<int64_t>(rows - 1, 0) * std::abs(pitch);
  base = offset + (pitch < 0 ? other_rows : 0);
  memory = c.RandomVector<uint8_t>(
      std::max<int64_t>(offset + other_rows + columns * job.element_bytes, 1), 1, 255);
}

void TileTrial::DropRepeatedIndices() {
  std::set<int64_t> seen;
  for (int64_t& index : indices) index = seen.insert(index).second ? index : -1;
}

Buffer<uint8_t> TileTrial::Upload(Context& c) {
  const auto buffer = c.Raw<uint8_t>(memory.size());
  buffer.Write(memory);
  job.matrix = buffer.data() + base;
  if (indices.empty()) return buffer;
  const auto upload = [&]<typename Index>(const std::vector<Index>& values) {
    const auto list = c.Raw<Index>(values.size());
    list.Write(values);
    job.indices = list.data();
  };
  if (job.row_source == TileRows::kIndexed64) {
    upload(indices);
  } else {
    upload(std::vector<int32_t>(indices.begin(), indices.end()));
  }
  return buffer;
}

uint32_t TileTrial::ArenaOffset(uint32_t row, uint32_t byte) const {
  const uint32_t span = job.swizzle == 0 ? RowBytes() : job.swizzle;
  return Swizzle(job.tile_offset + (byte / span * job.tile_rows + row) * span + byte % span,
                 job.swizzle);
}

std::optional<int64_t> TileTrial::MemoryOffset(uint32_t row, uint32_t byte) const {
  int64_t y = job.row + row;
  if (job.row_source >= TileRows::kIndexed32) y = row < indices.size() ? indices[row] : -1;
  const int64_t x = job.column * job.element_bytes + byte;
  if (y < 0 || y >= job.rows || x < 0 || x >= job.columns * job.element_bytes) return {};
  return base + y * job.pitch + x;
}

std::vector<uint8_t> TileTrial::Loaded() const {
  std::vector<uint8_t> arena(kTileArenaBytes, kMarkerByte);
  for (uint32_t row = 0; row < job.tile_rows; ++row) {
    for (uint32_t byte = 0; byte < RowBytes(); ++byte) {
      const std::optional<int64_t> source = MemoryOffset(row, byte);
      arena.at(ArenaOffset(row, byte)) = source ? memory.at(*source) : 0;
    }
  }
  return arena;
}

std::string TileTrial::Describe() const {
  return Text("a tile of ", job.tile_rows, " x ", job.tile_columns, " x ", job.element_bytes,
              " bytes, swizzle ", job.swizzle, ", at ", job.tile_offset, "; a matrix of ", job.rows,
              " x ", job.columns, ", pitch ", job.pitch, ", at ", base, "; from (", job.row, ", ",
              job.column, "), row source ", static_cast<int>(job.row_source), ", threads ",
              job.thread_rows, " x ", job.thread_columns);
}

int Trials(const Context& c, int quick) {
  if (std::getenv("TENON_EXHAUSTIVE") != nullptr) return 20 * quick;
  return c.simulated() ? quick : 3 * quick;
}

}  // namespace tenon::conform
