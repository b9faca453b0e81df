// The cost model's constants, in microseconds unless they are shares. They are for an H200, and
// tests/bench/gemm_costs/fit.py rewrites them.
#pragma once

namespace tenon::gemm {

struct Costs {
  // ---- The wgmma kernel ----
  double launch = 7.71;
  double cluster = 0.307;  // more, with clusters
  // One k-block of one tile.
  double multiply_column = 0.00115;  // for each warpgroup with rows
  double multiply_k_block = 0.00124;
  double promote_k_block = 0.0501;
  double gather_k_block = 0.012;
  double request_share = 0.107;  // that adds to any other limit, through the power that L2 takes
  double receive_row = 0.00113;
  double request_row = 0.00157;         // by TMA, at a pitch of whole lines
  double request_sector_row = 0.00205;  // of whole sectors
  double request_split_row = 0.00242;   // or neither
  double load_latency = 0.818;          // which the stages hide between them
  // The share of a k-block that depends on how busy the whole card is, through its clock.
  double power_share = 0.336;
  // One tile.
  double tile = 1.59;
  double last_tile = 0.295;      // wasted by a group; less than half, as idle rows cost less
  double row_store_tile = 1.57;  // more, at an odd pitch
  double scatter_tile = 0.45;
  double tall_tile = 0.75;     // which has no registers to defer its stores
  double uneven_share = 0.02;  // that a static schedule loses on groups
  double last_store_column = 0.0107;
  double split = 0.883;
  double split_part = 0.155;
  double split_part_column = 0.00391;  // for a tile with all its rows
  double split_megabyte = 0.219;
  // One megabyte.
  double dram = 0.256;
  double dram_write = 0.357;
  double drift_megabytes = 26.1;  // of B in a wave, from which drifting tiles miss L2
  double drift_share = 0.436;     // of the repeated reads that then reach DRAM
  double dynamic_share = 0.577;   // of those, with the work loop
  double repack = 0.649;
  double repack_block = 0.0031;  // for each block of that kernel, where rows are short
  double repack_start = 2.68;
  double overlap = 0.588;       // for the copying warps
  double overlap_drag = 0.208;  // on the multiplies beside them
  double overlap_start = 5.61;

  // ---- The small kernel ----
  double small_launch = 2.67;
  double small_block = 0.0056;
  double small_first_stages = 0.462;  // the share of their loading that nothing overlaps
  double small_last_stages = 0.0241;  // the same for the multiplies of the last
  double small_idle_share = 0.00913;
  double small_cluster_share = 0.03;
  double small_wave = 1.46;
  // One k-block of one block.
  double small_k_block = 0.0864;    // at the least
  double small_multiply = 0.00524;  // for each warpgroup
  double small_column = 0.000987;
  double small_latency = 1.11;  // of a load, which the stages hide between them
  double small_issue = 0.162;   // of a warp that loads by TMA
  double small_box = 0.00656;
  double small_line = 0.00072;          // by TMA, at a pitch of whole lines
  double small_sector_line = 0.000859;  // of whole sectors
  double small_split_line = 0.00131;    // or neither
  double small_short_line = 0.000877;
  double small_partial_line = 0.000934;  // more, for one that passes the end of its row
  double small_batch = 0.0707;           // by the copying warps
  double small_copy_latency = 0.894;
  double small_copy_start = 0.0216;
  double small_l2 = 1.53;        // how much slower loads are when every multiprocessor has them
  double small_overlap = 0.133;  // the share of the lesser limits that adds to the greatest
  // One tile.
  double small_tile = 1.81;
  double small_patch = 0.00995;  // for each column of a warpgroup
  double small_swapped_patch = 0.0116;
  double small_beta_patch = 0.00676;  // more
  double small_quad_patch = 0.011;    // where C leaves in quads
  double small_quad_tile = 0.0188;
  double small_pass = 0.165;
  double small_partial_pass = 0.00521;
  double small_beta_pass = 0.011;
  double small_ragged_pass = 0.00732;
  double small_hand_over = 0.00213;  // for each column, between warpgroups
  double small_store_share = 0.21;   // that the next tile's loads do not hide
  double small_cluster = 0.152;
  double small_cluster_block = 0.0532;
  double small_cluster_sum = 4.91e-05;
  double small_grid = 2.07;  // for adding up clusters in global memory
  double small_grid_sum = 4.77e-06;
  double small_grid_part = 0.00574;
  // One megabyte.
  double small_grid_megabyte = 0.215;
  double small_stream = 0.218;
  double small_read = 0.348;
  double small_split_read = 0.0874;  // more, along an M or N whose rows are not whole lines
  double small_short_read = 0.0973;
  double small_write = 0.0162;
  double small_swapped_write = 0.305;
};

}  // namespace tenon::gemm
