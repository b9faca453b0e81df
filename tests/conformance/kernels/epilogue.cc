#include "tenon/bulk.h"
#include "tenon/tiles.h"
#include "tests/conformance/kernels/support.h"
#include "tests/conformance/kernels/tile_job.h"

namespace {

template <uint32_t kColumns>
TENON_INLINE void ReadFragment(float* fragment, const float* values) {
  TENON_UNROLL
  for (uint32_t i = 0; i < kColumns / 2; ++i)
    fragment[i] = values[AccumulatorRow(i) * kColumns + AccumulatorColumn(i)];
}

template <auto kDense, auto kScatter32, auto kScatter64, uint32_t kColumns>
TENON_INLINE void RunEpilogue(const TileJob* jobs, const float* values, float alpha, float beta) {
  const TileJob job = jobs[tenon_ctaid_x()];
  float fragment[kColumns / 2];
  ReadFragment<kColumns>(fragment, values);
  const uint32_t warp = tenon_tid_x() / 32, top = 16 * warp;
  const tenon_shared_t scratch = tenon_dynamic_shared(128) + warp * TENON_EPILOGUE_SCRATCH_BYTES;
  if (job.row_source == TileRows::kIndexed32) {
    kScatter32(fragment, kColumns, alpha, beta, scratch, job.matrix, job.rows, job.columns,
               job.pitch, static_cast<const int32_t*>(job.indices) + top, job.index_count - top,
               job.column);
  } else if (job.row_source == TileRows::kIndexed64) {
    kScatter64(fragment, kColumns, alpha, beta, scratch, job.matrix, job.rows, job.columns,
               job.pitch, static_cast<const int64_t*>(job.indices) + top, job.index_count - top,
               job.column);
  } else {
    kDense(fragment, kColumns, alpha, beta, scratch, job.matrix, job.rows, job.columns, job.pitch,
           job.row + top, job.column);
  }
}

}  // namespace

TENON_KERNEL void epilogue_f16(const TileJob* jobs, const float* values, float alpha, float beta) {
  RunEpilogue<tenon_epilogue_f16, tenon_epilogue_f16_scatter_i32, tenon_epilogue_f16_scatter_i64,
              kNarrowFragment>(jobs, values, alpha, beta);
}

TENON_KERNEL void epilogue_bf16(const TileJob* jobs, const float* values, float alpha, float beta) {
  RunEpilogue<tenon_epilogue_bf16, tenon_epilogue_bf16_scatter_i32, tenon_epilogue_bf16_scatter_i64,
              kWideFragment>(jobs, values, alpha, beta);
}

TENON_KERNEL void epilogue_f32(const TileJob* jobs, const float* values, float alpha, float beta) {
  RunEpilogue<tenon_epilogue_f32, tenon_epilogue_f32_scatter_i32, tenon_epilogue_f32_scatter_i64,
              kWideFragment>(jobs, values, alpha, beta);
}

#if __CUDA_ARCH__ >= 900
TENON_KERNEL void stage_accumulators(const TileJob* job, const float* values, float alpha,
                                     uint32_t type) {
  constexpr uint32_t kColumns = kNarrowFragment;
  const tenon_shared_t arena = tenon_dynamic_shared(1024), tile = arena + job->tile_offset;
  const uint64_t layout = tenon_tile_layout(32, kColumns, job->element_bytes, job->swizzle);
  float fragment[kColumns / 2];
  ReadFragment<kColumns>(fragment, values);
  MarkShared(arena, kTileArenaBytes);
  tenon_sync_threads();
  const uint32_t top = tenon_tid_x() / 32 * 16;
  if (type == 0) tenon_stage_accumulators_f16(tile, layout, top, fragment, kColumns, alpha);
  if (type == 1) tenon_stage_accumulators_bf16(tile, layout, top, fragment, kColumns, alpha);
  if (type == 2) tenon_stage_accumulators_f32(tile, layout, top, fragment, kColumns, alpha);
  tenon_sync_threads();
  if (tenon_tid_x() != 0) return;
  tenon_cp_async_bulk_store(job->arena, arena, kTileArenaBytes);
  tenon_cp_async_bulk_commit_group();
  tenon_cp_async_bulk_wait_group(0);
}
#endif

// `inputs` is the kind, four shapes, then threads, elements per access and bits.
TENON_KERNEL void thread_maps(const int32_t* inputs, int32_t* out) {
  const int32_t kind = inputs[0], *shape = inputs + 1, *count = inputs + 6, *sizes = inputs + 21;
  int32_t map[TENON_THREAD_MAP_WORDS], status;
  if (kind == 2) {
    status = tenon_output_tile_thread_map(map, shape, count, inputs + 11, inputs + 16, sizes[0],
                                          sizes[1]);
  } else if (kind == 3) {
    status = tenon_interleaved_output_tile_thread_map(map, shape[0], shape[1], count[0], count[1],
                                                      sizes[1]);
  } else {
    status = tenon_output_tile_optimal_thread_map(map, shape, count, sizes[0], sizes[1], sizes[2]);
  }
  if (tenon_tid_x() == 0) out[0] = status;
  if (status != 0) return;
  if (kind == 1) tenon_compacted_thread_map(map, map);
  const auto thread = static_cast<int32_t>(tenon_tid_x());
  int32_t* next = out + 1 + 2 * thread;
  for (int32_t step = 0; step < tenon_thread_map_steps(map); ++step) {
    for (int32_t access = 0; access < tenon_thread_map_accesses(map);
         ++access, next += 2 * tenon_ntid_x()) {
      next[0] = tenon_thread_map_row(map, thread, access, step);
      next[1] = tenon_thread_map_column(map, thread, access, step);
    }
  }
}
