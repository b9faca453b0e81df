// The small GEMM kernel.
#include <algorithm>

#include "tests/conformance/cases/gemm_trial.h"

namespace tenon::conform {
namespace {

using gemm::Element;
using gemm::Plan;

constexpr Plan Tile(uint32_t height, uint32_t width) {
  return {.width = width, .height = height, .small = true};
}

constexpr Plan Swapped(Plan plan) {
  plan.swapped = true;
  return plan;
}

constexpr Plan Split(Plan plan, uint32_t cluster, uint32_t clusters = 1) {
  plan.cluster_k = cluster;
  plan.splits = cluster * clusters;
  return plan;
}

}  // namespace

// Each has a loop of its own, and narrow tiles along N have their own swizzles.
TENON_CASE(gemm, gemm_small_every_width_type_and_layout, kGemmConvention) {
  GemmRunner runner(c);
  for (const uint32_t width :
       std::ranges::find(gemm::kVariants, "small", &gemm::Variants::kind)->widths) {
    for (int form = 0; width != 0 && form < 8; ++form) {
      runner.Run({.problem = {.element = form & 4 ? Element::kF16 : Element::kBf16,
                              .m = 72,
                              .n = width + 8,
                              .k = 72,
                              .a = {.k_major = (form & 1) == 0},
                              .b = {.k_major = (form & 2) == 0},
                              .alpha = form % 3 == 0 ? -0.5F : 1,
                              .beta = form % 3 == 2 ? 2.F : 0},
                  .bias = form % 3 == 1},
                 {Tile(128, width), Swapped(Tile(64, width)),
                  Split(form % 2 ? Tile(64, width) : Swapped(Tile(64, width)), 2)});
    }
  }
}

// The runner's eight multiprocessors make blocks take several tiles.
TENON_CASE(gemm, gemm_small_laps_and_turns, kGemmConvention) {
  GemmRunner runner(c);
  // Four, two and one of the warps that load, and warpgroups that take every other k-block.
  runner.Run({{.m = 20, .n = 24, .k = 1736}}, {Tile(24, 16), Tile(128, 96), Tile(128, 128)});
  for (const int64_t k : {8, 200}) {
    runner.Run({.problem = {.m = 1300, .n = k == 8 ? 24 : 20, .k = k}, .bias = true},
               {Tile(16, 24), Tile(72, 8), Swapped(Tile(24, 128))});
  }
  for (const int64_t n : {16, 19})
    runner.Run({{.m = 1200, .n = n, .k = 75, .beta = 1}}, {Tile(32, 24)});
}

TENON_CASE(gemm, gemm_small_split_k, kGemmConvention) {
  GemmRunner runner(c);
  std::vector<Plan> plans;
  for (const uint32_t cluster : {1, 2, 4, 8}) {
    plans.push_back(Split(Tile(72, 48), cluster, 8 / cluster));
    plans.push_back(Split(Swapped(Tile(40, 16 * cluster)), cluster));
  }
  runner.Run({.problem = {.m = 75, .n = 52, .k = 584}, .bias = true}, plans);
  runner.Run({{.element = Element::kF16, .m = 3, .n = 37, .k = 1608, .alpha = 0.5, .beta = -2}},
             {Split(Swapped(Tile(64, 8)), 8), Split(Tile(8, 64), 2, 3)});
  // More parts than the second kernel reads at once, and more than there are k-blocks.
  runner.Run({{.m = 9, .n = 20, .k = 4000}}, {Split(Tile(16, 24), 1, 70)});
}

TENON_CASE(gemm, gemm_small_any_base_and_pitch, kGemmConvention) {
  GemmRunner runner(c);
  const auto padding = [&] { return Padding{c.Random(0, 8), c.Random(0, 8)}; };
  for (int i = 0; i < 24; ++i) {
    GemmTrial trial = {{.element = static_cast<Element>(c.Random(0, 1)),
                        .m = c.Random(1, 140),
                        .n = c.Random(1, 140),
                        .k = c.Random(1, i % 6 == 0 ? 700 : 140),
                        .a = {.k_major = i % 2 == 0},
                        .b = {.k_major = i % 4 < 2},
                        .beta = i % 3 == 0 ? 0.5F : 0},
                       padding(),
                       padding(),
                       padding()};
    trial.bias = i % 3 == 1;
    // TMA then loads A beside the copying warps, from rows that end in the middle of a vector.
    if (i % 5 == 0) trial.a = {0, -trial.problem.StoredA().columns & 7};
    Plan plan = Split(Tile(8 * c.Random(4, 16), 8 * c.Random(2, 16)), 1 << c.Random(0, 1));
    plan.swapped = c.Random(0, 1);
    plan.repack_a = plan.repack_b = i % 7 == 0;
    runner.Run(trial, {plan});
  }
}

TENON_CASE(gemm, gemm_small_vectors_and_nothing, kGemmConvention) {
  GemmRunner runner(c);
  for (int form = 0; form < 4; ++form) {
    for (const auto [m, n, k] : {std::array<int64_t, 3>{1, 72, 75}, {72, 1, 75}, {75, 77, 1}}) {
      runner.Run(
          {{.m = m, .n = n, .k = k, .a = {.k_major = form % 2 == 0}, .b = {.k_major = form < 2}}},
          {Tile(64, 16), Swapped(Tile(64, 32))});
    }
  }
  const std::vector plans = {Tile(64, 32), Split(Tile(64, 32), 2, 2)};
  runner.Run({.problem = {.m = 70, .n = 40, .k = 0}, .bias = true}, plans);
  runner.Run({{.m = 70, .n = 40, .k = 300, .alpha = 0, .beta = 3}}, plans);
}

}  // namespace tenon::conform
