// What the calls of tenon.warp need beside Tenon's headers. It comes after them, and after Warp's.
#pragma once

namespace tenon_warp {

// Strides are known only when the kernel runs.
template <typename T>
__device__ __forceinline__ T* Contiguous(const wp::array_t<T>& array) {
  const int last = array.ndim - 1;
  if (array.shape[last] > 1 && array.strides[last] != sizeof(T)) __trap();
  return array.data;
}

#ifdef TENON_TILES_CUH_

template <int kRows, int kColumns>
struct Size {};

template <int kRows, int kColumns, typename T>
__device__ __forceinline__ void LoadTile(Size<kRows, kColumns>, T* tile,
                                         const wp::array_t<T>& array, int64_t row, int64_t column) {
  const bool is_matrix = array.ndim == 2;
  const int64_t rows = is_matrix ? array.shape[0] : 1;
  const int64_t columns = is_matrix ? array.shape[1] : array.shape[0];
  const int64_t pitch = is_matrix ? array.strides[0] : 0;
  const int64_t step = is_matrix ? array.strides[1] : array.strides[0];
  __syncthreads();  // Warp's operations leave no barrier after they have read a tile
  const char* base = reinterpret_cast<const char*>(array.data);
  const uint64_t origin = reinterpret_cast<uint64_t>(base) + column * sizeof(T);
  if (step == sizeof(T) && pitch >= 0 && (origin | pitch) % 16 == 0) {
    // An element such as a vec3 goes as several numbers.
    constexpr int kUnit = alignof(T) < 8 ? alignof(T) : 8;
    constexpr int kUnits = sizeof(T) / kUnit;
    const uint64_t layout = tenon_tile_layout(kRows, kColumns * kUnits, kUnit, 0);
    tenon_async_copy_with_bound_check(tenon_shared_address(tile), tenon_tile_layout_aligned(layout),
                                      base, rows, columns * kUnits, pitch, row, column * kUnits,
                                      threadIdx.x, WP_TILE_BLOCK_DIM);
  } else {
#pragma unroll 1
    for (int i = threadIdx.x; i < kRows * kColumns; i += WP_TILE_BLOCK_DIM) {
      const int64_t y = row + i / kColumns, x = column + i % kColumns;
      const bool is_inside = y >= 0 && y < rows && x >= 0 && x < columns;
      const char* source = is_inside ? base + y * pitch + x * step : base;
      if constexpr (alignof(T) >= 4) {
        for (int byte = 0; byte < sizeof(T); byte += 4)
          tenon_cp_async_ca_4_zfill(tenon_shared_address(tile + i) + byte, source + byte,
                                    4 * is_inside);
      } else {
        tile[i] = is_inside ? *reinterpret_cast<const T*>(source) : T();
      }
    }
  }
  tenon_cp_async_commit_group();
}

#endif

}  // namespace tenon_warp
