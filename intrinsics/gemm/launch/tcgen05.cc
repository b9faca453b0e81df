// Launches the Blackwell kernel.
#include "intrinsics/gemm/blackwell_params.h"
#include "intrinsics/gemm/launch/launch.h"
#include "intrinsics/gemm/launch/repack.h"
#include "intrinsics/gemm/launch/tensor_maps.h"
#include "tenon/launch_control.h"

namespace tenon::gemm {
namespace {

const char* Tcgen05Kernel(const Problem& problem) {
  if (problem.Scaled()) return "tcgen05_mxfp8";
  if (problem.element == Element::kE4m3) return "tcgen05_e4m3";
  return problem.element == Element::kF16 ? "tcgen05_f16" : "tcgen05_bf16";
}

// A row of the map is the tiles of scales for 128 rows of the operand, and a box is one tile.
tenon_tensor_map_desc DescribeScales(const uint8_t* scales, int64_t rows, int64_t k) {
  const auto pitch = static_cast<uint64_t>(ScaleOffset(kTileRows, 0, k));
  return {.element = TENON_ELEMENT_U32,
          .rank = 2,
          .base = scales,
          .sizes = {pitch / 4, static_cast<uint64_t>(CeilDiv(rows, kTileRows))},
          .pitches = {pitch},
          .box = {blackwell::kScaleBytes / 4, 1}};
}

void DescribeOperands(tenon_device* device, const Problem& problem, blackwell::Params& params) {
  const int64_t bytes = problem.ElementBytes();
  tenon_tensor_map_desc descs[] = {
      Describe(problem.StoredA(), 1, bytes, problem.gather ? 1 : kBoxElements),
      Describe(problem.StoredB(), problem.groups, bytes, kBoxElements)};
  descs[0].rank = 2;  // as gather4 needs
  for (int i = 0; i < 2; ++i) {
    descs[i].load_only = 1;
    descs[i].l2_promotion_bytes = 128;
    params.maps[i] = host::EncodeTensorMap(device, descs[i]);
  }
  params.gather = problem.gather;
  if (!problem.Scaled()) return;
  params.scale_maps[0] =
      host::EncodeTensorMap(device, DescribeScales(problem.a.scales, problem.m, problem.k));
  params.scale_maps[1] =
      host::EncodeTensorMap(device, DescribeScales(problem.b.scales, problem.n, problem.k));
}

}  // namespace

void LaunchTcgen05(Call& call, Problem problem) {
  static_assert(kTcgen05.width == blackwell::kTileColumns);
  blackwell::Params params = {
      .schedule = MakeSchedule(problem, kTcgen05, call.machine),
      .k_major = {problem.a.k_major, problem.b.k_major},
      .output = {problem.StoredC(), problem.scatter, problem.alpha, problem.beta}};
  if (problem.k > 0) {
    RepackJob jobs[2] = {};
    Redirect(call, problem, kTcgen05, jobs);
    LaunchRepack(call, jobs);
    DescribeOperands(call.device, problem, params);
  }
  tenon_kernel* kernel =
      call.build ? call.build : call.kernels.Get("blackwell", Tcgen05Kernel(problem));
  tenon_launch_config config = {.block = {blackwell::kThreads},
                                .cluster = {kTcgen05.ClusterSize()},
                                .shared_bytes = kSharedAlignment + sizeof(blackwell::Shared),
                                .stream = call.stream};
  host::SetWorkGrid(kernel, params.schedule.units, config);
  call.Launch(kernel, config, params);
}

}  // namespace tenon::gemm
