#include "intrinsics/gemm/small_layout.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tenon::gemm::small {
namespace {

constexpr uint32_t kWarpgroupRows = 4 * kPatchRows;
constexpr uint32_t kLongestGrid = 65535;       // along y and z
constexpr uint32_t kShallowRingBytes = 65536;  // of the left operand
constexpr uint32_t kMostResident = 2;
constexpr uint32_t kFewestSharedKBlocks = 6;   // that pay for adding up two warpgroups' sums
constexpr uint32_t kReduceSharedBytes = 6144;  // left free, so that the second kernel starts early
constexpr uint32_t kDriverSharedBytes = 1024;  // of each block

// In 32 bits, which is quicker, since ranking makes many layouts.
uint32_t DivideUp(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

uint32_t KernelWidth(uint32_t width) {
  static constexpr auto kWidths = std::ranges::find(kVariants, "small", &Variants::kind)->widths;
  return *std::ranges::find_if(kWidths, [&](uint32_t built) { return built >= width; });
}

OperandLayout LayOut(const Problem& problem, const Plan& plan, bool is_b, uint32_t tile,
                     uint32_t line_bytes_along_mn) {
  const Stored stored(problem, is_b);
  const bool repacked = is_b ? plan.repack_b : plan.repack_a;
  const auto address_bits =
      reinterpret_cast<uintptr_t>(stored.matrix.base) | stored.matrix.pitch_bytes;
  OperandLayout layout = {
      .size = static_cast<uint32_t>(is_b ? problem.n : problem.m),
      .k_major = stored.k_major,
      .alignment = repacked ? kLineBytes : 1U << std::countr_zero(address_bits | kLineBytes)};
  layout.tiles = DivideUp(layout.size, tile);
  // Lines past the operand's end only feed sums that are dropped, so they may hold anything. But
  // partial sums are stored in whole quads.
  const uint32_t inside = std::min<uint32_t>(tile, is_b ? RoundUp(layout.size, 4) : layout.size);
  layout.boxes = layout.k_major ? 1 : DivideUp(inside, kBoxLines);
  layout.lines = layout.k_major ? inside : kBoxLines;
  layout.line_bytes = layout.k_major ? kLineBytes : line_bytes_along_mn;
  if (layout.alignment < 16 || problem.k == 0)
    layout.batches = layout.boxes * DivideUp(layout.lines, kBatchLines);
  return layout;
}

}  // namespace

const char* WhyUnsupported(const Problem& problem) {
  if (problem.element == Element::kE4m3) return "the small kernel has no fp8";
  if (problem.gather || problem.gather_b || problem.scatter || problem.group_sizes ||
      problem.row_weights || problem.Gated()) {
    return "the small kernel has no gathers, scatters, groups, row weights or gate";
  }
  return nullptr;
}

const char* WhyUnsupported(const Problem& problem, const Plan& plan, const Machine& machine) {
  if (const char* reason = WhyUnsupported(problem)) return reason;
  for (const uint32_t size : {plan.height, plan.width}) {
    if (size == 0 || size % 8 != 0 || size > kLargestTile)
      return "the small kernel's tile has sides that are multiples of 8, up to 128";
  }
  if (!std::has_single_bit(plan.cluster_k) || plan.cluster_k > kLargestCluster)
    return "the small kernel's cluster has 1, 2, 4 or 8 blocks";
  if (machine.resident_clusters[plan.cluster_k] == 0) return "the cluster does not fit this device";
  if (plan.splits == 0 || plan.splits > kMostSplits || plan.splits % plan.cluster_k != 0)
    return "the small kernel's splits are whole clusters, and from 1 to 256";
  const auto [left, right] =
      plan.swapped ? std::pair(problem.n, problem.m) : std::pair(problem.m, problem.n);
  if (right > kLongestGrid * plan.width || (plan.splits > 1 && left > kLongestGrid * plan.height))
    return "the small kernel's grid would be too large";
  return nullptr;
}

Stored::Stored(const Problem& problem, bool is_b)
    : matrix(is_b ? problem.StoredB() : problem.StoredA()),
      k_major((is_b ? problem.b : problem.a).k_major) {
  if (matrix.columns == 1 && matrix.pitch_bytes == 2) {
    std::swap(matrix.rows, matrix.columns);
    k_major = !k_major;
  }
  if (matrix.rows == 1) matrix.pitch_bytes = RoundUp(2 * matrix.columns, kLineBytes);
}

Layout::Layout(const Problem& problem, const Plan& plan, const Machine& machine)
    : width(KernelWidth(plan.width)),
      consumer_warps(4 * DivideUp(plan.height, kWarpgroupRows)),
      k_blocks(std::max(plan.splits, DivideUp(problem.k, kBlockK))),
      split_k_blocks(DivideUp(k_blocks, plan.splits)) {
  operands[0] = LayOut(problem, plan, plan.swapped, plan.height, kLineBytes);
  operands[1] = LayOut(problem, plan, !plan.swapped, plan.width, RightLineBytes(width));
  const uint32_t right_lines =
      operands[1].k_major || width <= 32 ? width : RoundUp(width, kBoxLines);
  stage_bytes = (consumer_warps * kPatchRows + right_lines) * kLineBytes;
  stores_vectors = plan.splits == 1 && problem.n % 8 == 0 && IsAligned(problem.StoredC());
  PlaceBlocks(plan, machine);

  // One warpgroup cannot issue narrow multiplies as fast as their operands arrive.
  const bool alternate = consumer_warps == 4 && width <= kWidestKGroups && turns == 1 &&
                         Batches() == 0 && k_blocks >= kFewestSharedKBlocks * plan.splits;
  k_groups = alternate ? 2 : 1;
  consumer_warps *= k_groups;
  PlaceSharedMemory(plan, machine);
  AssignProducers();
}

// A block has a multiprocessor to itself if there are enough, and otherwise shares one.
void Layout::PlaceBlocks(const Plan& plan, const Machine& machine) {
  const auto& [left, right] = operands;
  const uint32_t places = machine.resident_clusters[plan.cluster_k] * plan.cluster_k;
  const bool crowded = uint64_t{left.tiles} * right.tiles * plan.splits > places;
  resident = crowded ? std::min(kMostResident, MostThreads(width) / 32 / (4 + consumer_warps)) : 1;
  grid_rows =
      plan.splits > 1 ? left.tiles : std::clamp(places * resident / right.tiles, 1U, left.tiles);
  turns = DivideUp(left.tiles, grid_rows);
}

uint32_t Layout::MostUsefulStages() const {
  if (Batches() > 0) return kMostStages / 3;
  // Neighbouring blocks then share cache lines, which a deep ring lets them ask for too far apart.
  const OperandLayout& left = operands[0];
  if (!left.k_major && left.alignment < kLineBytes && left.tiles > 1 && operands[1].tiles == 1 &&
      split_k_blocks > kMostStages)
    return kShallowRingBytes / left.boxes / kBoxBytes;
  return kMostStages;
}

void Layout::PlaceSharedMemory(const Plan& plan, const Machine& machine) {
  // The second of two k-groups hands over its sums in f32.
  const Patch patch(width, plan.swapped, stores_vectors && k_groups == 1 ? 2 : 4);
  patch_bytes = patch.rows * patch.pitch_bytes;
  const uint32_t all_patches = consumer_warps * patch_bytes;
  const uint32_t inbox_bytes = plan.cluster_k > 1 ? all_patches / k_groups : 0;
  constexpr uint32_t kFixedBytes = kAlignment + sizeof(Barriers);
  const uint32_t room = (machine.shared_bytes + kDriverSharedBytes) / resident -
                        kDriverSharedBytes - kFixedBytes - inbox_bytes -
                        (plan.splits > plan.cluster_k ? kReduceSharedBytes : 0);
  const auto wanted = static_cast<uint32_t>(
      std::min<uint64_t>(uint64_t{split_k_blocks} * turns, MostUsefulStages()));
  // Patches that replace the stages cost a barrier, and keep the next tile from loading.
  const bool replace = turns == 1 && wanted * stage_bytes + all_patches > room;
  stages = std::min(wanted, (room - (replace ? 0 : all_patches)) / stage_bytes);
  refills = stages < uint64_t{split_k_blocks} * turns;
  // Warps that take turns must each have their own stages.
  if (refills && (stages > 8 || k_groups > 1)) stages -= stages % (stages > 8 ? 4 : 2);
  patches = replace ? 0 : stages * stage_bytes;
  const uint32_t end = std::max(stages * stage_bytes, patches + all_patches);
  inboxes = end - patches;
  shared_bytes = kFixedBytes + end + inbox_bytes;
}

void Layout::AssignProducers() {
  tma_warps = Batches() > 0 ? 1 : refills ? std::gcd(stages, 4U) : std::min(stages, 4U);
  const uint32_t spare_warps = MostThreads(width) / 128 / resident * 4 - consumer_warps - tma_warps;
  // A warp more than a lap ahead would mistake an empty barrier's phase.
  copy_warps = std::min(spare_warps, Batches() * stages);
  producer_warps = RoundUp(tma_warps + copy_warps, 4);
}

}  // namespace tenon::gemm::small
