// The cost model's constants, in microseconds unless they are shares. They are for an H200, and
// tests/bench/gemm_costs/fit.py rewrites them.
#pragma once

namespace tenon::gemm {

struct Costs {
  // ---- The wgmma kernel ----
  double launch = 7.92;
  double cluster = 0.224;  // more, with clusters
  // One k-block of one tile.
  double multiply_column = 0.00125;  // for each warpgroup with rows
  double multiply_k_block = 0.00122;
  double promote_k_block = 0.0501;
  double gather_k_block = 0.012;
  double request_share = 0.0824;  // that adds to any other limit, through the power that L2 takes
  double receive_row = 0.00106;
  double request_row = 0.00167;         // by TMA, at a pitch of whole lines
  double request_sector_row = 0.00217;  // of whole sectors
  double request_split_row = 0.00228;   // or neither
  double load_latency = 1.23;           // which the stages hide between them
  // The share of a k-block that depends on how busy the whole card is, through its clock.
  double power_share = 0.325;
  // One tile.
  double tile = 1.4;
  double last_tile = 0.295;     // wasted by a group; less than half, as idle rows cost less
  double row_store_tile = 1.4;  // more, at an odd pitch
  double scatter_tile = 0.45;
  double tall_tile = 0.75;     // which has no registers to defer its stores
  double uneven_share = 0.02;  // that a static schedule loses on groups
  double last_store_column = 0.00763;
  double split = 0.837;
  double split_part = 0.159;
  double split_part_column = 0.00441;  // for a tile with all its rows
  double split_megabyte = 0.241;
  // One megabyte.
  double dram = 0.23;
  double dram_write = 0.298;
  double drift_megabytes = 26.1;  // of B in a wave, from which drifting tiles miss L2
  double drift_share = 0.436;     // of the repeated reads that then reach DRAM
  double dynamic_share = 0.577;   // of those, with the work loop
  double repack = 0.634;
  double repack_block = 0.00292;  // for each block of that kernel, where rows are short
  double repack_start = 2.75;
  double overlap = 0.589;       // for the copying warps
  double overlap_drag = 0.185;  // on the multiplies beside them
  double overlap_start = 4.77;

  // ---- The small kernel ----
  double small_launch = 3.04;
  double small_block = 0.006;
  double small_first_stages = 0.576;  // the share of their loading that nothing overlaps
  double small_last_stages = 0.0351;  // the same for the multiplies of the last
  double small_idle_share = 0.0118;
  double small_cluster_share = 0.0413;
  double small_wave = 1.74;
  // One k-block of one block.
  double small_k_block = 0.0926;    // at the least
  double small_multiply = 0.00546;  // for each warpgroup
  double small_column = 0.000933;
  double small_latency = 1.03;  // of a load, which the stages hide between them
  double small_issue = 0.177;   // of a warp that loads by TMA
  double small_box = 0.005;
  double small_line = 0.000708;         // by TMA, at a pitch of whole lines
  double small_sector_line = 0.000896;  // of whole sectors
  double small_split_line = 0.00122;    // or neither
  double small_short_line = 0.000823;
  double small_partial_line = 0.000991;  // more, for one that passes the end of its row
  double small_batch = 0.0669;           // by the copying warps
  double small_copy_latency = 0.85;
  double small_copy_start = 0.0232;
  double small_l2 = 1.51;        // how much slower loads are when every multiprocessor has them
  double small_overlap = 0.155;  // the share of the lesser limits that adds to the greatest
  // One tile.
  double small_tile = 1.26;
  double small_patch = 0.0092;  // for each column of a warpgroup
  double small_swapped_patch = 0.0104;
  double small_beta_patch = 0.0105;  // more
  double small_quad_patch = 0.0111;  // where C leaves in quads
  double small_quad_tile = 0.0184;
  double small_pass = 0.159;
  double small_partial_pass = 0.00597;
  double small_beta_pass = 0.011;
  double small_ragged_pass = 0.0079;
  double small_hand_over = 0.00271;  // for each column, between warpgroups
  double small_store_share = 0.266;  // that the next tile's loads do not hide
  double small_cluster = 0.0936;
  double small_cluster_block = 0.0619;
  double small_cluster_sum = 4.08e-05;
  double small_grid = 1.84;  // for adding up clusters in global memory
  double small_grid_sum = 5.44e-06;
  double small_grid_part = 0.00773;
  // One megabyte.
  double small_grid_megabyte = 0.189;
  double small_stream = 0.199;
  double small_read = 0.329;
  double small_split_read = 0.0916;  // more, along an M or N whose rows are not whole lines
  double small_short_read = 0.0791;
  double small_write = 0.0213;
  double small_swapped_write = 0.303;
};

}  // namespace tenon::gemm
