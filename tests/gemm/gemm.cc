#include "tests/gemm/gemm.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "tenon/launch_control.h"
#include "tenon/tenon.h"

namespace tenon::gemm {
namespace {

// A pitch of whole cache lines, so that no box straddles two.
constexpr int64_t kPackedAlignment = 128;

std::string WgmmaImage(const Problem& problem, uint32_t width) {
  const char* kind = problem.Promotes() ? (problem.beta != 0 ? "promote_blend" : "promote")
                                        : (problem.beta != 0 ? "blend" : "plain");
  return std::string(kind) + "_" + std::to_string(width);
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

// `sharers` blocks load a tile of `tile_bytes` together.
OperandLoad PlanLoad(const Operand& operand, uint32_t tile_bytes, uint32_t sharers, bool reused) {
  const uint32_t boxes = operand.k_major ? 1 : tile_bytes / kBoxBytes;
  return {operand.k_major, boxes, tile_bytes / boxes / kStepBytes / sharers,
          reused ? uint64_t{TENON_L2_EVICT_NORMAL} : uint64_t{TENON_L2_EVICT_FIRST}};
}

}  // namespace

Gemm::Gemm(tenon_device* device, std::span<const EmbeddedFile> images, tenon_stream stream,
           uint32_t most_blocks)
    : device_(device), images_(images), stream_(stream) {
  const tenon_device_info info = host::GetInfo(device);
  machine_ = {.shared_bytes = info.shared_bytes, .has_wgmma = info.sm == 90};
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
  const bool repacked = problem.k > 0 && Repack(problem, plan);
  RunWgmma(problem, plan, repacked, build);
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

bool Gemm::Repack(Problem& problem, const Plan& plan) {
  RepackParams params = {};
  const auto add = [&](RepackJob& job, Matrix from, int64_t rows, Operand& operand,
                       Scratch& scratch) {
    from.columns *= problem.ElementBytes();
    const int64_t pitch = RoundUp(from.columns, kPackedAlignment);
    const int64_t tile_columns = CeilDiv(pitch, kRepackBytes);
    job = {.from = from,
           .to = {Reserve(scratch, rows * pitch), rows, pitch, pitch},
           .tile_columns = static_cast<uint32_t>(tile_columns),
           .tiles = static_cast<uint32_t>(CeilDiv(rows, kRepackRows) * tile_columns)};
    operand.base = job.to.base;
    operand.pitch = pitch / problem.ElementBytes();
  };
  if (const Matrix a = problem.StoredA(); RepacksA(problem, plan)) {
    add(params.jobs[0], a, problem.gather ? problem.m : a.rows, problem.a, packed_a_);
    params.jobs[0].gather = std::exchange(problem.gather, nullptr);
  }
  if (const Matrix b = problem.StoredB(); RepacksB(problem, plan)) {
    add(params.jobs[1], b, b.rows, problem.b, packed_b_);
  }
  const uint32_t blocks = params.jobs[0].tiles + params.jobs[1].tiles;
  if (blocks == 0) return false;
  host::Launch(Kernel("repack", "repack"),
               {.grid = {blocks},
                .block = {kRepackThreads},
                .shared_bytes = kRepackRows * kRepackBytes,
                .stream = stream_},
               params);
  return true;
}

void Gemm::RunMmaSync(const Problem& problem) {
  const MmaParams params = {.operands = {problem.StoredA(), problem.StoredB()},
                            .k_major = {problem.a.k_major, problem.b.k_major},
                            .c = problem.StoredC(),
                            .alpha = problem.alpha,
                            .beta = problem.beta,
                            .tile_columns = static_cast<uint32_t>(CeilDiv(problem.n, kMmaTile)),
                            .k_steps = static_cast<int32_t>(CeilDiv(problem.k, kBoxElements))};
  // The driver compiles the PTX for any other GPU.
  host::Launch(
      Kernel(machine_.has_wgmma || host::GetInfo(device_).is_simulator ? "mma_sync"
                                                                       : "mma_sync_portable",
             problem.element == Element::kF16 ? "gemm_f16" : "gemm_bf16"),
      {.grid = {static_cast<uint32_t>(CeilDiv(problem.m, kMmaTile)) * params.tile_columns},
       .block = {kMmaThreads},
       .shared_bytes = kSharedAlignment + kMmaStages * 4 * kBoxBytes,
       .stream = stream_},
      params);
}

void Gemm::RunWgmma(const Problem& problem, const Plan& plan, bool follows_repack,
                    tenon_kernel* build) {
  const Schedule schedule = MakeSchedule(problem, plan, machine_);
  const SharedLayout shared = MakeSharedLayout(problem, plan, machine_);
  const int64_t element_bytes = problem.ElementBytes();
  const bool hints = !(plan.tweak & 4);
  Params params = {
      .schedule = schedule,
      .shared = shared,
      .tweak = plan.tweak,
      .fence = problem.gather && !(plan.tweak & 32),
      .element = problem.element,
      .step_elements = static_cast<uint32_t>(kStepBytes / element_bytes),
      .a_load =
          PlanLoad(problem.a, shared.a_bytes, plan.cluster_n, !hints || schedule.patch_columns > 1),
      .b_load = PlanLoad(problem.b, shared.stage_bytes - shared.a_bytes, plan.cluster_m,
                         !hints || problem.m > kTileRows * plan.cluster_m),
      .a = problem.StoredA(),
      .gather = problem.gather,
      .output = {problem.StoredC(), problem.scatter, problem.alpha, problem.beta,
                 problem.element == Element::kF16}};
  params.a.columns *= element_bytes;

  const auto encode_operand = [&](const Matrix& matrix, int64_t layers, const OperandLoad& load) {
    tenon_tensor_map_desc desc = Describe(matrix, layers, element_bytes, load.box_rows);
    desc.load_only = 1;
    desc.l2_promotion_bytes = plan.tweak & 8 ? 256 : plan.tweak & 16 ? 0 : 128;
    return host::EncodeTensorMap(device_, desc);
  };
  if (problem.k > 0) {
    params.b_map = encode_operand(problem.StoredB(), problem.groups, params.b_load);
    if (!problem.gather) params.a_map = encode_operand(problem.StoredA(), 1, params.a_load);
  }
  // A TMA store writes whole vectors, so a ragged last piece goes the other way.
  if (Matrix c = problem.StoredC(); !problem.scatter && IsAligned(c) && c.columns >= 8) {
    c.columns -= c.columns % 8;
    params.output.tma_columns = c.columns == problem.n ? INT32_MAX : c.columns;
    params.c_map = host::EncodeTensorMap(device_, Describe(c, 1, 2, kWarpRows));
  }

  if (plan.dynamic) params.work_state = host::ClcState(device_, stream_);
  const size_t split_blocks = size_t{schedule.units - schedule.whole_patches} * plan.ClusterSize();
  params.partial_sums = static_cast<float*>(
      Reserve(partial_sums_, split_blocks * kTileRows * plan.width * sizeof(float)));
  params.arrivals =
      static_cast<uint32_t*>(Reserve(arrivals_, split_blocks * kConsumerWarps * sizeof(uint32_t)));

  const uint32_t size = plan.ClusterSize();
  host::Launch(build ? build : Kernel(WgmmaImage(problem, plan.width), "gemm"),
               {.grid = {std::min(schedule.units, machine_.resident_clusters[size]) * size},
                .block = {kThreads},
                .cluster = {size > 1 ? size : 0},
                .shared_bytes = machine_.shared_bytes,
                .stream = stream_,
                .flags = follows_repack ? uint32_t{TENON_LAUNCH_PROGRAMMATIC} : 0},
               params);
}

}  // namespace tenon::gemm
