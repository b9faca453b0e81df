#include "tests/gemm/gemm.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "tenon/launch_control.h"
#include "tenon/tenon.h"
#include "tests/gemm/blackwell_params.h"

namespace tenon::gemm {
namespace {

// A pitch of whole cache lines, so that no box straddles two.
constexpr int64_t kPackedAlignment = 128;
// More than this for each row only delays the first step.
constexpr int64_t kHeadStartLines = 4;

std::string WgmmaImage(const Problem& problem, uint32_t width) {
  if (UpdatesByTma(problem)) return "update_" + std::to_string(width);
  const char* kind = problem.Promotes() ? (problem.beta != 0 ? "promote_blend" : "promote")
                                        : (problem.beta != 0 ? "blend" : "plain");
  return std::string(kind) + "_" + std::to_string(width);
}

uint32_t Blocks(const Schedule& schedule, const Plan& plan, const Machine& machine) {
  const uint32_t size = plan.ClusterSize();
  return std::min(schedule.units, machine.resident_clusters[size]) * size;
}

// `layers` matrices, one after another, in boxes one swizzle span wide.
tenon_tensor_map_desc Describe(const Matrix& matrix, int64_t layers, int64_t element_bytes,
                               uint32_t box_rows) {
  const auto rows = static_cast<uint64_t>(matrix.rows / layers);
  const auto pitch = static_cast<uint64_t>(matrix.pitch_bytes);
  return {.element = element_bytes == 1 ? TENON_ELEMENT_U8 : TENON_ELEMENT_U16,
          .rank = 3,
          .base = matrix.base,
          .sizes = {static_cast<uint64_t>(matrix.columns), rows, static_cast<uint64_t>(layers)},
          .pitches = {pitch, layers == 1 ? pitch : rows * pitch},
          .box = {static_cast<uint32_t>(kStepBytes / element_bytes), box_rows, 1},
          .swizzle_bytes = kStepBytes};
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

Gemm::Gemm(tenon_device* device, std::span<const EmbeddedFile> images, tenon_stream stream,
           uint32_t most_blocks)
    : device_(device), images_(images), stream_(stream) {
  const tenon_device_info info = host::GetInfo(device);
  machine_ = {
      .shared_bytes = info.shared_bytes, .has_wgmma = info.sm == 90, .has_tcgen05 = info.sm == 100};
  if (!machine_.has_wgmma) return;
  // Every width fills a multiprocessor, so one kernel answers for all.
  tenon_kernel* kernel = Kernel(WgmmaImage({}, Widths({}).front()), "gemm");
  for (uint32_t size = 1; size <= std::min(kLargestCluster, info.multiprocessors); size *= 2) {
    const tenon_occupancy occupancy = host::GetOccupancy(
        kernel, {.block = {kThreads}, .cluster = {size}, .shared_bytes = info.shared_bytes});
    machine_.resident_clusters[size] = std::min(occupancy.clusters, most_blocks / size);
  }
}

std::vector<Plan> Gemm::Plans(const Problem& problem) const {
  Validate(problem);
  if (problem.m == 0 || problem.n == 0) return {Plan{}};
  return RankPlans(problem, machine_);
}

void Gemm::Run(const Problem& problem) {
  const auto alignment = [](const Matrix& matrix) {
    return std::countr_zero(reinterpret_cast<uintptr_t>(matrix.base) | matrix.pitch_bytes | 128);
  };
  Validate(problem);
  // All that the ranking looks at.
  const Signature signature = {problem.m,
                               problem.n,
                               problem.k,
                               problem.groups,
                               problem.ElementBytes(),
                               problem.Promotes(),
                               problem.Scaled(),
                               problem.beta != 0,
                               problem.a.k_major,
                               problem.b.k_major,
                               problem.gather != nullptr,
                               problem.scatter != nullptr,
                               problem.group_sizes != nullptr,
                               alignment(problem.StoredA()),
                               alignment(problem.StoredB()),
                               alignment(problem.StoredC())};
  auto found = best_plans_.find(signature);
  if (found == best_plans_.end())
    found = best_plans_.emplace(signature, Plans(problem).front()).first;
  Run(problem, found->second);
}

void Gemm::Run(const Problem& given, const Plan& plan, tenon_kernel* build) {
  Validate(given);
  if (given.m == 0 || given.n == 0 || given.StoredC().rows == 0) return;
  if (const char* objection = Objection(given, plan, machine_)) {
    throw std::invalid_argument("GEMM: " + plan.ToString() + ": " + objection);
  }
  Problem problem = given;
  if (problem.alpha == 0 || problem.k == 0) {
    problem.k = 0;
    problem.alpha = 0;
    problem.gather = nullptr;
  }
  if (plan.width == 0) return RunMmaSync(problem);
  if (plan.tcgen05) return RunTcgen05(problem, build);
  RunWgmma(problem, plan, build);
}

void* Gemm::Reserve(Scratch& scratch, size_t bytes) {
  if (bytes > scratch.bytes) {
    host::Check(tenon_stream_synchronize(device_, stream_));
    scratch = {};
    scratch = {host::Allocate<char>(device_, bytes), bytes};
    host::Check(tenon_memory_fill(device_, scratch.memory.get(), 0, bytes, stream_));
  }
  return scratch.memory.get();
}

tenon_kernel* Gemm::Kernel(const std::string& image, const std::string& name) {
  host::Module& module = modules_[image];
  if (!module) {
    const auto found = std::ranges::find_if(
        images_, [&](const EmbeddedFile& file) { return file.name.starts_with(image + "."); });
    if (found == images_.end()) throw std::logic_error("GEMM: no image of " + image + " is built");
    module = host::LoadModule(device_, found->contents);
  }
  return host::GetKernel(module.get(), name);
}

tenon_kernel* Gemm::PortableKernel(const std::string& image, const std::string& name) {
  return Kernel(machine_.has_wgmma ? image : image + "_portable", name);
}

void Gemm::Redirect(Problem& problem, const Plan& plan, RepackJob (&jobs)[2]) {
  const auto redirect = [&](int index, Matrix from, int64_t rows, Operand& operand) {
    from.columns *= problem.ElementBytes();
    const int64_t pitch = RoundUp(from.columns, kPackedAlignment);
    void* copy = Reserve(packed_[index], RoundUp(rows, kPanelRows) * pitch);
    const int64_t span = from.rows == 0 ? 0 : (from.rows - 1) * from.pitch_bytes + from.columns;
    jobs[index] = {from, {copy, rows, pitch, pitch}, reinterpret_cast<uintptr_t>(from.base) + span};
    operand.base = copy;
    operand.pitch = pitch / problem.ElementBytes();
  };
  if (const Matrix a = problem.StoredA(); RepacksA(problem, plan)) {
    redirect(0, a, problem.gather ? problem.m : a.rows, problem.a);
    jobs[0].gather = std::exchange(problem.gather, nullptr);
  }
  if (const Matrix b = problem.StoredB(); RepacksB(problem, plan))
    redirect(1, b, b.rows, problem.b);
}

bool Gemm::LaunchRepack(const RepackJob (&jobs)[2]) {
  RepackParams params = {{jobs[0], jobs[1]}};
  uint32_t blocks = 0;
  for (int i = 0; i < 2; ++i) {
    params.first_job_tiles = blocks;
    params.tile_columns[i] = CeilDiv(jobs[i].to.columns, kRepackBytes);
    blocks += CeilDiv(jobs[i].to.rows, kRepackRows) * params.tile_columns[i];
  }
  if (blocks == 0) return false;
  host::Launch(PortableKernel("repack", "repack"),
               {.grid = {blocks},
                .block = {kRepackThreads},
                .shared_bytes = kRepackRows * kRepackBytes,
                .stream = stream_},
               params);
  return true;
}

void Gemm::PrepareOverlap(const Plan& plan, Params& params) {
  Overlap& overlap = params.overlap;
  overlap.chunks = CeilDiv(params.schedule.k_steps, kChunkBytes / kStepBytes);
  OrderCopies(params.schedule, plan, machine_, overlap);
  // A scheduler that runs the work loop does not copy.
  overlap.users = Blocks(params.schedule, plan, machine_) * (plan.dynamic ? 3 : 4);
  overlap.word_count = RoundUp(Overlap::kControlWords + overlap.items / kPanelStrips, 4);
  overlap.words =
      static_cast<uint32_t*>(Reserve(overlap_words_, overlap.word_count * sizeof(uint32_t)));
  overlap.jobs[0].counts = overlap.words + Overlap::kControlWords;
  overlap.jobs[1].counts =
      overlap.jobs[0].counts + CeilDiv(overlap.jobs[0].to.rows, kPanelRows) * overlap.chunks;
}

void Gemm::RunMmaSync(Problem problem) {
  MmaParams params = {.k_major = {problem.a.k_major, problem.b.k_major},
                      .c = problem.StoredC(),
                      .alpha = problem.alpha,
                      .beta = problem.beta,
                      .tile_rows = static_cast<uint32_t>(CeilDiv(problem.m, kMmaTile)),
                      .tile_columns = static_cast<uint32_t>(CeilDiv(problem.n, kMmaTile)),
                      .k_steps = static_cast<int32_t>(CeilDiv(problem.k, kBoxElements))};
  if (problem.k > 0) {
    // The kernel reads whole vectors, and a copy has zeros after each row.
    const Plan ragged = {.repack_a = problem.StoredA().columns % 8 != 0,
                         .repack_b = problem.StoredB().columns % 8 != 0};
    RepackJob jobs[2] = {};
    Redirect(problem, ragged, jobs);
    LaunchRepack(jobs);
    params.operands[0] = problem.StoredA();
    params.operands[1] = problem.StoredB();
  }
  host::Launch(
      PortableKernel("mma_sync", problem.element == Element::kF16 ? "gemm_f16" : "gemm_bf16"),
      {.grid = {params.tile_rows * params.tile_columns},
       .block = {kMmaThreads},
       .shared_bytes = kSharedAlignment + kMmaStages * 4 * kBoxBytes,
       .stream = stream_},
      params);
}

void Gemm::RunWgmma(Problem problem, const Plan& plan, tenon_kernel* build) {
  Params params = {.schedule = MakeSchedule(problem, plan, machine_),
                   .shared = MakeSharedLayout(problem, plan, machine_),
                   .element = problem.element,
                   .step_elements = static_cast<uint32_t>(kStepBytes / problem.ElementBytes())};
  const Schedule& schedule = params.schedule;
  PlanHeadStarts(problem, plan, machine_, params);
  bool follows_repack = false;
  if (problem.k > 0) {
    Redirect(problem, plan, params.overlap.jobs);
    if (plan.overlap) {
      PrepareOverlap(plan, params);
    } else {
      follows_repack = LaunchRepack(params.overlap.jobs);
    }
    DescribeOperands(device_, problem, plan, params);
    params.gather = problem.gather;
  }
  DescribeOutput(device_, problem, params);

  if (plan.dynamic) params.work_state = host::ClcState(device_, stream_);
  const size_t split_blocks = size_t{schedule.units - schedule.whole_patches} * plan.ClusterSize();
  params.partial_sums = static_cast<float*>(
      Reserve(partial_sums_, split_blocks * kTileRows * plan.width * sizeof(float)));
  params.arrivals =
      static_cast<uint32_t*>(Reserve(arrivals_, split_blocks * kConsumerWarps * sizeof(uint32_t)));

  const uint32_t size = plan.ClusterSize();
  host::Launch(build ? build : Kernel(WgmmaImage(problem, plan.width), "gemm"),
               {.grid = {Blocks(schedule, plan, machine_)},
                .block = {kThreads},
                .cluster = {size > 1 ? size : 0},
                .shared_bytes = machine_.shared_bytes,
                .stream = stream_,
                .flags = follows_repack ? uint32_t{TENON_LAUNCH_PROGRAMMATIC} : 0},
               params);
}

void Gemm::RunTcgen05(Problem problem, tenon_kernel* build) {
  static_assert(kTcgen05.width == blackwell::kTileColumns);
  blackwell::Params params = {
      .schedule = MakeSchedule(problem, kTcgen05, machine_),
      .k_major = {problem.a.k_major, problem.b.k_major},
      .output = {problem.StoredC(), problem.scatter, problem.alpha, problem.beta}};
  if (problem.k > 0) {
    RepackJob jobs[2] = {};
    Redirect(problem, kTcgen05, jobs);
    LaunchRepack(jobs);
    DescribeOperands(device_, problem, params);
  }
  tenon_kernel* kernel = build ? build : Kernel("blackwell", Tcgen05Kernel(problem));
  tenon_launch_config config = {.block = {blackwell::kThreads},
                                .cluster = {kTcgen05.ClusterSize()},
                                .shared_bytes = kSharedAlignment + sizeof(blackwell::Shared),
                                .stream = stream_};
  host::SetWorkGrid(kernel, params.schedule.units, config);
  host::Launch(kernel, config, params);
}

}  // namespace tenon::gemm
