// Prints CUTLASS's own thread maps, a JSON object a line, with the keys of `tenon threadmap
// --json`. test_thread_maps.py writes the calls in configurations.inc.

#include <cutlass/transform/pitch_linear_thread_map.h>
#include <device_launch_parameters.h>
// These use the headers above without including them.
#include <cutlass/epilogue/threadblock/output_tile_thread_map.h>
#include <cutlass/epilogue/threadblock/predicated_tile_iterator.h>

#include <cstdio>

namespace {

using namespace cutlass::epilogue::threadblock;
using cutlass::layout::PitchLinearShape;

template <class Shape>
void PrintShape(const char* key) {
  std::printf(R"("%s": [%d, %d, %d, %d, %d], )", key, Shape::kColumn, Shape::kRow, Shape::kGroup,
              Shape::kCluster, Shape::kTile);
}

template <class OffsetOf>
void PrintOffsets(const char* key, int count, OffsetOf offset_of) {
  std::printf(R"("%s": [)", key);
  for (int i = 0; i < count; ++i) {
    std::printf("%s[%d, %d]", i == 0 ? "" : ", ", offset_of(i)[0], offset_of(i)[1]);
  }
  std::printf("], ");
}

// The steps are the tile iterator's, since a map has only their counts.
template <class Map>
void PrintMap() {
  using Iterator = PredicatedTileIterator<Map, uint8_t>;
  PrintShape<typename Map::Iterations>("iterations");
  PrintShape<typename Map::Delta>("delta");
  PrintOffsets("initial_offset", Map::kThreads, Map::initial_offset);
  PrintOffsets("iteration_offset", Map::Iterations::kCount, Map::iteration_offset);
  uint8_t origin = 0;
  Iterator iterator(typename Iterator::Params(cutlass::layout::RowMajor(0)), &origin, {}, 0);
  std::printf(R"("step_row_offset": [)");
  for (int step = 0; step < Iterator::kIterations; ++step, ++iterator) {
    std::printf("%s%d", step == 0 ? "" : ", ", iterator.thread_start_row());
  }
  std::printf("], ");
}

template <class Shape, class Count, int kThreads, int kElements, int kBits>
void optimal() {
  using Map = OutputTileOptimalThreadMap<Shape, Count, kThreads, kElements, kBits>;
  using Compacted = typename Map::CompactedThreadMap;
  std::printf("{");
  PrintMap<Map>();
  PrintShape<typename Compacted::Iterations>("compacted_iterations");
  PrintShape<typename Compacted::Delta>("compacted_delta");
  PrintOffsets("compacted_initial_offset", kThreads, Compacted::initial_offset);
  std::printf(R"("row_arrangement": "%s", "access_width": %d, "access_rows": %d})"
              "\n",
              Shape::kRow > Map::Detail::kWarpsRemainingForRows ? "2d" : "1d",
              Map::Detail::kAccessWidth, Map::Detail::kAccessRows);
}

template <class Shape, class Count, class Iterations, class Delta, int kThreads, int kElements>
void basic() {
  using Dense = PitchLinearShape<Shape::kColumn, Shape::kRow * Shape::kGroup * Shape::kCluster>;
  using Base = cutlass::transform::PitchLinearStripminedThreadMap<Dense, kThreads, kElements>;
  std::printf("{");
  PrintMap<OutputTileThreadMap<Base, Shape, Iterations, Delta, Count>>();
  PrintOffsets("base_offset", kThreads, Base::initial_offset);
  std::printf("\"threads\": %d}\n", kThreads);
}

template <class Warps, class Iterations, int kThreads, int kElements, int kBits>
void interleaved() {
  using Map = InterleavedOutputTileThreadMap<Warps, Iterations, kThreads, kElements, kBits>;
  std::printf("{");
  PrintOffsets("initial_offset", kThreads, Map::initial_offset);
  std::printf("\"delta\": [%d, %d]}\n", Map::Delta::kContiguous, Map::Delta::kStrided);
}

}  // namespace

int main() {
#include "configurations.inc"
}
