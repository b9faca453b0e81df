#include "tenon/tiles.h"
#include "tests/conformance/kernels/support.h"
#include "tests/conformance/kernels/tile_job.h"

namespace {

// Eight rows of 96 bytes by one warp. The plain store's cases vary the layout and the threads.
template <uint32_t kElementBytes, auto kDense, auto kScatter32, auto kScatter64>
TENON_INLINE void UpdateTile(const TileJob* jobs, uint32_t operation) {
  const TileJob job = jobs[tenon_ctaid_x()];
  const tenon_shared_t tile = tenon_dynamic_shared(1024);
  const uint64_t layout = tenon_tile_layout(8, 96 / kElementBytes, kElementBytes, 32);
  FillShared(tile, job.arena, tenon_tile_bytes(layout));
  tenon_sync_threads();
  const uint32_t thread = tenon_tid_x(), threads = tenon_thread_layout(4, 6);
  if (job.row_source == TileRows::kIndexed32) {
    kScatter32(operation, tile, layout, job.matrix, job.rows, job.columns, job.pitch,
               static_cast<const int32_t*>(job.indices), job.index_count, job.column, thread,
               threads);
  } else if (job.row_source == TileRows::kIndexed64) {
    kScatter64(operation, tile, layout, job.matrix, job.rows, job.columns, job.pitch,
               static_cast<const int64_t*>(job.indices), job.index_count, job.column, thread,
               threads);
  } else {
    kDense(operation, tile, layout, job.matrix, job.rows, job.columns, job.pitch, job.row,
           job.column, thread, threads);
  }
}

}  // namespace

TENON_KERNEL void update_tiles_i32(const TileJob* jobs, uint32_t operation) {
  UpdateTile<4, tenon_update_tile_i32, tenon_update_tile_i32_scatter_i32,
             tenon_update_tile_i32_scatter_i64>(jobs, operation);
}

TENON_KERNEL void update_tiles_u32(const TileJob* jobs, uint32_t operation) {
  UpdateTile<4, tenon_update_tile_u32, tenon_update_tile_u32_scatter_i32,
             tenon_update_tile_u32_scatter_i64>(jobs, operation);
}

TENON_KERNEL void update_tiles_f32(const TileJob* jobs, uint32_t operation) {
  UpdateTile<4, tenon_update_tile_f32, tenon_update_tile_f32_scatter_i32,
             tenon_update_tile_f32_scatter_i64>(jobs, operation);
}

TENON_KERNEL void update_tiles_f64(const TileJob* jobs, uint32_t operation) {
  UpdateTile<8, tenon_update_tile_f64, tenon_update_tile_f64_scatter_i32,
             tenon_update_tile_f64_scatter_i64>(jobs, operation);
}

TENON_KERNEL void update_tiles_f16(const TileJob* jobs, uint32_t operation) {
  UpdateTile<2, tenon_update_tile_f16, tenon_update_tile_f16_scatter_i32,
             tenon_update_tile_f16_scatter_i64>(jobs, operation);
}

TENON_KERNEL void update_tiles_bf16(const TileJob* jobs, uint32_t operation) {
  UpdateTile<2, tenon_update_tile_bf16, tenon_update_tile_bf16_scatter_i32,
             tenon_update_tile_bf16_scatter_i64>(jobs, operation);
}
