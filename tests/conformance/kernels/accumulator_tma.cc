#include "tests/conformance/kernels/support.h"

TENON_KERNEL void accumulator_to_tma(const TENON_GRID_CONSTANT tenon_tensor_map out) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024);
  float fragment[32];
  TENON_UNROLL
  for (uint32_t i = 0; i < 32; ++i) fragment[i] = 3 * AccumulatorRow(i) + AccumulatorColumn(i);
  tenon_store_accumulator_bf16(tile, fragment, 64, 128);
  tenon_sync_threads();
  if (tenon_tid_x() != 0) return;
  tenon_cp_async_bulk_tensor_2d_store(&out, 0, 0, tile);
  tenon_cp_async_bulk_commit_group();
  tenon_cp_async_bulk_wait_group_read(0);
}
