#include "tenon/tiles.h"
#include "tests/conformance/kernels/support.h"
#include "tests/conformance/kernels/tile_job.h"

namespace {

TENON_INLINE uint64_t Layout(const TileJob& job) {
  return tenon_tile_layout(job.tile_rows, job.tile_columns, job.element_bytes, job.swizzle);
}

TENON_INLINE uint32_t Threads(const TileJob& job) {
  return job.thread_columns == 0 ? job.thread_rows
                                 : tenon_thread_layout(job.thread_rows, job.thread_columns);
}

// Marks the arena, and sets up an mbarrier behind it.
TENON_INLINE tenon_shared_t PrepareArena(tenon_shared_t arena, uint32_t arrivals) {
  const tenon_shared_t mbarrier = arena + kTileArenaBytes;
  MarkShared(arena, kTileArenaBytes);
  tenon_mbarrier_init_if(tenon_tid_x() == 0, mbarrier, arrivals);
  tenon_fence_mbarrier_init();
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();
  return mbarrier;
}

}  // namespace

TENON_KERNEL void gather_rows(const uint16_t* matrix, int64_t rows, int64_t columns,
                              int64_t pitch_bytes, const int32_t* indices, int64_t count,
                              uint16_t* out, int64_t out_columns) {
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const uint64_t layout = tenon_tile_layout(32, 64, 2, 128);
  const int64_t row = 32 * int64_t{tenon_ctaid_x()}, column = 64 * int64_t{tenon_ctaid_y()};
  tenon_gather_tile_i32(tile, layout, matrix, rows, columns, pitch_bytes, indices + row,
                        count - row, column, tenon_tid_x(), 128);
  tenon_tile_wait(0, 128);
  tenon_store_tile(tile, layout, out, count, out_columns, 2 * out_columns, row, column,
                   tenon_tid_x(), 128);
}

// The same, with the rows looked up once and the block walking along them.
TENON_KERNEL void gather_rows_prepared(const uint16_t* matrix, int64_t rows, int64_t columns,
                                       int64_t pitch_bytes, const int32_t* indices, int64_t count,
                                       uint16_t* out, int64_t out_columns) {
  const tenon_shared_t tile = tenon_dynamic_shared(128);
  const uint64_t layout = tenon_tile_layout(32, 64, 2, 128);
  const uint32_t thread = tenon_tid_x(), threads = tenon_thread_layout(12, 8);
  const int64_t row = 32 * int64_t{tenon_ctaid_x()};
  int64_t offsets[3];
  if (tenon_ctaid_x() % 2 == 0) {
    tenon_gather_offsets_i32(offsets, layout, rows, pitch_bytes, indices + row, count - row, thread,
                             threads);
  } else {
    const tenon_shared_t wide = tile + tenon_tile_bytes(layout);
    if (thread < 32 && row + thread < count)
      tenon_st_shared_u64(wide + 8 * thread, int64_t{indices[row + thread]});
    tenon_sync_threads();
    tenon_gather_offsets_i64(offsets, layout, rows, pitch_bytes,
                             static_cast<const int64_t*>(tenon_shared_pointer(wide)), count - row,
                             thread, threads);
  }
  for (int64_t column = 0; column < out_columns; column += 64) {
    tenon_gather_tile_offsets(tile, layout, matrix, rows, columns, pitch_bytes, offsets, column,
                              thread, threads);
    tenon_tile_wait(0, 128);
    tenon_store_tile(tile, layout, out, count, out_columns, 2 * out_columns, row, column, thread,
                     128);
    tenon_sync_threads();
  }
}

TENON_KERNEL void load_tiles(const TileJob* jobs) {
  const TileJob job = jobs[tenon_ctaid_x()];
  const tenon_shared_t arena = tenon_dynamic_shared(1024), tile = arena + job.tile_offset;
  const tenon_shared_t mbarrier = PrepareArena(arena, kTileBlockThreads);
  const uint64_t layout = Layout(job);
  const uint32_t thread = tenon_tid_x() - job.first_thread, threads = Threads(job);
  switch (job.row_source) {
    case TileRows::kDense:
      tenon_async_copy_with_bound_check(tile, layout, job.matrix, job.rows, job.columns, job.pitch,
                                        job.row, job.column, thread, threads);
      break;
    case TileRows::kByTile:
      tenon_load_tile_cp_async(tile, layout, job.matrix, job.rows, job.columns, job.pitch,
                               job.row / job.tile_rows, job.column / job.tile_columns, thread,
                               threads);
      break;
    case TileRows::kIndexed32:
      tenon_gather_tile_i32(tile, layout, job.matrix, job.rows, job.columns, job.pitch,
                            static_cast<const int32_t*>(job.indices), job.index_count, job.column,
                            thread, threads);
      break;
    case TileRows::kIndexed64:
      tenon_gather_tile_i64(tile, layout, job.matrix, job.rows, job.columns, job.pitch,
                            static_cast<const int64_t*>(job.indices), job.index_count, job.column,
                            thread, threads);
      break;
  }
  switch (job.completion) {
    case TileCompletion::kWait:
      tenon_tile_wait(1, kTileBlockThreads);
      break;
    case TileCompletion::kGroup:
      tenon_cp_async_commit_group();
      tenon_cp_async_commit_group();
      tenon_tile_wait_group(1, 1, kTileBlockThreads);
      break;
    case TileCompletion::kMbarrier:
      tenon_tile_arrive(mbarrier);
      tenon_tile_wait_mbarrier(mbarrier, 0);
      break;
  }
  DumpShared(job.arena, arena, kTileArenaBytes);
}

// In a cluster of X by Y, the blocks with one y share job y, or those with one x share job x.
TENON_KERNEL void load_tiles_tma(const TileJob* jobs, const tenon_tensor_map* maps, uint32_t form,
                                 uint32_t along_y) {
  const uint32_t x = tenon_cluster_ctaid_x(), y = tenon_cluster_ctaid_y();
  const uint32_t width = tenon_cluster_nctaid_x(), height = tenon_cluster_nctaid_y();
  const uint32_t group = along_y ? x : y, rank = along_y ? y : x, size = along_y ? height : width;
  const uint32_t mask =
      along_y ? tenon_multicast_mask_y(width, height, x) : tenon_multicast_mask_x(width, y);
  const TileJob job = jobs[group];
  const tenon_shared_t arena = tenon_dynamic_shared(1024), tile = arena + job.tile_offset;
  const tenon_shared_t mbarrier = PrepareArena(arena, 1);
  tenon_cluster_sync();
  if (tenon_tid_x() == 0) {
    const auto column = static_cast<int32_t>(job.column), row = static_cast<int32_t>(job.row);
    if (rank == size - 1) Delay(8);
    if (form == 0) tenon_load_tile(tile, Layout(job), maps + group, column, row, mbarrier);
    if (form == 1)
      tenon_load_tile_multicast(tile, Layout(job), maps + group, column, row, mbarrier, size, rank,
                                mask);
    if (form == 2)
      tenon_load_tile_partitioned(tile, Layout(job), maps + group, column, row, mbarrier, size,
                                  rank, mask);
    tenon_tile_arrive(mbarrier);
  }
  tenon_tile_wait_mbarrier(mbarrier, 0);
  DumpShared(job.arena + rank * kTileArenaBytes, arena, kTileArenaBytes);
  tenon_cluster_sync();
}

TENON_KERNEL void store_tiles(const TileJob* jobs) {
  const TileJob job = jobs[tenon_ctaid_x()];
  const tenon_shared_t arena = tenon_dynamic_shared(1024), tile = arena + job.tile_offset;
  FillShared(arena, job.arena, kTileArenaBytes);
  tenon_sync_threads();
  const uint64_t layout = Layout(job);
  const uint32_t thread = tenon_tid_x() - job.first_thread, threads = Threads(job);
  if (job.row_source == TileRows::kIndexed32) {
    tenon_scatter_tile_i32(tile, layout, job.matrix, job.rows, job.columns, job.pitch,
                           static_cast<const int32_t*>(job.indices), job.index_count, job.column,
                           thread, threads);
  } else if (job.row_source == TileRows::kIndexed64) {
    tenon_scatter_tile_i64(tile, layout, job.matrix, job.rows, job.columns, job.pitch,
                           static_cast<const int64_t*>(job.indices), job.index_count, job.column,
                           thread, threads);
  } else {
    tenon_store_tile(tile, layout, job.matrix, job.rows, job.columns, job.pitch, job.row,
                     job.column, thread, threads);
  }
}

// Writes the tile's size, and then each element's offset in the arena.
TENON_KERNEL void tile_addresses(const TileJob* job, uint32_t* out) {
  const uint64_t layout = Layout(*job);
  out[0] = tenon_tile_bytes(layout);
  for (uint32_t i = 0; i < job->tile_rows * job->tile_columns; ++i) {
    out[1 + i] =
        tenon_tile_address(job->tile_offset, layout, i / job->tile_columns, i % job->tile_columns);
  }
}

// A load with the promise of alignment, stored by TMA: nothing but the completion call fences it.
TENON_KERNEL void tile_ready_for_async_proxy(const uint16_t* matrix, int64_t pitch_bytes,
                                             const tenon_tensor_map* out, uint32_t rounds,
                                             TileCompletion completion, uint32_t promise) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024), mbarrier = PrepareArena(tile, 64);
  const uint64_t plain = tenon_tile_layout(8, 64, 2, 128);
  const uint64_t layout = promise ? tenon_tile_layout_aligned(plain) : plain;
  const uint32_t thread = tenon_tid_x();
  for (uint32_t round = 0; round < rounds; ++round) {
    tenon_load_tile_cp_async(tile, layout, matrix, 16, 64, pitch_bytes, round % 2, 0, thread, 64);
    if (completion == TileCompletion::kWait) {
      tenon_tile_wait(1, kTileBlockThreads);
    } else if (thread < 64) {
      tenon_tile_arrive(mbarrier);
    } else {
      tenon_tile_wait_mbarrier(mbarrier, round % 2);
    }
    if (thread == 64) {
      tenon_cp_async_bulk_tensor_2d_store(out, 0, static_cast<int32_t>(8 * round), tile);
      tenon_cp_async_bulk_commit_group();
      tenon_cp_async_bulk_wait_group(0);
    }
    tenon_sync_threads();
  }
}

TENON_KERNEL void rows_past_4_gib(uint8_t* matrix, int64_t rows, int64_t pitch_bytes,
                                  const int32_t* from, const int32_t* to) {
  const tenon_shared_t gathered = tenon_dynamic_shared(16), dense = gathered + 128;
  const uint64_t layout = tenon_tile_layout(4, 32, 1, 0);
  const uint32_t lane = tenon_tid_x();
  tenon_gather_tile_i32(gathered, layout, matrix, rows, 32, pitch_bytes, from, 4, 0, lane, 32);
  tenon_async_copy_with_bound_check(dense, layout, matrix, rows, 32, pitch_bytes, rows - 2, 0, lane,
                                    32);
  tenon_tile_wait(0, 32);
  tenon_scatter_tile_i32(gathered, layout, matrix, rows, 32, pitch_bytes, to, 4, 0, lane, 32);
  tenon_store_tile(dense, layout, matrix, 4, 32, pitch_bytes, 2, 0, lane, 32);
}
