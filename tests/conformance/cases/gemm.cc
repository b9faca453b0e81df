// The GEMMs of tests/gemm on small integers, so that every element compares exactly.
#include "tests/gemm/gemm.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

using gemm::Element;
using gemm::Plan;
using gemm::Problem;

constexpr char kConvention[] = "Tenon's own GEMM kernels; a frontend does not define this case.";

// Elements before a matrix and between its rows.
struct Padding {
  int64_t offset = 0, gap = 0;
};

// A problem's sizes, and how to lay it out in memory.
struct Trial {
  Problem problem;
  Padding a, b, c;
  std::vector<int32_t> gather, scatter, group_sizes;
};

uint16_t Encode(Element element, float value) {
  if (element == Element::kBf16) return ToBf16(value);
  if (element == Element::kF16) return ToF16(value);
  // A small whole number has the same mantissa in e4m3 as in f32, and another exponent bias.
  const uint32_t bits = std::bit_cast<uint32_t>(std::abs(value));
  return value == 0 ? 0 : (value < 0 ? 0x80 : 0) | ((bits >> 20) - ((127 - 7) << 3));
}

std::vector<EmbeddedFile> Images(Context& c) {
  if (!c.simulated()) return {embedded::GemmForGpu().begin(), embedded::GemmForGpu().end()};
  std::vector<EmbeddedFile> images;
  for (const auto& [file, compressed] : embedded::GemmForSimulator()) {
    const std::string_view name = file.substr(0, file.rfind(".zst"));
    images.push_back({name, c.Ptx(Text("gemm/", name), compressed)});
  }
  return images;
}

class Runner {
 public:
  // Eight blocks on a GPU too, so that each takes several tiles.
  explicit Runner(Context& c) : c_(c), images_(Images(c)), gemm_(c.device(), images_, nullptr, 8) {}

  // With no plan, the cost model chooses.
  void Run(const Trial& trial, const std::vector<Plan>& plans = {}) {
    Problem p = trial.problem;
    p.gather = Upload(trial.gather);
    p.scatter = Upload(trial.scatter);
    p.group_sizes = Upload(trial.group_sizes);
    p.groups = std::max<int64_t>(1, trial.group_sizes.size());
    const std::vector<float> a = Place(p.element, p.StoredA(), trial.a, p.a);
    const std::vector<float> b = Place(p.element, p.StoredB(), trial.b, p.b);

    const Element output = p.element == Element::kF16 ? Element::kF16 : Element::kBf16;
    p.c_pitch = p.n + trial.c.gap;
    const std::vector<float> old =
        c_.RandomVector<float>(trial.c.offset + p.StoredC().rows * p.c_pitch, -9, 9);
    // With beta zero C is not read, so it may hold NaNs.
    const auto before = Tabulate<uint16_t>(
        old.size(), [&](size_t i) { return p.beta == 0 ? 0xFFFF : Encode(output, old[i]); });
    std::vector<uint16_t> expected = before;
    int64_t row = 0;
    for (int64_t group = 0; group < p.groups; ++group) {
      const int64_t end = std::min(p.m, row + (p.group_sizes ? trial.group_sizes[group] : p.m));
      for (; row < end; ++row) {
        const int64_t from = p.gather ? trial.gather[row] : row;
        const int64_t to = p.scatter ? trial.scatter[row] : row;
        if (to < 0 || to >= p.StoredC().rows) continue;
        for (int64_t column = 0; column < p.n; ++column) {
          const bool zeros = p.gather && (from < 0 || from >= p.a_rows);
          const float sum = zeros ? 0 : Dot(p, a, from, b, group, column);
          const int64_t at = trial.c.offset + to * p.c_pitch + column;
          expected[at] = Encode(output, p.alpha * sum + (p.beta == 0 ? 0 : p.beta * old[at]));
        }
      }
    }

    const Buffer<uint16_t> c = c_.Input(before);
    p.c = c.data() + trial.c.offset;
    for (size_t i = 0; i < std::max<size_t>(1, plans.size()); ++i) {
      c_.Note(p.m, "x", p.n, "x", p.k, " element ", static_cast<int>(p.element), " K-major ",
              p.a.k_major, p.b.k_major, ", ", plans.empty() ? "best plan" : plans[i].ToString());
      c.Write(before);
      plans.empty() ? gemm_.Run(p) : gemm_.Run(p, plans[i]);
      c_.Expect(WithoutNegativeZeros(c.Read()), WithoutNegativeZeros(expected), "C", p.c_pitch);
    }
  }

 private:
  static std::vector<uint16_t> WithoutNegativeZeros(std::vector<uint16_t> values) {
    std::ranges::replace(values, 0x8000, 0);
    return values;
  }

  static float Dot(const Problem& p, const std::vector<float>& a, int64_t row,
                   const std::vector<float>& b, int64_t group, int64_t column) {
    const int64_t a_step = p.a.k_major ? 1 : p.m, b_step = p.b.k_major ? 1 : p.n;
    const int64_t a_first = row * (p.a.k_major ? p.k : 1);
    const int64_t b_first = group * p.n * p.k + column * (p.b.k_major ? p.k : 1);
    float sum = 0;
    for (int64_t k = 0; k < p.k; ++k) sum += a[a_first + k * a_step] * b[b_first + k * b_step];
    return sum;
  }

  const int32_t* Upload(const std::vector<int32_t>& values) {
    return values.empty() ? nullptr : c_.Input(values).data();
  }

  // Puts random values on the device with NaNs all around them, and returns them.
  std::vector<float> Place(Element element, const gemm::Matrix& shape, Padding padding,
                           gemm::Operand& operand) {
    const int64_t size = element == Element::kE4m3 ? 1 : 2;
    std::vector<float> values = c_.RandomVector<float>(shape.rows * shape.columns, -2, 2);
    operand.pitch = shape.columns + padding.gap;
    std::vector<uint8_t> bytes((padding.offset + shape.rows * operand.pitch + 8) * size, 0xFF);
    for (size_t i = 0; i < values.size(); ++i) {
      const uint16_t bits = Encode(element, values[i]);
      const int64_t at = padding.offset + i / shape.columns * operand.pitch + i % shape.columns;
      std::memcpy(&bytes[at * size], &bits, size);
    }
    operand.base = c_.Input(bytes).data() + padding.offset * size;
    return values;
  }

  Context& c_;
  std::vector<EmbeddedFile> images_;
  gemm::Gemm gemm_;
};

constexpr Plan kMmaSync = {};

// Distinct rows in a random order, some of them out of range.
std::vector<int32_t> Indices(Context& c, int32_t count, int32_t rows) {
  std::vector<int32_t> indices(rows);
  std::iota(indices.begin(), indices.end(), 0);
  for (int32_t i = 0; i < count; ++i) std::swap(indices[i], indices[c.Random(i, rows - 1)]);
  indices.resize(count);
  for (const int32_t bad : {-1, INT32_MIN, rows, INT32_MAX}) indices[c.Random(0, count - 1)] = bad;
  return indices;
}

}  // namespace

TENON_CASE(gemm, gemm_256_cubed, kConvention) {
  Runner(c).Run({{.m = 256, .n = 256, .k = 256}}, {{.width = 256, .cluster_m = 2}});
}

TENON_CASE(gemm, gemm_every_width, kConvention) {
  Runner runner(c);
  for (const Problem& kind : {Problem{},
                              {.beta = 2},
                              {.element = Element::kE4m3},
                              {.element = Element::kE4m3, .beta = -1}}) {
    // Whole vectors leave by TMA, and the odd width by ordinary stores.
    for (const int64_t beyond : {8, 3}) {
      Trial trial = {kind};
      trial.problem.n = beyond;
      for (const uint32_t width : gemm::Widths(trial.problem)) {
        trial.problem.m = 72;
        trial.problem.n = width + beyond;
        trial.problem.k = 144;
        runner.Run(trial, {{width}});
      }
    }
  }
}

TENON_CASE(gemm, gemm_types_and_layouts, kConvention) {
  Runner runner(c);
  for (const Element element : {Element::kBf16, Element::kF16}) {
    for (const bool a : {true, false}) {
      for (const bool b : {true, false}) {
        runner.Run({{.element = element,
                     .m = 136,
                     .n = 168,
                     .k = 72,
                     .a = {.k_major = a},
                     .b = {.k_major = b},
                     .alpha = 0.5}},
                   {{.width = 160, .cluster_m = 2, .cluster_n = 2}, kMmaSync});
      }
    }
  }
  runner.Run({{.element = Element::kE4m3, .m = 136, .n = 168, .k = 272, .fast_accumulate = true}},
             {{256}});
}

// Several tiles for each block, more steps than stages, and patches that hang over both edges.
TENON_CASE(gemm, gemm_clusters_and_waves, kConvention) {
  Runner runner(c);
  runner.Run({{.m = 520, .n = 312, .k = 72}},
             {{64}, {64, 2, 1}, {64, 1, 2}, {64, 2, 2}, {64, 4, 1}, {64, 1, 4}});
  // With eight steps the warpgroups take turns to store, by TMA and then by rows.
  runner.Run({{.m = 130, .n = 1032, .k = 456}}, {{256, 2, 1}});
  runner.Run({{.m = 70, .n = 523, .k = 456}}, {{64}});
  runner.Run({{.m = 2900, .n = 72, .k = 16}}, {{64}});
  // A whole band of tiles and a short one, and then more steps than stages.
  runner.Run({{.m = 1200, .n = 136, .k = 8}}, {kMmaSync});
  for (const int64_t k : {328, 331}) runner.Run({{.m = 70, .n = 72, .k = k}}, {kMmaSync});
}

// A tile's old values arrive between the stores of the one before and its own last step.
TENON_CASE(gemm, gemm_beta_over_waves, kConvention) {
  Runner runner(c);
  runner.Run({{.m = 130, .n = 1032, .k = 904, .alpha = 0.5, .beta = -2}}, {{256, 2, 1}});
  runner.Run(
      {{.element = Element::kF16, .m = 410, .n = 488, .k = 136, .beta = 0.5}, {}, {}, {8, 8}},
      {{160}, {224, 1, 2, 2}, {.width = 64, .dynamic = true}, kMmaSync});
  runner.Run({.problem = {.m = 150, .n = 200, .k = 72, .beta = 1, .a_rows = 160},
              .gather = Indices(c, 150, 160)},
             {{192}});
  runner.Run({{.element = Element::kE4m3,
               .m = 20,
               .n = 72,
               .k = 272,
               .beta = 1,
               .fast_accumulate = true}});
}

TENON_CASE(gemm, gemm_work_loop, kConvention) {
  Runner runner(c);
  const std::vector<Plan> plans = {{.width = 64, .dynamic = true},
                                   {.width = 64, .cluster_m = 2, .dynamic = true},
                                   {.width = 96, .cluster_m = 2, .cluster_n = 2, .dynamic = true}};
  runner.Run({{.m = 520, .n = 312, .k = 24}}, plans);
  runner.Run(
      {.problem = {.m = 700, .n = 136, .k = 24}, .group_sizes = {256, 0, 0, 0, 256, 1, 0, 0}},
      plans);
}

TENON_CASE(gemm, gemm_split_k, kConvention) {
  Runner runner(c);
  runner.Run({{.m = 130, .n = 320, .k = 424}}, {{64, 1, 1, 2}, {64, 2, 1, 3}, {192, 1, 2, 7}});
  runner.Run({{.m = 5, .n = 100, .k = 1000, .alpha = -1, .beta = 1}}, {{128, 1, 1, 5}});
  runner.Run({{Element::kE4m3, 20, 128, 640}}, {{128, 1, 1, 4}});
}

TENON_CASE(gemm, gemm_any_base_and_pitch, kConvention) {
  Runner runner(c);
  const auto padding = [&] { return Padding{c.Random(0, 8), c.Random(0, 8)}; };
  for (int i = 0; i < 12; ++i) {
    Trial trial = {
        {static_cast<Element>(i % 3), c.Random(1, 140), c.Random(1, 270), c.Random(1, 90)},
        padding(),
        padding(),
        padding()};
    trial.problem.beta = i % 4 == 3 ? 0.5 : 0;
    if (trial.problem.element == Element::kE4m3) {
      runner.Run(trial);
      continue;
    }
    trial.problem.a.k_major = c.Random(0, 1);
    trial.problem.b.k_major = c.Random(0, 1);
    runner.Run(trial, {{trial.problem.beta == 0 ? 256U : 128U}, kMmaSync});
  }
  // Aligned pitches, with rows that end in the middle of a vector.
  runner.Run({{.m = 33, .n = 141, .k = 67}, {0, 5}, {0, 5}, {0, 3}}, {{64}, kMmaSync});
}

// Launches share their counters, so each also shows that the one before cleared them.
TENON_CASE(gemm, gemm_repack_inside, kConvention) {
  Runner runner(c);
  const Plan plan = {.width = 208, .cluster_m = 2, .repack_a = true, .overlap = true};
  Plan split = plan, dynamic = plan;
  split.splits = 3;
  dynamic.dynamic = true;
  runner.Run({{.m = 131, .n = 420, .k = 277}, {3, 0}, {5, 2}}, {plan, split, dynamic});
  runner.Run({{.m = 1300, .n = 70, .k = 3}, {1, 0}, {7, 0}}, {{.width = 64, .overlap = true}});
  runner.Run({{Element::kE4m3, 17, 33, 3101}, {9, 0}, {0, 2}}, {{.width = 64, .overlap = true}});
  runner.Run({.problem = {.m = 300, .n = 72, .k = 264, .a_rows = 400},
              .gather = Indices(c, 300, 400),
              .group_sizes = {100, 0, 190}},
             {plan});
}

TENON_CASE(gemm, gemm_empty_and_single, kConvention) {
  Runner runner(c);
  for (const float beta : {0, 3}) {
    for (int sizes = 0; sizes < 8; ++sizes) {
      runner.Run({{.m = sizes & 1, .n = sizes >> 1 & 1, .k = sizes >> 2, .beta = beta}});
    }
    runner.Run({{.m = 130, .n = 72, .k = 0, .beta = beta}}, {{128, 2}, kMmaSync});
    runner.Run({{.m = 9, .n = 72, .k = 8, .alpha = 0, .beta = beta}}, {{128}, kMmaSync});
  }
}

TENON_CASE(gemm, gemm_gather_and_scatter, kConvention) {
  Runner runner(c);
  Trial trial = {.problem = {.m = 650, .n = 136, .k = 136, .a_rows = 700, .c_rows = 900},
                 .gather = Indices(c, 650, 700),
                 .scatter = Indices(c, 650, 900)};
  trial.gather[5] = trial.gather[4];
  runner.Run(trial, {{64, 2, 1}, {256}, {128, 1, 1, 2}});
  // More steps than stages, then odd rows, which are gathered while they are repacked.
  for (const int64_t k : {520, 77}) {
    runner.Run(
        {.problem =
             {.m = 40, .n = 75, .k = k, .beta = k == 77 ? 1.F : 0, .a_rows = 50, .c_rows = 41},
         .gather = Indices(c, 40, 50),
         .scatter = Indices(c, 40, 41)});
  }
}

TENON_CASE(gemm, gemm_groups, kConvention) {
  Runner runner(c);
  const std::vector<int32_t> sizes = {0, 1, 63, 0, 129, 2577};
  const Problem shape = {.m = 2770, .n = 72, .k = 24, .a_rows = 3000};
  runner.Run({.problem = shape, .gather = Indices(c, 2770, 3000), .group_sizes = sizes},
             {{96}, {96, 2, 1}});
  runner.Run({.problem = shape, .group_sizes = {0, 0, 0}});
  // Sizes that are negative or reach past M, rows that no group has, and the other layout of B.
  runner.Run({.problem = {.m = 200, .n = 136, .k = 72}, .group_sizes = {70, -5, 500, 9}},
             {{64, 1, 2}});
  runner.Run({.problem = {.m = 200, .n = 75, .k = 70, .b = {.k_major = false}, .beta = 1},
              .group_sizes = {17, 140}});
}

}  // namespace tenon::conform
