// The one list of the wgmma kernels' variants. The build compiles it, and the planner ranks it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "intrinsics/gemm/problem.h"

namespace tenon::gemm {

// device/SOURCE.cc is compiled once for each width, with TENON_GEMM_HEIGHT, TENON_GEMM_WIDTH and a
// macro for each part of the kind: "promote+blend" defines TENON_GEMM_PROMOTE and TENON_GEMM_BLEND.
struct Variants {
  std::string_view kind, source;
  uint32_t height;
  std::array<uint32_t, 16> widths;  // then zeros
};

// CMakeLists.txt reads these rows, so each keeps to one line.
// clang-format off
inline constexpr Variants kVariants[] = {
    {"plain",         "hopper", 128, {256, 240, 224, 208, 192, 176, 160, 144, 128, 112, 96, 80, 64}},
    {"plain",         "hopper", 192, {192, 176}},
    {"gated",         "hopper", 128, {256, 128}},
    {"k_groups",      "hopper", 128, {256, 128}},
    {"update",        "hopper", 128, {256, 224, 192, 160, 128, 64}},
    {"blend",         "hopper", 128, {128}},
    {"promote",       "hopper", 128, {256, 192, 160, 128, 96, 64}},
    {"promote+blend", "hopper", 128, {128}},
    {"small",         "small",  128, {16, 32, 48, 64, 96, 128}},
};
// clang-format on

// The kind of device/hopper.cc that runs this problem.
std::string_view KindOf(const Problem& problem);

// Whether every tile of C can leave by TMA or by aligned vectors.
bool StoresVectors(const Problem& problem);
// Whether C's old values come by TMA, behind the multiplies.
bool UpdatesByTma(const Problem& problem);

bool IsBuilt(std::string_view kind, uint32_t height, uint32_t width);
// The tile widths that are built for this kind of problem.
std::vector<uint32_t> Widths(const Problem& problem, uint32_t height = kTileRows);

// "promote_blend_128", or "plain_192x128" for a height other than 128.
std::string ImageName(std::string_view kind, uint32_t height, uint32_t width);

}  // namespace tenon::gemm
