// The cost model's constants, in microseconds unless they are shares. They are for an H200, and
// tests/bench/gemm_costs/fit.py rewrites them.
#pragma once

namespace tenon::gemm {

struct Costs {
  // ---- The wgmma kernel ----
  double launch = 8.15;
  double cluster = 0.451;  // more, with clusters
  // One k-block of one tile.
  double multiply_column = 0.00129;  // for each warpgroup with rows
  double multiply_k_block = 0.00123;
  double promote_k_block = 0.0501;
  double gather_k_block = 0.0568;
  double shared_row = 4.5e-05;  // for each row that L2 sends, which costs power
  double receive_row = 0.00128;
  double request_row = 0.00166;         // by TMA, at a pitch of whole lines
  double request_sector_row = 0.00191;  // of whole sectors
  double request_split_row = 0.00264;   // or neither
  double load_latency = 1.3;            // which the stages hide between them
  // The share of a k-block that depends on how busy the whole card is, through its clock.
  double power_share = 0.33;
  // One tile.
  double tile = 0.475;
  double last_tile = 0.295;      // wasted by a group; less than half, as idle rows cost less
  double row_store_tile = 1.44;  // more, without TMA
  double last_store_column = 0.00834;
  double split = 1.05;
  double split_part = 0.187;
  double split_part_column = 0.00519;  // for a tile with all its rows
  double split_megabyte = 0.283;
  // One megabyte.
  double dram = 0.287;
  double dram_write = 0.3;
  double drift_megabytes = 26.1;  // of B in a wave, from which drifting tiles miss L2
  double drift_share = 0.436;     // of the repeated reads that then reach DRAM
  double dynamic_share = 0.577;   // of those, with the work loop
  double repack = 0.689;
  double repack_start = 1.5;
  double overlap = 0.494;       // for the copying warps
  double overlap_drag = 0.369;  // on the multiplies beside them
  double overlap_start = 3.87;

  // ---- The small kernel ----
  double small_launch = 5.08;
  double small_block = 0.00243;
  double small_first_stages = 0.412;  // the share of their loading that nothing overlaps
  double small_wave = 3.12;
  // One k-block of one block.
  double small_k_block = 0.124;    // at the least
  double small_multiply = 0.0144;  // for each warpgroup
  double small_column = 0.000882;
  double small_latency = 1.16;  // of a load, which the stages hide between them
  double small_issue = 0.168;   // of a warp that loads by TMA
  double small_box = 0.00168;
  double small_line = 0.00058;          // by TMA, at a pitch of whole lines
  double small_sector_line = 0.000806;  // of whole sectors
  double small_split_line = 0.00126;    // or neither
  double small_short_line = 0.000762;
  double small_batch = 0.0433;  // by the copying warps
  double small_copy_latency = 0.621;
  double small_copy_start = 0.174;
  double small_l2_limit = 1.35;   // how much slower loads are when every multiprocessor has them
  double small_l2_share = 0.765;  // and how much of them adds to any other limit
  double small_tiles_share = 0.0633;  // of the blocks' time that does not overlap DRAM's
  // One tile.
  double small_tile = 0.084;
  double small_patch = 0.003;  // for each column of a warpgroup
  double small_swapped_patch = 0.0035;
  double small_quad_patch = 0.005;  // the same where C leaves in quads, for which are the next five
  double small_quad_tile = 0.1;
  double small_pass = 0.1;
  double small_partial_pass = 0.03;
  double small_beta_pass = 0.289;
  double small_ragged_pass = 0.0484;
  double small_hand_over = 0.00457;
  double small_store_share = 0.107;  // that the next tile's loads do not hide
  double small_cluster = 0.16;
  double small_cluster_block = 0.0554;
  double small_cluster_sum = 0.0001;
  double small_grid = 1.56;  // for adding up clusters in global memory
  double small_grid_sum = 2.55e-05;
  double small_grid_part = 0.00322;
  // One megabyte.
  double small_grid_megabyte = 0.432;
  double small_stream = 0.236;
  double small_read = 0.321;
  double small_short_read = 0.0562;
  double small_write = 0.115;
  double small_swapped_write = 0.0876;
  double small_repack = 0.573;
  double small_repack_start = 2.72;
};

}  // namespace tenon::gemm
