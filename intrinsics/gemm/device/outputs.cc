// Kernels that run before or after a GEMM, so that every row of C has a defined value.
#include "intrinsics/gemm/row_params.h"
#include "tenon/atomics.h"
#include "tenon/kernel.h"
#include "tenon/memory.h"
#include "tenon/tenon.h"

namespace tenon::gemm {
namespace {

TENON_INLINE uint32_t AtMost(uint32_t value, uint32_t most) { return value < most ? value : most; }

// The whole warp calls it.
TENON_INLINE uint32_t CountRows(const GroupedRows& rows) {
  if (rows.group_sizes == nullptr) return rows.m;
  uint32_t count = 0;
  for (uint32_t group = tenon_tid_x() % 32; group < rows.groups; group += 32) {
    const int32_t size = rows.group_sizes[group];
    count = AtMost(count + (size < 0 ? 0 : size), rows.m);
  }
  for (uint32_t lane = 1; lane < 32; lane *= 2)
    count = AtMost(count + tenon_shfl_sync_bfly_u32(~0U, count, lane), rows.m);
  return count;
}

}  // namespace

// Copies the scatter indices, with -1 for each that a later one repeats. Each row enters its number
// as the writer of its row of C. If it displaces a rival, the earlier of the two is dropped and the
// later stays. The table needs no clearing: what an entry held before is either no rival, or names
// a row that really is one.
TENON_KERNEL void TENON_LAUNCH_BOUNDS(kRowThreads, 1)
    resolve_scatter(const TENON_GRID_CONSTANT ResolveScatterParams params) {
#ifndef TENON_GEMM_PORTABLE
  tenon_griddepcontrol_launch_dependents();
#endif
  const uint32_t rows = CountRows(params.rows);
  uint32_t row = tenon_ctaid_x() * kRowThreads + tenon_tid_x();
  if (row >= params.rows.m) return;
  const uint32_t target = row < rows ? params.scatter[row] : ~0U;
  tenon_st_relaxed_gpu_global_u32(params.resolved + row, target);
  if (target >= params.c_rows) return;
  tenon_prefetch_global_l2(params.writers + target);  // during the fence
  while (true) {
    // Whoever drops this row must do so after the store above.
    tenon_fence_acq_rel_gpu();
    const uint32_t rival = tenon_atom_global_exch_u32(params.writers + target, row);
    if (rival == row || rival >= rows || static_cast<uint32_t>(params.scatter[rival]) != target)
      return;
    tenon_fence_acq_rel_gpu();
    tenon_st_relaxed_gpu_global_u32(params.resolved + AtMost(rival, row), ~0U);
    if (rival < row) return;
    row = rival;
  }
}

// Zeroes the rows after the last group, a warp to a row.
TENON_KERNEL void TENON_LAUNCH_BOUNDS(kRowThreads, 1)
    clear_tail(const TENON_GRID_CONSTANT ClearTailParams params) {
  const uint32_t lane = tenon_tid_x() % 32;
  for (uint32_t row = CountRows(params.rows) + tenon_ctaid_x() * kRowWarps + tenon_tid_x() / 32;
       row < params.rows.m; row += tenon_nctaid_x() * kRowWarps) {
    TENON_UNROLL
    for (const Matrix& output : params.outputs) {
      char* start = static_cast<char*>(output.base) + row * output.pitch_bytes;
      const int64_t vectors = reinterpret_cast<uint64_t>(start) % 16 == 0 ? output.columns / 8 : 0;
      const uint32_t zeros[4] = {};
      for (int64_t i = lane; i < vectors; i += 32) tenon_st_global_v4_u32(start + 16 * i, zeros);
      for (int64_t i = 8 * vectors + lane; i < output.columns; i += 32)
        reinterpret_cast<uint16_t*>(start)[i] = 0;
    }
  }
}

}  // namespace tenon::gemm
