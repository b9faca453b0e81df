// The tcgen05 GEMM. The simulator holds two of its clusters at once, so they take several tiles.
#include "tests/conformance/cases/gemm_trial.h"

namespace tenon::conform {
namespace {

using gemm::Element;

// TMA reads such rows in place.
Padding Aligning(int64_t columns) { return {0, gemm::RoundUp(columns, 16) - columns}; }

// K ends inside a vector, and the rest of the vector is NaNs.
GemmTrial InPlace(GemmTrial trial) {
  trial.a = Aligning(trial.problem.StoredA().columns);
  trial.b = Aligning(trial.problem.StoredB().columns);
  return trial;
}

}  // namespace

// Each stage and each accumulator is used again, and tiles hang over both edges.
TENON_CASE(gemm, gemm_tcgen05_waves, kGemmConvention, .target = "sm_100a") {
  GemmRunner runner(c);
  runner.Run(InPlace({{.m = 1290, .n = 270, .k = 70}}), {gemm::kTcgen05});
  runner.Run(InPlace({{.m = 140, .n = 136, .k = 1100}}));
}

TENON_CASE(gemm, gemm_tcgen05_types_and_layouts, kGemmConvention, .target = "sm_100a") {
  GemmRunner runner(c);
  for (int i = 0; i < 4; ++i) {
    runner.Run(InPlace({{.element = i % 3 == 0 ? Element::kBf16 : Element::kF16,
                         .m = 200,
                         .n = 210,
                         .k = 123,
                         .a = {.k_major = i % 2 == 0},
                         .b = {.k_major = i / 2 == 0},
                         .alpha = 0.5}}));
  }
  runner.Run(InPlace({{.element = Element::kE4m3, .m = 200, .n = 210, .k = 251, .beta = -2}}));
}

TENON_CASE(gemm, gemm_tcgen05_block_scaled, kGemmConvention, .target = "sm_100a") {
  GemmRunner runner(c);
  runner.Run(InPlace({.problem = {Element::kE4m3, 300, 390, 250}, .scaled = true}));
  runner.Run(InPlace({.problem = {Element::kE4m3, 130, 70, 1200}, .scaled = true}));
}

TENON_CASE(gemm, gemm_tcgen05_gather_scatter_and_groups, kGemmConvention, .target = "sm_100a") {
  GemmRunner runner(c);
  GemmTrial trial = {.problem = {.m = 530, .n = 136, .k = 203, .a_rows = 600, .c_rows = 700},
                     .gather = RandomRows(c, 530, 600),
                     .scatter = RandomRows(c, 530, 700)};
  trial.gather[5] = trial.gather[4];
  runner.Run(InPlace(trial));
  // Sizes that are negative or reach past M, and more units than tiles.
  runner.Run(
      InPlace({.problem = {.element = Element::kE4m3, .m = 800, .n = 40, .k = 40, .a_rows = 810},
               .gather = RandomRows(c, 800, 810),
               .group_sizes = {0, 1, 63, -5, 257, 9, 130, 2, 31, 500, 9}}));
  // With no row to gather, A is zeros.
  runner.Run({.problem = {.m = 3, .n = 8, .k = 8, .beta = 1}, .gather = {0, -1, 7}});
}

TENON_CASE(gemm, gemm_tcgen05_random_shapes, kGemmConvention, .target = "sm_100a") {
  GemmRunner runner(c);
  const auto size = [&] { return c.Random(1, int64_t{2} << c.Random(3, 8)); };
  const auto padding = [&] { return Padding{c.Random(0, 8), c.Random(0, 8)}; };
  for (int i = 0; i < 8; ++i) {
    GemmTrial trial = {
        .problem = {static_cast<Element>(std::min(i % 4, 2)), size(), size(), size()},
        .a = padding(),
        .b = padding(),
        .c = padding(),
        .scaled = i % 4 == 3};
    gemm::Problem& problem = trial.problem;
    problem.beta = c.Random(0, 1) == 0 ? 0 : 0.5;
    if (!trial.scaled && c.Random(0, 1) == 0) {
      problem.a_rows = problem.m + 5;
      trial.gather = RandomRows(c, problem.m, problem.a_rows);
    }
    // The first four are repacked, unless their padding happens to align them.
    runner.Run(i < 4 ? trial : InPlace(trial));
  }
}

TENON_CASE(gemm, gemm_tcgen05_empty_and_single, kGemmConvention, .target = "sm_100a") {
  GemmRunner runner(c);
  for (int sizes = 0; sizes < 8; ++sizes) {
    runner.Run({{.m = sizes & 1, .n = sizes >> 1 & 1, .k = sizes >> 2}});
  }
  runner.Run({{.m = 1300, .n = 8, .k = 0, .beta = 3}});
  runner.Run({.problem = {.element = Element::kE4m3, .m = 9, .n = 72, .k = 8, .alpha = 0},
              .scaled = true});
}

}  // namespace tenon::conform
