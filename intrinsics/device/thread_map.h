#include "intrinsics/device/composite.h"
#include "tenon/thread_map.h"
#include "tenon/tiles.h"

namespace tenon::detail {

static_assert(sizeof(ThreadMap) == TENON_THREAD_MAP_WORDS * sizeof(int32_t));
static_assert(static_cast<int32_t>(ThreadMapRefusal::kRows) == TENON_THREAD_MAP_ROWS);

TENON_INLINE OutputTileShape ReadShape(const int32_t* shape) {
  return {shape[0], shape[1], shape[2], shape[3], shape[4]};
}

TENON_INLINE int32_t WriteMap(int32_t* words, const ThreadMap& map) {
  TENON_MEMCPY(words, &map, sizeof map);
  return static_cast<int32_t>(map.refusal);
}

TENON_INLINE ThreadMap ReadMap(const int32_t* words) {
  ThreadMap map;
  TENON_MEMCPY(static_cast<void*>(&map), words, sizeof map);
  if (!map.Valid()) TENON_TRAP("the thread map is not valid: `tenon threadmap` says why");
  return map;
}

}  // namespace tenon::detail

TENON_COMPOSITE int32_t tenon_output_tile_optimal_thread_map(int32_t* map, const int32_t* shape,
                                                             const int32_t* count, int32_t threads,
                                                             int32_t elements_per_access,
                                                             int32_t element_bits) {
  using namespace tenon::detail;
  return WriteMap(map,
                  tenon::OutputTileOptimalThreadMap(ReadShape(shape), ReadShape(count), threads,
                                                    elements_per_access, element_bits));
}

TENON_COMPOSITE void tenon_compacted_thread_map(int32_t* map, const int32_t* optimal) {
  using namespace tenon::detail;
  const tenon::ThreadMap plain = ReadMap(optimal);
  if (plain.kind != tenon::ThreadMapKind::kOptimal)
    TENON_TRAP("the thread map is of kind %u, and must be an optimal one", plain.kind);
  WriteMap(map, tenon::CompactedThreadMap(plain));
}

TENON_COMPOSITE int32_t tenon_output_tile_thread_map(int32_t* map, const int32_t* shape,
                                                     const int32_t* count,
                                                     const int32_t* iterations,
                                                     const int32_t* delta, int32_t threads,
                                                     int32_t elements_per_access) {
  using namespace tenon::detail;
  return WriteMap(
      map, tenon::OutputTileThreadMap(ReadShape(shape), ReadShape(count), ReadShape(iterations),
                                      ReadShape(delta), threads, elements_per_access));
}

TENON_COMPOSITE int32_t tenon_interleaved_output_tile_thread_map(
    int32_t* map, int32_t warps_contiguous, int32_t warps_strided, int32_t iterations_contiguous,
    int32_t iterations_strided, int32_t elements_per_access) {
  return tenon::detail::WriteMap(map, tenon::InterleavedOutputTileThreadMap(
                                          warps_contiguous, warps_strided, iterations_contiguous,
                                          iterations_strided, elements_per_access));
}

#include "variants/thread_map.h"
