// The wgmma and mma.sync GEMMs.
#include "tests/conformance/card.h"
#include "tests/conformance/cases/gemm_trial.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

using gemm::Element;
using gemm::Plan;
using gemm::Problem;

constexpr Plan kMmaSync = {};

}  // namespace

TENON_CASE(gemm, gemm_256_cubed, kGemmConvention) {
  GemmRunner(c).Run({{.m = 256, .n = 256, .k = 256}}, {{.width = 256, .cluster_m = 2}});
}

TENON_CASE(gemm, gemm_every_width, kGemmConvention) {
  GemmRunner runner(c);
  for (const Problem& kind : {Problem{},
                              {.beta = 2},
                              {.element = Element::kE4m3},
                              {.element = Element::kE4m3, .beta = -1}}) {
    // Whole vectors leave by TMA, and the odd width by ordinary stores.
    for (const int64_t beyond : {8, 3}) {
      GemmTrial trial = {kind};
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

TENON_CASE(gemm, gemm_192_rows, kGemmConvention) {
  GemmRunner runner(c);
  for (const uint32_t width : gemm::Widths({}, 192)) {
    const auto plan = [&](uint32_t m, uint32_t n, uint32_t splits) {
      return Plan{.width = width, .cluster_m = m, .cluster_n = n, .splits = splits, .height = 192};
    };
    runner.Run({.problem = {.m = 530, .n = 3 * width + 8, .k = 72}, .bias = true},
               {plan(1, 1, 2), plan(2, 1, 1), plan(1, 4, 1)});
    runner.Run({{.m = 200, .n = width + 3, .k = 24, .a = {.k_major = false}}}, {plan(2, 2, 1)});
    runner.Run({.problem = {.m = 330, .n = 72, .k = 72, .a_rows = 400},
                .gather = RandomRows(c, 330, 400),
                .group_sizes = {130, 200}},
               {plan(1, 1, 1)});
  }
}

TENON_CASE(gemm, gemm_types_and_layouts, kGemmConvention) {
  GemmRunner runner(c);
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

// Several tiles for each block, more k-blocks than stages, and patches that hang over both edges.
TENON_CASE(gemm, gemm_clusters_and_waves, kGemmConvention) {
  GemmRunner runner(c);
  runner.Run({{.m = 520, .n = 312, .k = 72}},
             {{64}, {64, 2, 1}, {64, 1, 2}, {64, 2, 2}, {64, 4, 1}, {64, 1, 4}});
  // With eight k-blocks the warpgroups take turns to store, by TMA and then by rows.
  runner.Run({{.m = 130, .n = 1032, .k = 456}}, {{256, 2, 1}});
  runner.Run({{.m = 70, .n = 523, .k = 456}}, {{64}});
  runner.Run({{.m = 2900, .n = 72, .k = 16}}, {{64}});
  // A whole band of tiles and a short one, and then more k-blocks than stages.
  runner.Run({{.m = 1200, .n = 136, .k = 8}}, {kMmaSync});
  for (const int64_t k : {328, 331}) runner.Run({{.m = 70, .n = 72, .k = k}}, {kMmaSync});
}

// A tile's old values arrive between the stores of the one before and its own last k-block.
TENON_CASE(gemm, gemm_beta_over_waves, kGemmConvention) {
  GemmRunner runner(c);
  runner.Run({{.m = 130, .n = 1032, .k = 904, .alpha = 0.5, .beta = -2}}, {{256, 2, 1}});
  runner.Run(
      {{.element = Element::kF16, .m = 410, .n = 488, .k = 136, .beta = 0.5}, {}, {}, {8, 8}},
      {{160}, {224, 1, 2, 2}, {.width = 64, .dynamic = true}, kMmaSync});
  runner.Run({.problem = {.m = 150, .n = 200, .k = 72, .beta = 1, .a_rows = 160},
              .gather = RandomRows(c, 150, 160)},
             {{192}});
  runner.Run({{.element = Element::kE4m3,
               .m = 20,
               .n = 72,
               .k = 272,
               .beta = 1,
               .fast_accumulate = true}});
}

TENON_CASE(gemm, gemm_work_loop, kGemmConvention) {
  GemmRunner runner(c);
  const std::vector<Plan> plans = {{.width = 64, .dynamic = true},
                                   {.width = 64, .cluster_m = 2, .dynamic = true},
                                   {.width = 96, .cluster_m = 2, .cluster_n = 2, .dynamic = true}};
  runner.Run({{.m = 520, .n = 312, .k = 24}}, plans);
  runner.Run(
      {.problem = {.m = 700, .n = 136, .k = 24}, .group_sizes = {256, 0, 0, 0, 256, 1, 0, 0}},
      plans);
}

TENON_CASE(gemm, gemm_split_k, kGemmConvention) {
  GemmRunner runner(c);
  runner.Run({{.m = 130, .n = 320, .k = 424}}, {{64, 1, 1, 2}, {64, 2, 1, 3}, {192, 1, 2, 7}});
  runner.Run({{.m = 5, .n = 100, .k = 1000, .alpha = -1, .beta = 1}}, {{128, 1, 1, 5}});
  runner.Run({{Element::kE4m3, 20, 128, 640}}, {{128, 1, 1, 4}});
}

TENON_CASE(gemm, gemm_any_base_and_pitch, kGemmConvention) {
  GemmRunner runner(c);
  const auto padding = [&] { return Padding{c.Random(0, 8), c.Random(0, 8)}; };
  for (int i = 0; i < 12; ++i) {
    GemmTrial trial = {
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
TENON_CASE(gemm, gemm_repack_inside, kGemmConvention) {
  GemmRunner runner(c);
  const Plan plan = {.width = 208, .cluster_m = 2, .repack_a = true, .overlap = true};
  Plan split = plan, dynamic = plan;
  split.splits = 3;
  dynamic.dynamic = true;
  runner.Run({{.m = 131, .n = 420, .k = 277}, {3, 0}, {5, 2}}, {plan, split, dynamic});
  runner.Run({{.m = 1300, .n = 70, .k = 3}, {1, 0}, {7, 0}}, {{.width = 64, .overlap = true}});
  runner.Run({{Element::kE4m3, 17, 33, 3101}, {9, 0}, {0, 2}}, {{.width = 64, .overlap = true}});
  runner.Run({.problem = {.m = 300, .n = 72, .k = 264, .a_rows = 400},
              .gather = RandomRows(c, 300, 400),
              .group_sizes = {100, 0, 190}},
             {plan});
}

TENON_CASE(gemm, gemm_empty_and_single, kGemmConvention) {
  GemmRunner runner(c);
  for (const float beta : {0, 3}) {
    for (int sizes = 0; sizes < 8; ++sizes) {
      runner.Run({{.m = sizes & 1, .n = sizes >> 1 & 1, .k = sizes >> 2, .beta = beta}});
    }
    runner.Run({{.m = 130, .n = 72, .k = 0, .beta = beta}}, {{128, 2}, kMmaSync});
    runner.Run({{.m = 9, .n = 72, .k = 8, .alpha = 0, .beta = beta}}, {{128}, kMmaSync});
  }
}

TENON_CASE(gemm, gemm_gather_and_scatter, kGemmConvention) {
  GemmRunner runner(c);
  GemmTrial trial = {.problem = {.m = 650, .n = 136, .k = 136, .a_rows = 700, .c_rows = 900},
                     .gather = RandomRows(c, 650, 700),
                     .scatter = RandomRows(c, 650, 900)};
  trial.gather[5] = trial.gather[4];
  runner.Run(trial, {{64, 2, 1}, {256}, {128, 1, 1, 2}});
  // Aligned rows of C go by vectors, also where a tile's last subtile overlaps the one before.
  for (const uint32_t width : {80, 176, 192, 240}) {
    runner.Run({.problem = {.m = 20, .n = width + 72, .k = 8, .c_rows = 30},
                .scatter = RandomRows(c, 20, 30)},
               {{width}});
  }
  // More k-blocks than stages, then odd rows, which are gathered while they are repacked.
  for (const int64_t k : {520, 77}) {
    runner.Run(
        {.problem =
             {.m = 40, .n = 75, .k = k, .beta = k == 77 ? 1.F : 0, .a_rows = 50, .c_rows = 41},
         .gather = RandomRows(c, 40, 50),
         .scatter = RandomRows(c, 40, 41)});
  }
}

// The kernel counts vectors in 32 bits, and must still reach rows that are over 4 GB apart.
TENON_CASE(gemm, gemm_gather_and_scatter_far, kGemmConvention, .backends = kGpuOnly) {
  RequireTarget(c, "sm_90a");
  constexpr int64_t kRows = 6, kSide = 64, kPitch = int64_t{1} << 29;
  // Each row of A is followed by one of C. B is the identity.
  const Buffer<uint16_t> far = c.Raw<uint16_t>((kRows - 1) * kPitch + 2 * kSide);
  const auto row_of_a = [&](int64_t row) {
    return Tabulate<uint16_t>(kSide, [&](size_t k) { return ToBf16(1 + 32 * row + k); });
  };
  for (int64_t row = 0; row < kRows; ++row) far.Slice(row * kPitch, kSide).Write(row_of_a(row));
  const auto identity = Tabulate<uint16_t>(
      kSide * kSide, [&](size_t i) { return ToBf16(i / kSide == i % kSide ? 1 : 0); });
  const std::vector<int32_t> gather = {5, 0, 4}, scatter = {4, 5, 1};
  gemm::Gemm library(c.device(), embedded::GemmForGpu());
  library.Run({.m = 3,
               .n = kSide,
               .k = kSide,
               .a = {far.data(), kPitch},
               .b = {c.Input(identity).data(), kSide},
               .c = far.data() + kSide,
               .c_pitch = kPitch,
               .gather = c.Input(gather).data(),
               .a_rows = kRows,
               .scatter = c.Input(scatter).data(),
               .c_rows = kRows},
              Plan{64});
  for (size_t i = 0; i < gather.size(); ++i)
    c.Expect(far.Slice(scatter[i] * kPitch + kSide, kSide), row_of_a(gather[i]), "C");
}

TENON_CASE(gemm, gemm_groups, kGemmConvention) {
  GemmRunner runner(c);
  const std::vector<int32_t> sizes = {0, 1, 63, 0, 129, 2577};
  const Problem shape = {.m = 2770, .n = 72, .k = 24, .a_rows = 3000};
  runner.Run({.problem = shape, .gather = RandomRows(c, 2770, 3000), .group_sizes = sizes},
             {{96}, {96, 2, 1}});
  runner.Run({.problem = shape, .group_sizes = {0, 0, 0}});
  // More groups than a warp looks at in one go, and the work loop beside a fused gather.
  std::vector<int32_t> many = c.RandomVector<int32_t>(110, 0, 3);
  std::fill(many.begin() + 20, many.begin() + 90, 0);
  runner.Run({.problem = {.m = 120, .n = 8, .k = 328, .a_rows = 150},
              .gather = RandomRows(c, 120, 150),
              .group_sizes = many},
             {{64}, {.width = 64, .cluster_m = 2, .dynamic = true}});
  // Sizes that are negative or reach past M, rows that no group has, and the other layout of B.
  runner.Run({.problem = {.m = 200, .n = 136, .k = 72}, .group_sizes = {70, -5, 500, 9}},
             {{64, 1, 2}});
  runner.Run({.problem = {.m = 200, .n = 75, .k = 70, .b = {.k_major = false}, .beta = 1},
              .group_sizes = {17, 140}});
}

}  // namespace tenon::conform
