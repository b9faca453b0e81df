// Launches the Hopper kernel.
#include <algorithm>
#include <bit>

#include "intrinsics/gemm/launch/launch.h"
#include "intrinsics/gemm/launch/repack.h"
#include "intrinsics/gemm/launch/tensor_maps.h"
#include "tenon/tenon.h"

namespace tenon::gemm {
namespace {

// More than this for each row only delays the first step.
constexpr int64_t kHeadStartLines = 4;

uint32_t Blocks(const Schedule& schedule, const Plan& plan, const Machine& machine) {
  const uint32_t size = plan.ClusterSize();
  return std::min(schedule.units, machine.resident_clusters[size]) * size;
}

// How `sharers` blocks load the first `rows` of a tile together, whole swizzle periods each.
OperandLoad PlanLoad(const Operand& operand, uint32_t rows, uint32_t sharers) {
  if (operand.k_major) return {1, 1, static_cast<uint32_t>(RoundUp(rows, 8 * sharers) / sharers)};
  return {0, static_cast<uint32_t>(CeilDiv(rows, kBoxElements)), kBoxElements / sharers};
}

void DescribeOperands(tenon_device* device, const Problem& problem, const Plan& plan,
                      Params& params) {
  const Matrix stored[] = {problem.StoredA(), problem.StoredB()};
  const uint32_t sharers[] = {plan.cluster_n, plan.cluster_m};
  const bool read_once[] = {problem.n <= plan.width * plan.cluster_n,
                            problem.m <= kTileRows * plan.cluster_m};
  // TMA fills rows outside the matrix more slowly than it loads them. Rows of A past M only feed
  // sums that are dropped, so they may hold anything.
  params.loads[0] = PlanLoad(problem.a, std::min<int64_t>(problem.m, kTileRows), sharers[0]);
  params.loads[1] = PlanLoad(problem.b, plan.width, sharers[1]);
  if (problem.gather) params.loads[0].boxes = 0;
  // Ranks run along M first.
  for (uint32_t n = 0; n < plan.cluster_n; ++n) params.loads[0].sharers |= 1 << n * plan.cluster_m;
  params.loads[1].sharers = (1 << plan.cluster_m) - 1;
  for (int i = 0; i < 2; ++i) {
    OperandLoad& load = params.loads[i];
    if (load.boxes == 0) continue;
    params.loaded_bytes += load.boxes * load.box_rows * sharers[i] * kStepBytes;
    load.cache_policy = read_once[i] ? TENON_L2_EVICT_FIRST : TENON_L2_EVICT_NORMAL;
    tenon_tensor_map_desc desc =
        Describe(stored[i], i == 0 ? 1 : problem.groups, problem.ElementBytes(), load.box_rows);
    desc.load_only = 1;
    desc.l2_promotion_bytes = 128;
    params.maps[i] = host::EncodeTensorMap(device, desc);
  }
  params.a = stored[0];
  params.a.columns *= problem.ElementBytes();
}

// One line for each thread of a warpgroup in each block, from the rows that the first wave reads.
void PlanHeadStarts(const Problem& problem, const Plan& plan, const Machine& machine,
                    Params& params) {
  if (problem.k == 0) return;
  const int64_t lines = 128 * Blocks(params.schedule, plan, machine);
  const auto head_start = [&](const Matrix& matrix, int64_t wanted_rows) {
    const int64_t rows = std::min(matrix.rows, wanted_rows);
    const int64_t row_lines = std::min(
        {lines / rows, CeilDiv(matrix.columns * problem.ElementBytes(), 128), kHeadStartLines});
    return HeadStart{matrix.base, static_cast<uint32_t>(matrix.pitch_bytes),
                     static_cast<uint32_t>(rows),
                     static_cast<uint32_t>(std::bit_width(static_cast<uint64_t>(row_lines / 2)))};
  };
  const Extent first = ExtentOfWaves(1, params.schedule, plan, machine);
  if (problem.gather) {
    const auto rows = CeilDiv(std::min(first.rows, problem.m), 128 / sizeof(int32_t));
    params.head_starts[0] = {problem.gather, 128, static_cast<uint32_t>(rows)};
  } else if (problem.a.k_major && !RepacksA(problem, plan)) {
    params.head_starts[0] = head_start(problem.StoredA(), first.rows);
  }
  if (problem.b.k_major && !RepacksB(problem, plan) && !problem.group_sizes) {
    params.head_starts[1] = head_start(problem.StoredB(), first.columns);
  }
}

// A TMA store writes whole vectors, so a tile with a ragged last one goes the other way.
void DescribeOutput(tenon_device* device, const Problem& problem, Params& params) {
  Matrix c = problem.StoredC();
  params.output = {c, problem.scatter, problem.alpha, problem.beta,
                   problem.element == Element::kF16};
  if (problem.scatter || !IsAligned(c) || c.columns < 8) return;
  c.columns -= c.columns % 8;
  params.output.tma_columns = c.columns == problem.n ? INT32_MAX : c.columns;
  params.c_map = host::EncodeTensorMap(device, Describe(c, 1, 2, kWarpRows));
}

void PrepareOverlap(Call& call, const Plan& plan, Params& params) {
  Overlap& overlap = params.overlap;
  overlap.chunks = CeilDiv(params.schedule.k_steps, kChunkBytes / kStepBytes);
  OrderCopies(params.schedule, plan, call.machine, overlap);
  // A scheduler that runs the work loop does not copy.
  overlap.users = Blocks(params.schedule, plan, call.machine) * (plan.dynamic ? 3 : 4);
  overlap.word_count = RoundUp(Overlap::kControlWords + overlap.items / kPanelStrips, 4);
  overlap.words = call.workspace.Counters(overlap.word_count);
  overlap.jobs[0].counts = overlap.words + Overlap::kControlWords;
  overlap.jobs[1].counts =
      overlap.jobs[0].counts + CeilDiv(overlap.jobs[0].to.rows, kPanelRows) * overlap.chunks;
}

}  // namespace

void CountResidentClusters(Kernels& kernels, uint32_t multiprocessors, uint32_t most_blocks,
                           Machine& machine) {
  // Every width fills a multiprocessor, so one kernel answers for all.
  tenon_kernel* kernel = kernels.Get(ImageName("plain", kTileRows, 256), "gemm");
  for (uint32_t size = 1; size <= std::min(kLargestCluster, multiprocessors); size *= 2) {
    const tenon_occupancy occupancy = host::GetOccupancy(
        kernel, {.block = {kThreads}, .cluster = {size}, .shared_bytes = machine.shared_bytes});
    machine.resident_clusters[size] = std::min(occupancy.clusters, most_blocks / size);
  }
}

void LaunchWgmma(Call& call, Problem problem, const Plan& plan) {
  Params params = {.schedule = MakeSchedule(problem, plan, call.machine),
                   .shared = MakeSharedLayout(problem, plan, call.machine),
                   .element = problem.element,
                   .step_elements = static_cast<uint32_t>(kStepBytes / problem.ElementBytes())};
  const Schedule& schedule = params.schedule;
  PlanHeadStarts(problem, plan, call.machine, params);
  bool follows_repack = false;
  if (problem.k > 0) {
    Redirect(call, problem, plan, params.overlap.jobs);
    if (plan.overlap) {
      PrepareOverlap(call, plan, params);
    } else {
      follows_repack = LaunchRepack(call, params.overlap.jobs);
    }
    DescribeOperands(call.device, problem, plan, params);
    params.gather = problem.gather;
  }
  DescribeOutput(call.device, problem, params);

  if (plan.dynamic) params.work_state = call.workspace.WorkState();
  const size_t split_blocks = size_t{schedule.units - schedule.whole_patches} * plan.ClusterSize();
  params.partial_sums = static_cast<float*>(
      call.workspace.Scratch(split_blocks * kTileRows * plan.width * sizeof(float)));
  params.arrivals = call.workspace.Counters(split_blocks * kConsumerWarps);

  const uint32_t size = plan.ClusterSize();
  const std::string image = ImageName(KindOf(problem), plan.height, plan.width);
  call.Launch(call.build ? call.build : call.kernels.Get(image, "gemm"),
              {.grid = {Blocks(schedule, plan, call.machine)},
               .block = {kThreads},
               .cluster = {size > 1 ? size : 0},
               .shared_bytes = call.machine.shared_bytes,
               .stream = call.stream,
               .flags = follows_repack ? uint32_t{TENON_LAUNCH_PROGRAMMATIC} : 0},
              params);
}

}  // namespace tenon::gemm
