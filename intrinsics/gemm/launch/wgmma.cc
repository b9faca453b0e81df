// Launches the Hopper kernel.
#include <algorithm>
#include <bit>
#include <numbers>

#include "intrinsics/gemm/launch/launch.h"
#include "intrinsics/gemm/launch/repack.h"
#include "intrinsics/gemm/launch/tensor_maps.h"
#include "tenon/tenon.h"

namespace tenon::gemm {
namespace {

// More than this for each row only delays the first k-block.
constexpr int64_t kPrefetchLines = 4;

uint32_t Blocks(const Schedule& schedule, const Plan& plan, const Machine& machine) {
  const uint32_t size = plan.ClusterSize();
  return std::min(schedule.units, machine.resident_clusters[size]) * size;
}

// How `sharers` blocks load the first `rows` of a tile together, whole swizzle periods each.
OperandLoad PlanLoad(const Operand& operand, uint32_t rows, uint32_t sharers) {
  if (operand.k_major) return {1, 1, static_cast<uint32_t>(RoundUp(rows, 8 * sharers) / sharers)};
  return {0, static_cast<uint32_t>(CeilDiv(rows, kBoxElements)), kBoxElements / sharers};
}

// Layer z is the rows from z on, so the layers overlap. A box that starts above a layer gets zeros
// there, which is how a group's first k-block leaves out the group before.
tenon_tensor_map_desc DescribeWindows(const Matrix& matrix, uint32_t box_rows) {
  tenon_tensor_map_desc desc = Describe(matrix, 1, 2, box_rows);
  desc.sizes[1] = kBoxElements;
  desc.sizes[2] = matrix.rows;
  return desc;
}

void DescribeOperands(tenon_device* device, const Problem& problem, const Plan& plan,
                      Params& params) {
  const Matrix stored[] = {problem.StoredA(), problem.StoredB()};
  const int32_t* gathers[] = {problem.gather, problem.gather_b};
  const uint32_t sharers[] = {plan.cluster_n, plan.cluster_m};
  const uint32_t parts[] = {1, problem.Gated() ? 2U : 1};
  const bool read_once[] = {problem.n <= plan.width * plan.cluster_n,
                            problem.m <= plan.height * plan.cluster_m};
  // TMA fills rows outside the matrix more slowly than it loads them. Rows of A past M only feed
  // results that are dropped, so they may hold anything.
  params.loads[0] = PlanLoad(problem.a, std::min<int64_t>(problem.m, plan.height), sharers[0]);
  params.loads[1] = PlanLoad(problem.b, plan.width / parts[1], sharers[1]);
  // Ranks run along M first.
  for (uint32_t n = 0; n < plan.cluster_n; ++n)
    params.loads[0].multicast_mask |= 1 << n * plan.cluster_m;
  params.loads[1].multicast_mask = (1 << plan.cluster_m) - 1;
  for (uint32_t i = 0; i < 2; ++i) {
    OperandLoad& load = params.loads[i];
    if (gathers[i]) {
      load.boxes = 0;
      params.gather = {gathers[i], stored[i], /*is_b=*/i};
      params.gather.from.columns *= problem.ElementBytes();
      continue;
    }
    params.tma_bytes += parts[i] * load.boxes * load.box_rows * sharers[i] * kKBlockBytes;
    load.cache_policy = read_once[i] ? TENON_L2_EVICT_FIRST : TENON_L2_EVICT_NORMAL;
    tenon_tensor_map_desc desc = problem.groups_along_k
                                     ? DescribeWindows(stored[i], load.box_rows)
                                     : Describe(stored[i], i == 0 ? 1 : problem.groups,
                                                problem.ElementBytes(), load.box_rows);
    desc.load_only = 1;
    desc.l2_promotion_bytes = 128;
    params.maps[i] = host::EncodeTensorMap(device, desc);
  }
}

// One line for each thread of a warpgroup in each block, from the rows that the first wave reads.
void PlanPrefetches(const Problem& problem, const Plan& plan, const Machine& machine,
                    Params& params) {
  if (problem.k == 0 || problem.groups_along_k) return;
  const int64_t lines = 128 * Blocks(params.schedule, plan, machine);
  const auto prefetch = [&](const Matrix& matrix, int64_t wanted_rows) {
    const int64_t rows = std::min(matrix.rows, wanted_rows);
    const int64_t row_lines = std::min(
        {lines / rows, CeilDiv(matrix.columns * problem.ElementBytes(), 128), kPrefetchLines});
    return L2Prefetch{matrix.base, static_cast<uint32_t>(matrix.pitch_bytes),
                      static_cast<uint32_t>(rows),
                      static_cast<uint32_t>(std::bit_width(static_cast<uint64_t>(row_lines / 2)))};
  };
  const Extent first = ExtentOfWaves(1, params.schedule, plan, machine);
  if (problem.gather) {
    const auto rows = CeilDiv(std::min(first.rows, problem.m), 128 / sizeof(int32_t));
    params.prefetches[0] = {problem.gather, 128, static_cast<uint32_t>(rows)};
  } else if (problem.a.k_major && !RepacksA(problem, plan)) {
    params.prefetches[0] = prefetch(problem.StoredA(), first.rows);
  }
  if (problem.b.k_major && !RepacksB(problem, plan) && !problem.group_sizes && !problem.Gated()) {
    params.prefetches[1] = prefetch(problem.StoredB(), first.columns);
  }
}

// GELU's tanh form is x sigmoid(2 sqrt(2 / pi) (x + 0.044715 x^3)).
Activation ActivationOf(Gate gate) {
  using namespace std::numbers;
  if (gate != Gate::kGeluTanh) return {-log2e_v<float>, 0};
  constexpr double kLinear = -log2e * 2 * sqrt2 * inv_sqrtpi;
  return {static_cast<float>(kLinear), static_cast<float>(0.044715 * kLinear)};
}

// A TMA store writes whole vectors, so a tile with a ragged last one goes the other way.
void DescribeOutput(tenon_device* device, const Problem& problem, Params& params) {
  const Matrix c = problem.StoredC(), pre_activation = problem.StoredPreActivation();
  params.output = {.c = c,
                   .scatter = problem.scatter,
                   .alpha = problem.alpha,
                   .beta = problem.beta,
                   .f16 = problem.element == Element::kF16,
                   .scales_or_adds = problem.alpha != 1 || problem.bias || problem.row_weights,
                   .bias = static_cast<const uint16_t*>(problem.bias),
                   .row_weights = problem.row_weights,
                   .activation = ActivationOf(problem.gate),
                   .pre_activation = pre_activation};
  if (!IsAligned(c) || c.columns < 8) return;
  if (problem.pre_activation && (!IsAligned(pre_activation) || c.columns % 8 != 0)) return;
  Matrix vectors = c;
  vectors.columns -= c.columns % 8;
  const int32_t whole_columns = vectors.columns == c.columns ? INT32_MAX : vectors.columns;
  if (std::max(SpanBytes(c), SpanBytes(pre_activation)) <= kVectorReach)
    params.output.vector_columns = whole_columns;
  if (problem.scatter) return;
  params.output.tma_columns = whole_columns;
  params.c_map = host::EncodeTensorMap(device, Describe(vectors, 1, 2, kWarpRows));
  if (!problem.pre_activation) return;
  tenon_tensor_map_desc halves = Describe(pre_activation, 1, 2, kWarpRows);
  halves.sizes[0] = c.columns;
  halves.sizes[2] = 2;
  halves.pitches[1] = 2 * c.columns;
  params.pre_activation_map = host::EncodeTensorMap(device, halves);
}

void PrepareInlineRepack(Call& call, const Plan& plan, Params& params) {
  InlineRepack& repack = params.inline_repack;
  repack.chunks = CeilDiv(params.schedule.k_blocks, kChunkBytes / kKBlockBytes);
  OrderCopies(params.schedule, plan, call.machine, repack);
  // A scheduler that runs the work loop does not copy.
  repack.users = Blocks(params.schedule, plan, call.machine) * (plan.dynamic ? 3 : 4);
  repack.word_count = RoundUp(InlineRepack::kControlWords + repack.items / kPanelStrips, 4);
  repack.words = call.workspace.Counters(repack.word_count);
  repack.jobs[0].counts = repack.words + InlineRepack::kControlWords;
  repack.jobs[1].counts =
      repack.jobs[0].counts + CeilDiv(repack.jobs[0].to.rows, kPanelRows) * repack.chunks;
}

}  // namespace

void CountResidentClusters(Kernels& kernels, uint32_t multiprocessors, uint32_t most_blocks,
                           Machine& machine) {
  // Every width fills a multiprocessor, so one kernel answers for all.
  tenon_kernel* kernel = kernels.Get(ImageName("plain", kTileRows, 256), "gemm");
  for (uint32_t size = 1; size <= std::min(kLargestCluster, multiprocessors); size *= 2) {
    const tenon_occupancy occupancy = host::GetOccupancy(
        kernel,
        {.block = {Threads(kTileRows)}, .cluster = {size}, .shared_bytes = machine.shared_bytes});
    machine.resident_clusters[size] = std::min(occupancy.clusters, most_blocks / size);
  }
}

void LaunchWgmma(Call& call, Problem problem, const Plan& plan) {
  Params params = {
      .schedule = MakeSchedule(problem, plan, call.machine),
      .shared = MakeSharedLayout(problem, plan, call.machine),
      .multiply_form = MultiplyForm(problem.element, problem.a.k_major, problem.b.k_major),
      .k_block_elements = static_cast<uint32_t>(kKBlockBytes / problem.ElementBytes())};
  const Schedule& schedule = params.schedule;
  PlanPrefetches(problem, plan, call.machine, params);
  params.awaits_only_scatter = call.follows_scatter_pass;
  if (problem.k > 0) {
    Redirect(call, problem, plan, params.inline_repack.jobs);
    if (plan.overlap) {
      PrepareInlineRepack(call, plan, params);
    } else if (LaunchRepack(call, params.inline_repack.jobs)) {
      params.awaits_only_scatter = false;
    }
    DescribeOperands(call.device, problem, plan, params);
  }
  DescribeOutput(call.device, problem, params);

  if (plan.dynamic) params.work_state = call.workspace.WorkState();
  const size_t split_blocks = size_t{schedule.units - schedule.whole_patches} * plan.ClusterSize();
  params.partial_sums = static_cast<float*>(
      call.workspace.Scratch(split_blocks * plan.height * plan.width * sizeof(float)));
  params.arrivals = call.workspace.Counters(split_blocks * plan.height / kWarpRows);

  const uint32_t size = plan.ClusterSize();
  const std::string image = ImageName(KindOf(problem), plan.height, plan.width);
  call.Launch(call.build ? call.build : call.kernels.Get(image, "gemm"),
              {.grid = {Blocks(schedule, plan, call.machine)},
               .block = {Threads(plan.height)},
               .cluster = {size > 1 ? size : 0},
               .shared_bytes = call.machine.shared_bytes,
               .stream = call.stream,
               .flags = TENON_LAUNCH_PROGRAMMATIC},
              params);
}

}  // namespace tenon::gemm
