// Tile calls with constant layouts. With TEMPLATES, the library's source is compiled in place.
#include "tenon/kernel.h"
#include "tenon/tiles.h"
#ifdef TEMPLATES
#include "intrinsics/device/epilogue.h"
#include "intrinsics/device/thread_map.h"
#include "intrinsics/device/tile_layout.h"
#endif

TENON_KERNEL void aligned_load(const void* matrix, int64_t rows, int64_t columns, int64_t pitch,
                               int64_t row, int64_t column) {
  const uint64_t layout = tenon_tile_layout_aligned(tenon_tile_layout(128, 64, 2, 128));
  tenon_load_tile_cp_async(tenon_dynamic_shared(1024), layout, matrix, rows, columns, pitch, row,
                           column, tenon_tid_x(), 128);
}

TENON_KERNEL void any_copy(const void* from, void* to, int64_t rows, int64_t columns, int64_t pitch,
                           const int32_t* indices) {
  const tenon_shared_t tile = tenon_dynamic_shared(1024);
  const uint64_t layout = tenon_tile_layout(32, 128, 2, 64);
  tenon_gather_tile_i32(tile, layout, from, rows, columns, pitch, indices, 32, 0, tenon_tid_x(),
                        128);
  tenon_tile_wait(0, 128);
  tenon_store_tile(tile, layout, to, rows, columns, pitch, 0, 0, tenon_tid_x(), 128);
}

TENON_KERNEL void epilogue(const float* values, float beta, void* to, int64_t rows, int64_t columns,
                           int64_t pitch) {
  float fragment[128];
  TENON_UNROLL
  for (int i = 0; i < 128; ++i) fragment[i] = values[32 * i + tenon_laneid()];
  tenon_epilogue_bf16(fragment, 256, 1, beta, tenon_dynamic_shared(128), to, rows, columns, pitch,
                      0, 0);
}

TENON_KERNEL void thread_map(int32_t* out) {
  const int32_t shape[] = {128, 8, 2, 1, 1}, count[] = {1, 8, 1, 1, 8};
  int32_t map[TENON_THREAD_MAP_WORDS];
  tenon_output_tile_optimal_thread_map(map, shape, count, 128, 8, 16);
  *out = tenon_thread_map_row(map, 81, 1, 3);
}
