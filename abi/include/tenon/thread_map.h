// Epilogue thread maps: which thread stores which elements of an output tile, with the values of
// CUTLASS's maps of the same names. Constant expressions, for device and host alike.
#ifndef TENON_THREAD_MAP_H_
#define TENON_THREAD_MAP_H_

#include "tenon/types.h"

#define TENON_CONSTEXPR TENON_HOST_DEVICE __attribute__((always_inline)) constexpr

namespace tenon {

// "Cluster" is a level of rows here, and has nothing to do with block clusters.
struct OutputTileShape {
  int32_t column = 1, row = 1, group = 1, cluster = 1, tile = 1;

  TENON_CONSTEXPR int32_t Count() const { return column * row * group * cluster * tile; }
};

// In elements. For an interleaved map, `column` is contiguous and `row` is strided.
struct TileOffset {
  int32_t row = 0, column = 0;

  TENON_CONSTEXPR TileOffset operator+(TileOffset other) const {
    return {row + other.row, column + other.column};
  }
};

// The patch that a warp covers with one access: `access_rows` rows of `access_width` vectors.
struct RowArrangement {
  int32_t access_width = 32, access_rows = 1, iterations_row = 1, iterations_column = 1;
  int32_t is_2d = 0;

  // `warps` share the rows of one group. An access is 1 to 256 bytes.
  static TENON_CONSTEXPR RowArrangement For(OutputTileShape shape, int32_t warps,
                                            int32_t elements_per_access, int32_t element_bits) {
    const int32_t vectors = shape.column / elements_per_access;
    if (shape.row <= warps) return {32, 1, 1, vectors / 32, 0};
    const int32_t rows = shape.row / warps;
    const int32_t best_width = 256 / (elements_per_access * element_bits / 8);
    if (32 / best_width > rows) return {32 / rows, rows, 1, vectors / (32 / rows), 1};
    const int32_t width = Min(vectors, Min(32, best_width));
    const int32_t height = Min(shape.row, 32 / width);
    return {width, height, rows / height, vectors / width, 1};
  }

 private:
  static TENON_CONSTEXPR int32_t Min(int32_t a, int32_t b) { return a < b ? a : b; }
};

enum class ThreadMapKind : int32_t { kOptimal, kBasic, kInterleaved };

// Why a configuration has no map. The values are part of the ABI.
enum class ThreadMapRefusal : int32_t {
  kNone,
  kRange,
  kPartialWarp,
  kAccessSize,
  kPartialAccess,
  kSteps,
  kClusters,
  kGroups,
  kLanes,
  kColumns,
  kRows,
};

TENON_CONSTEXPR const char* Describe(ThreadMapRefusal refusal) {
  switch (refusal) {
    case ThreadMapRefusal::kNone:
      return "every element is covered exactly once";
    case ThreadMapRefusal::kRange:
      return "every size must be 1 to 262144, with at most 1024 threads and 262144 elements in "
             "the tile";
    case ThreadMapRefusal::kPartialWarp:
      return "the thread count is not a multiple of 32";
    case ThreadMapRefusal::kAccessSize:
      return "an access must be a whole number of bytes, at most 256";
    case ThreadMapRefusal::kPartialAccess:
      return "a row is not a whole number of accesses";
    case ThreadMapRefusal::kSteps:
      return "the steps would miss or double rows: the tile count must be the product of the row "
             "and group counts, and the cluster count 1";
    case ThreadMapRefusal::kClusters:
      return "the clusters do not divide among the warps, so rows would be missed or doubled";
    case ThreadMapRefusal::kGroups:
      return "the groups do not divide among a cluster's warps, so rows would be missed or doubled";
    case ThreadMapRefusal::kLanes:
      return "a warp's patch does not have 32 accesses, so its spare lanes would double elements "
             "or overrun the tile";
    case ThreadMapRefusal::kColumns:
      return "the width that the threads cover at once does not divide a row, so columns would be "
             "missed";
    case ThreadMapRefusal::kRows:
      return "the rows do not divide among the threads that share them, so rows would be missed or "
             "doubled";
  }
  return "not a thread map";
}

// Thread t's access a of step s covers `elements_per_access` elements from Offset(t, a, s).
// Made by the three functions below. A refused map has no accesses and no steps.
struct ThreadMap {
  static constexpr int32_t kMaxElements = 1 << 18;

  ThreadMapRefusal refusal = ThreadMapRefusal::kNone;
  ThreadMapKind kind = ThreadMapKind::kOptimal;
  int32_t threads = 32, elements_per_access = 1, element_bits = 8;
  OutputTileShape shape{}, count{}, iterations{}, delta{};
  RowArrangement arrangement{};
  int32_t warps_per_cluster = 1, warps_per_group = 1;

  TENON_CONSTEXPR bool Valid() const { return refusal == ThreadMapRefusal::kNone; }
  TENON_CONSTEXPR int32_t Accesses() const { return Valid() ? iterations.Count() : 0; }
  TENON_CONSTEXPR int32_t Steps() const { return Valid() ? count.tile : 0; }
  TENON_CONSTEXPR int32_t GroupStride() const { return shape.row * count.row; }
  TENON_CONSTEXPR int32_t ClusterStride() const {
    return GroupStride() * shape.group * count.group;
  }
  // The tile that all steps cover together.
  TENON_CONSTEXPR int32_t Rows() const { return ClusterStride() * shape.cluster * count.cluster; }
  TENON_CONSTEXPR int32_t Columns() const { return shape.column * count.column; }

  // Where a position in one step's dense staging tile lies in the output tile.
  TENON_CONSTEXPR TileOffset Spread(TileOffset dense) const {
    const int32_t group = dense.row / shape.row;
    return {dense.row % shape.row + group % shape.group * GroupStride() +
                group / shape.group * ClusterStride(),
            dense.column};
  }

  // Where a strip-mined pitch-linear map, which a basic map wraps, starts a thread.
  TENON_CONSTEXPR TileOffset BaseOffset(int32_t thread) const {
    const int32_t width = arrangement.access_width;
    return {thread / width, thread % width * elements_per_access};
  }

  TENON_CONSTEXPR TileOffset InitialOffset(int32_t thread) const {
    if (kind == ThreadMapKind::kBasic) return Spread(BaseOffset(thread));
    const int32_t warp = thread / 32, in_cluster = warp % warps_per_cluster;
    const TileOffset lane = BaseOffset(thread % 32);
    if (kind == ThreadMapKind::kInterleaved) {
      return lane + TileOffset{warp / warps_per_cluster * count.row,
                               in_cluster * count.column * delta.column};
    }
    const int32_t warp_rows = arrangement.iterations_row * arrangement.access_rows;
    return lane + TileOffset{warp / warps_per_cluster * ClusterStride() +
                                 in_cluster / warps_per_group * GroupStride() +
                                 in_cluster % warps_per_group * warp_rows,
                             0};
  }

  // Accesses are numbered with the column fastest, which is also a fragment's order.
  TENON_CONSTEXPR TileOffset IterationOffset(int32_t access) const {
    const int32_t row = access / iterations.column, group = row / iterations.row;
    return {row % iterations.row * delta.row + group % iterations.group * delta.group +
                group / iterations.group * delta.cluster,
            access % iterations.column * delta.column};
  }

  TENON_CONSTEXPR TileOffset StepOffset(int32_t step) const {
    if (kind == ThreadMapKind::kInterleaved) {
      return {step / count.column, step % count.column * delta.column};
    }
    const int32_t groups = step / count.row, clusters = groups / count.group;
    return {
        step * shape.row + groups * (shape.group - 1) * GroupStride() + clusters * ClusterStride(),
        0};
  }

  TENON_CONSTEXPR TileOffset Offset(int32_t thread, int32_t access, int32_t step) const {
    return InitialOffset(thread) + IterationOffset(access) + StepOffset(step);
  }
};

namespace detail {

// Whether each factor, and their product, is 1 to ThreadMap::kMaxElements.
template <typename... Factors>
TENON_CONSTEXPR bool InMapRange(Factors... factors) {
  int64_t product = 1;
  return ((factors >= 1 && (product *= factors) <= ThreadMap::kMaxElements) && ...);
}

TENON_CONSTEXPR ThreadMap Refused(ThreadMapRefusal refusal) { return {refusal}; }

// What the optimal and the basic map both ask of their inputs.
TENON_CONSTEXPR ThreadMapRefusal CheckOutputTile(OutputTileShape shape, OutputTileShape count,
                                                 int32_t threads, int32_t elements_per_access) {
  if (!InMapRange(shape.column, shape.row, shape.group, shape.cluster, count.row, count.group,
                  count.cluster) ||
      !InMapRange(shape.tile) || !InMapRange(count.column) || !InMapRange(count.tile) ||
      !InMapRange(elements_per_access) || threads < 1 || threads > 1024) {
    return ThreadMapRefusal::kRange;
  }
  if (threads % 32 != 0) return ThreadMapRefusal::kPartialWarp;
  if (shape.column % elements_per_access != 0) return ThreadMapRefusal::kPartialAccess;
  // A step into the next cluster skips two clusters' rows, whatever the shape.
  if (count.tile != count.row * count.group * count.cluster ||
      (count.cluster > 1 && shape.cluster != 2)) {
    return ThreadMapRefusal::kSteps;
  }
  return ThreadMapRefusal::kNone;
}

// A sum of digits, each `size` multiples of its `stride`, reaches every number below `total`
// exactly once if and only if the digits can be ordered as those of a mixed radix.
struct Digit {
  int32_t size, stride;
};
template <int kDigits>
TENON_CONSTEXPR bool CountsTo(const Digit (&digits)[kDigits], int32_t total) {
  int64_t reached = 1;
  int32_t unused = 0;
  for (const Digit& digit : digits) unused += digit.size > 1;
  for (int pass = 0; pass < kDigits; ++pass) {
    for (const Digit& digit : digits) {
      if (digit.size > 1 && digit.stride == reached) reached *= digit.size, --unused;
    }
  }
  return unused == 0 && reached == total;
}

}  // namespace detail

// Arranges each warp so that its accesses span 256 bytes of a row where the shape allows it.
TENON_CONSTEXPR ThreadMap OutputTileOptimalThreadMap(OutputTileShape shape, OutputTileShape count,
                                                     int32_t threads, int32_t elements_per_access,
                                                     int32_t element_bits) {
  using detail::Refused;
  ThreadMap map{detail::CheckOutputTile(shape, count, threads, elements_per_access),
                ThreadMapKind::kOptimal,
                threads,
                elements_per_access,
                element_bits,
                shape,
                count};
  if (!map.Valid()) return Refused(map.refusal);
  map.count.column = 1;  // Upstream ignores it.
  const int64_t access_bits = int64_t{elements_per_access} * element_bits;
  if (access_bits < 8 || access_bits > 2048 || access_bits % 8 != 0) {
    return Refused(ThreadMapRefusal::kAccessSize);
  }

  const int32_t warps = threads / 32;
  int32_t warps_left = 1;
  if (shape.cluster > warps) {
    // Several warps then start a group apart, which is right only if a cluster is one group.
    const bool apart = warps == 1 || map.GroupStride() == map.ClusterStride();
    if (!apart || shape.cluster % warps != 0) return Refused(ThreadMapRefusal::kClusters);
    map.iterations.cluster = shape.cluster / warps;
    map.delta.cluster = map.ClusterStride() * warps;
    map.warps_per_cluster = warps;
  } else {
    if (warps % shape.cluster != 0) return Refused(ThreadMapRefusal::kClusters);
    map.warps_per_cluster = warps_left = warps / shape.cluster;
  }

  if (shape.group > warps_left) {
    if (shape.group % warps_left != 0) return Refused(ThreadMapRefusal::kGroups);
    map.iterations.group = shape.group / warps_left;
    map.delta.group = map.GroupStride() * warps_left;
  } else {
    if (warps_left % shape.group != 0) return Refused(ThreadMapRefusal::kGroups);
    map.warps_per_group = warps_left / shape.group;
  }

  const RowArrangement patch =
      RowArrangement::For(shape, map.warps_per_group, elements_per_access, element_bits);
  map.arrangement = patch;
  map.iterations.column = patch.iterations_column;
  map.iterations.row = patch.iterations_row;
  map.delta.column = patch.access_width * elements_per_access;
  map.delta.row = patch.access_rows;
  if (patch.access_width * patch.access_rows != 32) return Refused(ThreadMapRefusal::kLanes);
  if (map.iterations.column * map.delta.column != shape.column) {
    return Refused(ThreadMapRefusal::kColumns);
  }
  if (map.warps_per_group * patch.iterations_row * patch.access_rows != shape.row) {
    return Refused(ThreadMapRefusal::kRows);
  }
  return map;
}

// The optimal map over one step's dense staging tile, in which the same threads and accesses
// meet the same elements.
TENON_CONSTEXPR ThreadMap CompactedThreadMap(const ThreadMap& optimal) {
  if (!optimal.Valid()) return optimal;
  return OutputTileOptimalThreadMap(optimal.shape, {}, optimal.threads, optimal.elements_per_access,
                                    optimal.element_bits);
}

// Wraps the strip-mined pitch-linear map of one step's dense tile. `Spread` does the same for any
// other map.
TENON_CONSTEXPR ThreadMap OutputTileThreadMap(OutputTileShape shape, OutputTileShape count,
                                              OutputTileShape iterations, OutputTileShape delta,
                                              int32_t threads, int32_t elements_per_access) {
  using detail::Digit;
  using detail::Refused;
  ThreadMap map{detail::CheckOutputTile(shape, count, threads, elements_per_access),
                ThreadMapKind::kBasic,
                threads,
                elements_per_access,
                0,
                shape,
                count,
                iterations,
                delta};
  if (!map.Valid()) return Refused(map.refusal);
  if (!detail::InMapRange(iterations.column, iterations.row, iterations.group,
                          iterations.cluster)) {
    return Refused(ThreadMapRefusal::kRange);
  }
  map.count.column = map.iterations.tile = 1;  // Upstream ignores both.
  const int32_t vectors = shape.column / elements_per_access;
  const int32_t width = map.arrangement.access_width = vectors < threads ? vectors : threads;
  const Digit columns[] = {{width * elements_per_access, 1}, {iterations.column, delta.column}};
  if (threads % width != 0 || !detail::CountsTo(columns, shape.column)) {
    return Refused(ThreadMapRefusal::kColumns);
  }

  const int32_t height = threads / width;
  const int32_t in_group = height < shape.row ? height : shape.row;
  const int32_t groups = height / in_group < shape.group ? height / in_group : shape.group;
  const int32_t clusters = height / (in_group * groups);
  const int32_t group_stride = map.GroupStride(), cluster_stride = map.ClusterStride();
  const Digit rows[] = {{in_group, 1},
                        {groups, group_stride},
                        {clusters, cluster_stride},
                        {iterations.row, delta.row},
                        {iterations.group, delta.group},
                        {iterations.cluster, delta.cluster},
                        {count.row, shape.row},
                        {count.group, shape.group * group_stride},
                        {count.cluster, 2 * cluster_stride}};
  if (in_group * groups * clusters != height || !detail::CountsTo(rows, map.Rows())) {
    return Refused(ThreadMapRefusal::kRows);
  }
  return map;
}

// The same, with the iterations and deltas that finish the wrapped map's strips.
TENON_CONSTEXPR ThreadMap OutputTileThreadMap(OutputTileShape shape, OutputTileShape count,
                                              int32_t threads, int32_t elements_per_access) {
  const ThreadMapRefusal refusal =
      detail::CheckOutputTile(shape, count, threads, elements_per_access);
  if (refusal != ThreadMapRefusal::kNone) return detail::Refused(refusal);
  OutputTileShape iterations, delta;
  int32_t left = threads;
  // Each level takes the threads that the one before left over, and iterates over the rest.
  const auto level = [&](int32_t size, int32_t stride, int32_t& passes, int32_t& advance) {
    const int32_t used = left < size ? left : size;
    passes = size / used;
    advance = used * stride;
    left /= used;
  };
  const int32_t group_stride = shape.row * count.row;
  level(shape.column / elements_per_access, elements_per_access, iterations.column, delta.column);
  level(shape.row, 1, iterations.row, delta.row);
  level(shape.group, group_stride, iterations.group, delta.group);
  level(shape.cluster, group_stride * shape.group * count.group, iterations.cluster, delta.cluster);
  return OutputTileThreadMap(shape, count, iterations, delta, threads, elements_per_access);
}

// For interleaved layouts: each step is one access. Pairs are (contiguous, strided).
TENON_CONSTEXPR ThreadMap InterleavedOutputTileThreadMap(int32_t warps_contiguous,
                                                         int32_t warps_strided,
                                                         int32_t iterations_contiguous,
                                                         int32_t iterations_strided,
                                                         int32_t elements_per_access) {
  if (!detail::InMapRange(32, warps_contiguous, warps_strided, iterations_contiguous,
                          iterations_strided, elements_per_access) ||
      warps_contiguous * warps_strided > 32) {
    return detail::Refused(ThreadMapRefusal::kRange);
  }
  ThreadMap map{ThreadMapRefusal::kNone, ThreadMapKind::kInterleaved,
                32 * warps_contiguous * warps_strided, elements_per_access, 0};
  map.delta.column = 32 * elements_per_access;
  map.shape = {warps_contiguous * map.delta.column, warps_strided};
  map.count = {iterations_contiguous, iterations_strided, 1, 1,
               iterations_contiguous * iterations_strided};
  map.warps_per_cluster = warps_contiguous;
  return map;
}

}  // namespace tenon

#endif  // TENON_THREAD_MAP_H_
