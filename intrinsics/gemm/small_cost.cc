// The cost model of the small kernel.
#include <algorithm>

#include "intrinsics/gemm/cost.h"

namespace tenon::gemm {
namespace {

// What TMA or the copying warps take to bring in one stage of an operand, on a multiprocessor that
// does nothing else.
double LoadTime(const small::OperandLayout& operand, const Costs& costs) {
  if (operand.batches > 0) return costs.small_batch * operand.batches;
  const double line = operand.line_bytes < small::kLineBytes   ? costs.small_short_line
                      : operand.alignment == small::kLineBytes ? costs.small_line
                      : operand.alignment >= 32                ? costs.small_sector_line
                                                               : costs.small_split_line;
  const bool partial = !operand.k_major && 2 * operand.size < operand.line_bytes;
  return operand.boxes *
         (costs.small_box + (line + partial * costs.small_partial_line) * operand.lines);
}

// An operand that one block alone reads is marked to leave L2 first, and so displaces less.
double DramTime(const small::Layout& layout, int side, int64_t k, const Costs& costs) {
  const small::OperandLayout& operand = layout.operands[side];
  const bool streams = layout.operands[1 - side].tiles == 1 && operand.batches == 0;
  const bool short_lines = operand.line_bytes < small::kLineBytes && operand.tiles > 1;
  const bool split_lines =
      !operand.k_major && operand.alignment < small::kLineBytes && operand.tiles > 1;
  return Megabytes(operand.size, 2 * k) *
         ((streams ? costs.small_stream : costs.small_read) + short_lines * costs.small_short_read +
          split_lines * costs.small_split_read / operand.boxes);
}

}  // namespace

double PredictSmall(const Problem& problem, const Plan& plan, const small::Layout& layout,
                    const Machine& machine, const Costs& costs) {
  const auto& [left, right] = layout.operands;
  const double multiprocessors = machine.resident_clusters[1];
  const double blocks = 1.0 * layout.grid_rows * right.tiles * plan.splits;
  const double places = machine.resident_clusters[plan.cluster_k] * plan.cluster_k;
  const double sharing = std::min<double>(layout.resident, std::ceil(blocks / places));
  const double waves = std::ceil(blocks / (places * layout.resident));
  const double warpgroups = layout.consumer_warps / 4.0 / layout.k_groups;

  // One k-block of one block, beside those that share its multiprocessor.
  const double load = LoadTime(left, costs) + LoadTime(right, costs);
  const double multiply = warpgroups * (costs.small_multiply + costs.small_column * layout.width);
  const double copy =
      layout.copy_warps == 0
          ? 0
          : costs.small_copy_latency * (left.batches + right.batches) / layout.copy_warps;
  const double k_block = Slowest(
      sharing * load, sharing * multiply, copy, costs.small_k_block / layout.k_groups,
      costs.small_issue / layout.tma_warps, layout.refills * costs.small_latency / layout.stages);

  // One tile's way out.
  const double rows = std::min(plan.height, left.size), columns = std::min(plan.width, right.size);
  const bool has_quads = problem.n % 4 == 0 && problem.c_pitch % 4 == 0;
  const double passes =
      std::ceil((plan.swapped ? std::min<double>(columns, 1.0 * layout.width / plan.cluster_k)
                              : std::min(rows, 16.0 / plan.cluster_k) * layout.width / 16) /
                8);
  const double pass = plan.splits > 1 && plan.cluster_k == 1
                          ? costs.small_partial_pass
                          : costs.small_pass + (problem.beta != 0) * costs.small_beta_pass +
                                !has_quads * costs.small_ragged_pass;
  const double patch = !layout.stores_vectors ? costs.small_quad_patch
                       : plan.swapped         ? costs.small_swapped_patch
                                              : costs.small_patch;
  const double store =
      costs.small_tile +
      warpgroups * layout.width * (patch + (problem.beta != 0) * costs.small_beta_patch) +
      !layout.stores_vectors * (costs.small_quad_tile + passes * pass);
  double reduce = (layout.k_groups - 1) * costs.small_hand_over * layout.width;
  if (plan.cluster_k > 1) {
    reduce += costs.small_cluster + costs.small_cluster_block * plan.cluster_k +
              costs.small_cluster_sum * rows * columns * sharing;
  }
  if (const double clusters = 1.0 * plan.splits / plan.cluster_k; clusters > 1) {
    reduce += costs.small_grid + costs.small_grid_sum * rows * columns / plan.cluster_k +
              costs.small_grid_part * clusters +
              costs.small_grid_megabyte * clusters * Megabytes(problem.m, 4 * problem.n);
  }

  const double turns = waves * layout.turns;
  const double tiles = turns * layout.split_k_blocks * k_block +
                       (turns - 1) * costs.small_store_share * sharing * store +
                       (waves - 1) * costs.small_wave;
  const double l2 =
      costs.small_l2 * load * layout.k_blocks * left.tiles * right.tiles / multiprocessors;
  const double dram = DramTime(layout, 0, problem.k, costs) + DramTime(layout, 1, problem.k, costs);
  const double write = Megabytes(problem.m, 2 * problem.n) *
                       (plan.swapped ? costs.small_swapped_write : costs.small_write);
  const double repack = plan.repack_a || plan.repack_b ? PredictRepack(problem, plan, costs) : 0;
  const double start = costs.small_launch +
                       costs.small_block * std::min(blocks, 2 * multiprocessors) +
                       costs.small_first_stages * sharing * load * std::min(layout.stages, 4U) +
                       costs.small_last_stages * k_block * std::min(layout.split_k_blocks, 8U) +
                       (layout.copy_warps > 0) * costs.small_copy_start + repack;
  const double memory = dram + write * (turns - 1) / turns, limit = Slowest(tiles, memory, l2);
  // A cluster waits for its slowest block, and few blocks do not keep DRAM busy.
  const double delays =
      limit * (plan.cluster_k > 1) * costs.small_cluster_share +
      costs.small_idle_share * memory * std::max(0.0, 1 - blocks / multiprocessors);
  return start + limit + delays + costs.small_overlap * (tiles + memory + l2 - limit) +
         write / turns + store + reduce;
}

}  // namespace tenon::gemm
