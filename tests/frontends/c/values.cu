// Composites that move bits between types, which each of NVIDIA's compilers does in its own way.
#include <tenon/atomics.h>
#include <tenon/kernel.h>
#include <tenon/tiles.h>

// Each updates `out` with the same number of `values`.

TENON_KERNEL void scalar_f32(float* out, const float* values, uint32_t operation) {
  tenon_memory_operation_f32(operation, out + tenon_tid_x(), values[tenon_tid_x()]);
}

TENON_KERNEL void scalar_f64(double* out, const double* values, uint32_t operation) {
  tenon_memory_operation_f64(operation, out + tenon_tid_x(), values[tenon_tid_x()]);
}

TENON_KERNEL void scalar_i32(int32_t* out, const int32_t* values, uint32_t operation) {
  tenon_memory_operation_i32(operation, out + tenon_tid_x(), values[tenon_tid_x()]);
}

TENON_KERNEL void scalar_f16(uint16_t* out, const uint16_t* values, uint32_t operation) {
  tenon_memory_operation_f16(operation, out + tenon_tid_x(), values[tenon_tid_x()]);
}

TENON_KERNEL void vector_f32(float* out, const float* values, uint32_t operation) {
  tenon_memory_operation_v4_f32(operation, out + 4 * tenon_tid_x(), values + 4 * tenon_tid_x());
}

TENON_KERNEL void vector_f64(double* out, const double* values, uint32_t operation) {
  tenon_memory_operation_v2_f64(operation, out + 2 * tenon_tid_x(), values + 2 * tenon_tid_x());
}

TENON_KERNEL void vector_f16(uint32_t* out, const uint32_t* values, uint32_t operation) {
  tenon_memory_operation_v4_f16(operation, out + 2 * tenon_tid_x(), values + 2 * tenon_tid_x());
}

// Four rows of seven, so that each row has whole vectors or single elements.
TENON_KERNEL void tile_f32(float* out, const uint32_t* values, uint32_t operation) {
  const tenon_shared_t tile = tenon_dynamic_shared(16);
  const uint32_t thread = tenon_tid_x();
  if (thread < 28) tenon_st_shared_u32(tile + 4 * (thread / 7 * 8 + thread % 7), values[thread]);
  tenon_sync_threads();
  tenon_update_tile_f32(operation, tile, tenon_tile_layout(4, 8, 4, 0), out, 4, 7, 28, 0, 0, thread,
                        32);
}

// Each of 128 threads writes the row and column of its 2 accesses in each of 8 steps.
TENON_KERNEL void thread_map(int32_t* out, int32_t threads) {
  const int32_t shape[] = {128, 8, 2, 1, 1}, count[] = {1, 8, 1, 1, 8};
  int32_t map[TENON_THREAD_MAP_WORDS];
  if (tenon_output_tile_optimal_thread_map(map, shape, count, threads, 8, 16) != 0) return;
  const int32_t thread = tenon_tid_x();
  out += 32 * thread;
  for (int32_t step = 0; step < tenon_thread_map_steps(map); ++step) {
    for (int32_t access = 0; access < tenon_thread_map_accesses(map); ++access) {
      *out++ = tenon_thread_map_row(map, thread, access, step);
      *out++ = tenon_thread_map_column(map, thread, access, step);
    }
  }
}
