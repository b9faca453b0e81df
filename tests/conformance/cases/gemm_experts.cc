// What a layer of experts needs of the wgmma GEMM: a bias, row weights, a gate and groups along K.
#include "tests/conformance/cases/gemm_trial.h"

namespace tenon::conform {
namespace {

using gemm::Element;
using gemm::Gate;
using gemm::Problem;

constexpr float kSaturating = 128;

Problem WeightGradient(int64_t m, int64_t n, int64_t k, Element element = Element::kBf16) {
  return {.element = element,
          .m = m,
          .n = n,
          .k = k,
          .a = {.k_major = false},
          .b = {.k_major = false},
          .groups_along_k = true};
}

}  // namespace

TENON_CASE(gemm, gemm_bias_and_row_weights, kGemmConvention) {
  GemmRunner runner(c);
  runner.Run({.problem = {.m = 150, .n = 523, .k = 136, .alpha = 0.5}, .bias = true},
             {{256}, {80, 2, 2}, {208, 1, 1, 2}});
  runner.Run({.problem = {Element::kF16, 70, 136, 24}, .row_weights = true}, {{128}});
  runner.Run({.problem = {.element = Element::kF16, .m = 300, .n = 72, .k = 24, .c_rows = 310},
              .scatter = RandomRows(c, 300, 310),
              .group_sizes = {131, 0, 9, 150},
              .bias = true,
              .row_weights = true},
             {{64}});
  runner.Run({.problem = {.m = 20, .n = 72, .k = 0}, .bias = true, .row_weights = true}, {{64}});
}

TENON_CASE(gemm, gemm_gate, kGemmConvention) {
  GemmRunner runner(c);
  // Enough k-blocks for the warpgroups to take turns, and several tiles for each block.
  GemmTrial trial = {{.m = 130, .n = 1168, .k = 776, .alpha = kSaturating, .gate = Gate::kSilu}};
  trial.pre_activation = Padding{8, 8};
  runner.Run(trial, {{256, 2, 1}});
  for (const Element element : {Element::kBf16, Element::kF16}) {
    for (const bool b_along_k : {true, false}) {
      runner.Run({.problem = {.element = element,
                              .m = 140,
                              .n = 336,
                              .k = 72,
                              .b = {.k_major = b_along_k},
                              .alpha = kSaturating,
                              .gate = b_along_k ? Gate::kSilu : Gate::kGeluTanh},
                  .bias = b_along_k,
                  .row_weights = true},
                 {{256, 1, 1, 2}, {128, 2, 2}, {256, 4, 1}});
    }
  }
}

TENON_CASE(gemm, gemm_gate_any_pitch, kGemmConvention) {
  GemmRunner runner(c);
  const Problem odd = {.m = 41, .n = 2 * 133, .k = 35, .alpha = kSaturating, .gate = Gate::kSilu};
  runner.Run({.problem = odd, .a = {1, 0}, .c = {0, 3}}, {{256}});
  runner.Run({.problem = odd, .c = {0, 3}, .bias = true, .pre_activation = Padding{0, 6}}, {{128}});
  Problem scattered = odd;
  scattered.n = 144;
  scattered.c_rows = 50;
  runner.Run(
      {.problem = scattered, .scatter = RandomRows(c, 41, 50), .pre_activation = Padding{3}});
}

TENON_CASE(gemm, gemm_gate_activations, kGemmConvention) {
  GemmRunner runner(c);
  for (const Gate gate : {Gate::kSilu, Gate::kGeluTanh}) {
    for (const Element element : {Element::kBf16, Element::kF16})
      runner.Run({{.element = element, .m = 64, .n = 128, .k = 64, .alpha = 0.1875, .gate = gate}});
  }
}

TENON_CASE(gemm, gemm_gated_experts, kGemmConvention) {
  GemmRunner(c).Run(
      {.problem =
           {.m = 600, .n = 400, .k = 328, .alpha = kSaturating, .a_rows = 700, .gate = Gate::kSilu},
       .gather = RandomRows(c, 600, 700),
       .group_sizes = {0, 1, 263, 0, 70, 250},
       .bias = true,
       .row_weights = true,
       .pre_activation = Padding{}},
      {{256}, {.width = 256, .cluster_m = 2, .dynamic = true}, {.width = 128, .repack_a = true}});
}

// NaNs follow the last row, and the other groups' rows are beside each group's.
TENON_CASE(gemm, gemm_groups_along_k, kGemmConvention) {
  GemmRunner runner(c);
  runner.Run({.problem = WeightGradient(144, 264, 600), .group_sizes = {0, 1, 64, 0, 333, 202}},
             {{256}, {128, 2, 2}, {.width = 256, .cluster_m = 2, .dynamic = true}});
  // Sizes that are negative or reach past K, odd pitches, and rows of C that end inside a warp's.
  runner.Run(
      {.problem = WeightGradient(37, 75, 100, Element::kF16), .group_sizes = {9, -5, 500, 9}});
  runner.Run(
      {.problem = WeightGradient(8, 8, 90), .group_sizes = c.RandomVector<int32_t>(40, 0, 2)});
  runner.Run({.problem = WeightGradient(16, 72, 0), .group_sizes = {3, 0}});
}

TENON_CASE(gemm, gemm_groups_along_k_gathered, kGemmConvention) {
  GemmRunner runner(c);
  const std::vector<int32_t> sizes = {70, 0, 1, 329};
  for (const bool whole_vectors : {true, false}) {
    Problem a = whole_vectors ? WeightGradient(200, 264, 410) : WeightGradient(21, 35, 410), b = a;
    a.a_rows = b.b_rows = 500;
    runner.Run({.problem = a, .gather = RandomRows(c, 410, 500), .group_sizes = sizes},
               {{256, 2, 1}, {.width = 128, .dynamic = true}});
    runner.Run({.problem = b, .group_sizes = sizes, .gather_b = RandomRows(c, 410, 500)},
               {{.width = 256, .cluster_n = 2, .dynamic = true}, {128}});
  }
}

}  // namespace tenon::conform
