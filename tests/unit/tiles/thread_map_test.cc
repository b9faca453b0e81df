#include "tenon/thread_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <random>
#include <set>
#include <vector>

namespace tenon {
namespace {

constexpr ThreadMap kTensorOp =
    OutputTileOptimalThreadMap({128, 8, 2}, {1, 8, 1, 1, 8}, 128, 8, 16);
static_assert(kTensorOp.Rows() == 128 && kTensorOp.Accesses() == 2 && kTensorOp.Steps() == 8);
static_assert(kTensorOp.Offset(81, 1, 3).row == 91 && kTensorOp.Offset(81, 1, 3).column == 8);

// Counts the accesses that reach each vector of the tile.
class Coverage {
 public:
  Coverage(int rows, int columns, int width)
      : rows_(rows), columns_(columns), width_(width), hits_(rows * (columns / width)) {}

  void Touch(int row, int column) {
    if (row >= rows_ || column + width_ > columns_ || column % width_ != 0) {
      stray_ = true;
    } else {
      ++hits_[(row * columns_ + column) / width_];
    }
  }
  bool Exact() const {
    return !stray_ && std::ranges::all_of(hits_, [](int hits) { return hits == 1; });
  }

 private:
  int rows_, columns_, width_;
  std::vector<int> hits_;
  bool stray_ = false;
};

bool CoversExactly(const ThreadMap& map) {
  Coverage coverage(map.Rows(), map.Columns(), map.elements_per_access);
  for (int step = 0; step < map.Steps(); ++step) {
    for (int access = 0; access < map.Accesses(); ++access) {
      for (int thread = 0; thread < map.threads; ++thread) {
        const TileOffset at = map.Offset(thread, access, step);
        coverage.Touch(at.row, at.column);
      }
    }
  }
  return coverage.Exact();
}

// Upstream's arithmetic with none of Tenon's checks, to show that a refusal was deserved.
bool UncheckedMapCoversExactly(OutputTileShape shape, OutputTileShape count, int threads, int width,
                               int bits) {
  const int warps = threads / 32, group_stride = shape.row * count.row;
  const int cluster_stride = group_stride * shape.group * count.group;
  const int clusters = std::max(shape.cluster / warps, 1);
  const int left = std::max(warps / shape.cluster, 1),
            divisor = shape.cluster > warps ? warps : left;
  const int groups = std::max(shape.group / left, 1), sharing = std::max(left / shape.group, 1);
  const RowArrangement patch = RowArrangement::For(shape, sharing, width, bits);
  Coverage coverage(cluster_stride * shape.cluster * count.cluster, shape.column, width);
  const int accesses = patch.iterations_column * patch.iterations_row * groups * clusters;
  for (int i = 0; i < threads * accesses * count.tile; ++i) {
    int rest = i;
    const auto digit = [&](int size) { return std::exchange(rest, rest / size) % size; };
    const int lane = digit(32), warp = digit(warps), c = digit(patch.iterations_column);
    const int r = digit(patch.iterations_row), g = digit(groups), k = digit(clusters), step = rest;
    const int u = warp % divisor, a = step / count.row;
    coverage.Touch(warp / divisor * cluster_stride + u / sharing * group_stride +
                       (u % sharing * patch.iterations_row + r) * patch.access_rows +
                       lane / patch.access_width + g * (group_stride * shape.group / groups) +
                       k * (cluster_stride * shape.cluster / clusters) + step * shape.row +
                       a * (shape.group - 1) * group_stride + a / count.group * cluster_stride,
                   (lane % patch.access_width + c * patch.access_width) * width);
  }
  return coverage.Exact();
}

class RandomMaps : public ::testing::Test {
 protected:
  int Pick(std::initializer_list<int> values) { return values.begin()[random_() % values.size()]; }
  OutputTileShape Shape() {
    return {Pick({32, 64, 64, 96, 128, 128, 160, 256}), Pick({1, 2, 3, 4, 8, 8, 16}),
            Pick({1, 1, 2, 2, 3, 4}), Pick({1, 1, 1, 2, 4})};
  }
  OutputTileShape Count() {
    OutputTileShape count{1, Pick({1, 2, 3}), Pick({1, 1, 2}), Pick({1, 1, 1, 1, 1, 2})};
    count.tile = count.Count() + Pick({0, 0, 0, 0, 0, 0, 0, 0, 0, 1});
    return count;
  }
  int Threads() { return 32 * Pick({1, 2, 2, 3, 4, 4, 8}); }

 private:
  std::mt19937 random_{5};
};

TEST_F(RandomMaps, OptimalIsRefusedExactlyWhenItWouldMissOrDouble) {
  std::set<ThreadMapRefusal> seen;
  for (int trial = 0; trial < 6000; ++trial) {
    SCOPED_TRACE(trial);
    const OutputTileShape shape = Shape(), count = Count();
    const int threads = Threads(), width = Pick({1, 2, 4, 8}), bits = Pick({8, 16, 32, 64});
    const ThreadMap map = OutputTileOptimalThreadMap(shape, count, threads, width, bits);
    if (map.refusal == ThreadMapRefusal::kRange) continue;
    seen.insert(map.refusal);
    ASSERT_EQ(map.Valid(), UncheckedMapCoversExactly(shape, count, threads, width, bits))
        << Describe(map.refusal);
    if (!map.Valid()) continue;
    ASSERT_TRUE(CoversExactly(map));
    const ThreadMap compacted = CompactedThreadMap(map);
    ASSERT_TRUE(compacted.Valid() && CoversExactly(compacted));
    for (int access = 0; access < map.Accesses(); ++access) {
      const TileOffset staged = map.Spread(compacted.Offset(threads - 1, access, 0));
      ASSERT_EQ(staged.row, map.Offset(threads - 1, access, 0).row);
      ASSERT_EQ(staged.column, map.Offset(threads - 1, access, 0).column);
    }
  }
  using enum ThreadMapRefusal;
  EXPECT_EQ(seen, (std::set{kNone, kSteps, kClusters, kGroups, kLanes, kColumns, kRows}));
}

TEST_F(RandomMaps, BasicCoversExactlyOrIsRefused) {
  int valid = 0, spoiled = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    SCOPED_TRACE(trial);
    const ThreadMap map = OutputTileThreadMap(Shape(), Count(), Threads(), Pick({1, 2, 4, 8}));
    if (!map.Valid()) continue;
    ++valid;
    ASSERT_TRUE(CoversExactly(map));
    ThreadMap changed = map;
    int32_t* figures[] = {&changed.iterations.column, &changed.iterations.row,
                          &changed.iterations.group,  &changed.delta.column,
                          &changed.delta.row,         &changed.delta.group,
                          &changed.delta.cluster};
    *figures[trial % std::size(figures)] *= 2;
    const bool accepted = OutputTileThreadMap(map.shape, map.count, changed.iterations,
                                              changed.delta, map.threads, map.elements_per_access)
                              .Valid();
    ASSERT_EQ(accepted, CoversExactly(changed));
    spoiled += !accepted;
  }
  EXPECT_GT(valid, 300);
  EXPECT_GT(spoiled, 100);
}

TEST_F(RandomMaps, InterleavedCoversExactly) {
  for (int trial = 0; trial < 200; ++trial) {
    const ThreadMap map = InterleavedOutputTileThreadMap(
        Pick({1, 2, 3, 4}), Pick({1, 2, 4}), Pick({1, 3, 8}), Pick({1, 2, 5}), Pick({1, 2, 8}));
    ASSERT_TRUE(map.Valid() && CoversExactly(map)) << trial;
  }
}

TEST(ThreadMap, RefusesInputsOutsideItsLimits) {
  using enum ThreadMapRefusal;
  const auto refusal = [](OutputTileShape shape, int threads, int width, int bits) {
    return OutputTileOptimalThreadMap(shape, {}, threads, width, bits).refusal;
  };
  EXPECT_EQ(refusal({128, 0}, 32, 8, 16), kRange);
  EXPECT_EQ(refusal({INT_MAX, INT_MAX, INT_MAX}, 32, 8, 16), kRange);
  EXPECT_EQ(refusal({128, 8}, 2048, 8, 16), kRange);
  EXPECT_EQ(refusal({128, 8}, 48, 8, 16), kPartialWarp);
  EXPECT_EQ(refusal({128, 8}, 32, 1, 4), kAccessSize);
  EXPECT_EQ(refusal({128, 8}, 32, 8, INT_MAX), kAccessSize);
  EXPECT_EQ(refusal({100, 8}, 32, 8, 16), kPartialAccess);
  EXPECT_EQ(InterleavedOutputTileThreadMap(8, 8, 1, 1, 1).refusal, kRange);
  EXPECT_EQ(OutputTileOptimalThreadMap({128, 8}, {}, 48, 8, 16).Accesses(), 0);
}

}  // namespace
}  // namespace tenon
