#include <algorithm>
#include <cmath>

#include "tests/conformance/case.h"
#include "tests/conformance/sweep/formats.h"

namespace tenon::conform {

TENON_CASE(
    reduce, sums_and_maxima,
    "(f32* values, u32 group, u32 rounds). In even rounds each thread replaces its value of "
    "that round with the sum over its quad, warp, row of the block or cluster (group 0 to "
    "3), and in odd ones with the maximum. All rounds use one scratch, and one warp is late.") {
  constexpr uint32_t kRounds = 8;
  struct Shape {
    uint32_t group, width, rows, blocks;
  };
  for (const auto [group, width, rows, blocks] : {Shape{0, 64, 1, 1},
                                                  {1, 64, 1, 1},
                                                  {2, 32, 1, 1},
                                                  {2, 96, 3, 1},
                                                  {2, 1024, 1, 1},
                                                  {3, 32, 1, 1},
                                                  {3, 48, 2, 3},
                                                  {3, 1024, 1, 2},
                                                  {3, 64, 1, 16}}) {
    c.Note("group ", group, " of ", blocks, " blocks of ", width, " by ", rows);
    const size_t threads = width * rows * blocks;
    const size_t size = group == 0 ? 4 : group == 1 ? 32 : group == 2 ? width : threads;
    // The later maxima are over negative numbers among NaNs, NaNs alone, and both zeros.
    const auto values = Tabulate<float>(kRounds * threads, [&](size_t i) -> float {
      const size_t round = i / threads;
      if (round == 3)
        return c.Random(0, 1) ? std::copysign(NAN, c.Random(-1, 0)) : c.Random(-999, -1);
      if (round == 5) return NAN;
      if (round >= 6) return round == 7 && i % 67 == 0 ? 0.0F : -0.0F;
      return c.Random(-999, 999);
    });
    const auto buffer = c.Input(values);
    c.Launch({.grid = {blocks}, .block = {width, rows}, .cluster = {blocks}, .shared_bytes = 512},
             buffer, group, kRounds);
    const std::vector<float> results = buffer.Read();
    for (size_t first = 0; first < values.size(); first += size) {
      long double total = values[first];
      for (size_t i = first + 1; i < first + size; ++i) {
        total = i / threads % 2 ? Extreme(true, false, total, values[i]) : total + values[i];
      }
      for (size_t i = first; i < first + size; ++i) {
        c.Check(Same(results[i], total), "round ", i / threads, ", thread ", i % threads, " has ",
                results[i], ", not ", total);
      }
    }
  }
}

TENON_CASE(
    reduce, cluster_softmax,
    "(const f32* in, f32* out, u32 columns). Cluster r, of blocks of 128 threads, writes the "
    "softmax of row r.") {
  constexpr uint32_t kRows = 3;
  for (const auto [blocks, columns] : {std::pair{1U, 1U}, {2U, 100U}, {4U, 3001U}, {8U, 5000U}}) {
    c.Note(columns, " columns over ", blocks, " blocks");
    // Without the maximum, the first row would underflow and the last overflow.
    auto in = Tabulate<float>(kRows * columns, [&, columns = columns](size_t i) {
      const size_t row = i / columns;
      return c.Random(-8000, 8000) / 1000.0 + 300.0 * row - 300;
    });
    for (size_t i = 7; i < in.size(); i += 31) in[i] = -INFINITY;
    const auto out = c.Output<float>(in.size());
    c.Launch({.grid = {kRows * blocks}, .block = {128}, .cluster = {blocks}, .shared_bytes = 256},
             c.Input(in), out, columns);
    const std::vector<float> results = out.Read();
    for (size_t first = 0; first < in.size(); first += columns) {
      double sum = 0;
      for (size_t i = first; i < first + columns; ++i) sum += std::exp(double{in[i]});
      for (size_t i = first; i < first + columns; ++i) {
        const double expected = std::exp(double{in[i]}) / sum;
        c.Check(std::fabs(results[i] - expected) <= 4e-6 * expected, "element ", i, " is ",
                results[i] / expected, " times what it should be");
      }
    }
  }
}

}  // namespace tenon::conform
