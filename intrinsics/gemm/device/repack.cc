// Copies operands to an aligned pitch, which TMA and the mma.sync kernel need.
#include "intrinsics/gemm/params.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kRepackThreads, 8)
    repack(const TENON_GRID_CONSTANT RepackParams params) {
#ifndef TENON_GEMM_PORTABLE
  tenon_griddepcontrol_launch_dependents();
#endif
  const bool second = tenon_ctaid_x() >= params.first_job_tiles;
  const RepackJob& job = params.jobs[second];
  const uint32_t index = tenon_ctaid_x() - (second ? params.first_job_tiles : 0);
  const int64_t row = int64_t{index / params.tile_columns[second]} * kRepackRows;
  const int64_t column = int64_t{index % params.tile_columns[second]} * kRepackBytes;
  const Matrix &from = job.from, &to = job.to;
  const tenon_shared_t tile = tenon_dynamic_shared(16);
  const uint64_t layout = tenon_tile_layout(kRepackRows, kRepackBytes, 1, 0);
  const uint32_t thread = tenon_tid_x();
  if (job.gather != nullptr) {
    tenon_gather_tile_i32(tile, layout, from.base, from.rows, from.columns, from.pitch_bytes,
                          job.gather + row, to.rows - row, column, thread, kRepackThreads);
  } else {
    tenon_async_copy_with_bound_check(tile, layout, from.base, from.rows, from.columns,
                                      from.pitch_bytes, row, column, thread, kRepackThreads);
  }
  tenon_tile_wait(0, kRepackThreads);
  tenon_store_tile(tile, tenon_tile_layout_aligned(layout), to.base, to.rows, to.columns,
                   to.pitch_bytes, row, column, thread, kRepackThreads);
}

}  // namespace tenon::gemm
