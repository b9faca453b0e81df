// The cost model's constants, in microseconds unless they are shares. They are for an H200, and
// tests/bench/gemm_costs/fit.py rewrites them.
#pragma once

namespace tenon::gemm {

struct Costs {
  // ---- The wgmma kernel ----
  double launch = 7.64;
  double cluster = 0.338;  // more, with clusters
  // One k-block of one tile.
  double multiply_column = 0.0012;  // for each warpgroup with rows
  double multiply_k_block = 0.00122;
  double promote_k_block = 0.0501;
  double gather_k_block = 0.0568;
  double request_share = 0.0947;  // that adds to any other limit, through the power that L2 takes
  double receive_row = 0.00108;
  double request_row = 0.00137;         // by TMA, at a pitch of whole lines
  double request_sector_row = 0.00157;  // of whole sectors
  double request_split_row = 0.00223;   // or neither
  double load_latency = 1.19;            // which the stages hide between them
  // The share of a k-block that depends on how busy the whole card is, through its clock.
  double power_share = 0.37;
  // One tile.
  double tile = 1.43;
  double last_tile = 0.295;      // wasted by a group; less than half, as idle rows cost less
  double row_store_tile = 1.84;  // more, without TMA
  double last_store_column = 0.0102;
  double split = 0.892;
  double split_part = 0.164;
  double split_part_column = 0.00451;  // for a tile with all its rows
  double split_megabyte = 0.222;
  // One megabyte.
  double dram = 0.272;
  double dram_write = 0.777;
  double drift_megabytes = 26.1;  // of B in a wave, from which drifting tiles miss L2
  double drift_share = 0.436;     // of the repeated reads that then reach DRAM
  double dynamic_share = 0.577;   // of those, with the work loop
  double repack = 0.476;
  double repack_block = 0.00258;  // for each block of that kernel, where rows are short
  double repack_start = 2.11;
  double overlap = 0.457;       // for the copying warps
  double overlap_drag = 0.24;  // on the multiplies beside them
  double overlap_start = 5.45;

  // ---- The small kernel ----
  double small_launch = 5.33;
  double small_block = 0.00259;
  double small_first_stages = 0.393;  // the share of their loading that nothing overlaps
  double small_wave = 3.61;
  // One k-block of one block.
  double small_k_block = 0.104;    // at the least
  double small_multiply = 0.0115;  // for each warpgroup
  double small_column = 0.000775;
  double small_latency = 0.818;  // of a load, which the stages hide between them
  double small_issue = 0.123;   // of a warp that loads by TMA
  double small_box = 0.00368;
  double small_line = 0.000492;          // by TMA, at a pitch of whole lines
  double small_sector_line = 0.000669;  // of whole sectors
  double small_split_line = 0.0011;    // or neither
  double small_short_line = 0.000414;
  double small_partial_line = 0.00069;  // more, for one that passes the end of its row
  double small_batch = 0.0454;         // by the copying warps
  double small_copy_latency = 0.613;
  double small_copy_start = 0.0667;
  double small_l2 = 1.63;       // how much slower loads are when every multiprocessor has them
  double small_overlap = 0.333;  // the share of the two lesser limits that the greatest does not hide
  // One tile.
  double small_tile = 0.0963;
  double small_patch = 0.00537;  // for each column of a warpgroup
  double small_swapped_patch = 0.00639;
  double small_quad_patch = 0.00571;  // the same where C leaves in quads, for which are the next five
  double small_quad_tile = 0.0628;
  double small_pass = 0.098;
  double small_partial_pass = 0.014;
  double small_beta_pass = 0.233;
  double small_ragged_pass = 0.0233;
  double small_hand_over = 0.0027;
  double small_store_share = 0.596;  // that the next tile's loads do not hide
  double small_cluster = 0.0581;
  double small_cluster_block = 0.0387;
  double small_cluster_sum = 0.000108;
  double small_grid = 1.74;  // for adding up clusters in global memory
  double small_grid_sum = 1.47e-05;
  double small_grid_part = 0.00236;
  // One megabyte.
  double small_grid_megabyte = 0.581;
  double small_stream = 0.21;
  double small_read = 0.276;
  double small_split_read = 0.0428;  // more, along an M or N whose rows are not whole lines
  double small_short_read = 0.0384;
  double small_write = 0.231;
  double small_swapped_write = 0.324;
};

}  // namespace tenon::gemm
