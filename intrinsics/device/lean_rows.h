#include "intrinsics/device/tile.h"

namespace tenon::detail {

TENON_INLINE char* PointerOfLane(void* pointer, uint32_t lane) {
  const auto bits = reinterpret_cast<uint64_t>(pointer);
  const uint64_t high = tenon_shfl_sync_idx_u32(0xFFFFFFFF, bits >> 32, lane);
  return reinterpret_cast<char*>(high << 32 | tenon_shfl_sync_idx_u32(0xFFFFFFFF, bits, lane));
}

// A byte of a tile of eight rows, whose panels are 128 bytes wide.
TENON_INLINE tenon_shared_t EightRowAddress(tenon_shared_t tile, uint32_t row, uint32_t offset) {
  return (tile + offset / 128 * 1024 + offset % 128 + 128 * row) ^ 16 * row;
}

TENON_INLINE uint32_t BytesToAlignment(const void* pointer) {
  return (0 - reinterpret_cast<uint64_t>(pointer)) % 16;
}

}  // namespace tenon::detail

TENON_COMPOSITE void tenon_gather_vectors(tenon_shared_t destination, uint32_t stride,
                                          const void* column, uint32_t rows, uint32_t pitch_bytes,
                                          const int32_t* indices, uint32_t count) {
  TENON_UNROLL
  for (uint32_t i = 0; i < count; ++i) {
    const auto index = static_cast<uint32_t>(indices[i]);
    const uint64_t source = reinterpret_cast<uint64_t>(column) + uint64_t{index} * pitch_bytes;
    tenon_cp_async_cg_16_or_zeros(destination + i * stride, reinterpret_cast<const void*>(source),
                                  index >= rows);
  }
}

// The whole warp writes each row's aligned vectors, and then eight lanes a row its loose ends.
TENON_COMPOSITE void tenon_store_rows_b16(tenon_shared_t tile, uint32_t first_row, void* row,
                                          uint32_t columns) {
  using namespace tenon::detail;
  const uint32_t lane = tenon_laneid();
  const uint32_t bytes = 2 * columns;
  TENON_NO_UNROLL
  for (uint32_t i = 0; i < 4; ++i) {
    char* to = PointerOfLane(row, 8 * i);
    const uint32_t head = BytesToAlignment(to);
    if (to == nullptr || head + 16 * lane + 16 > bytes) continue;
    uint32_t words[8], vector[4];
    tenon_ld_shared_v4_u32(words, EightRowAddress(tile, first_row + i, 16 * lane));
    if (head == 0) {
      tenon_st_global_v4_u32(to + 16 * lane, words);
    } else {
      tenon_ld_shared_v4_u32(words + 4, EightRowAddress(tile, first_row + i, 16 * lane + 16));
      Realign(vector, words, head);
      tenon_st_global_v4_u32(to + (head + 16 * lane), vector);
    }
  }
  const uint32_t head = BytesToAlignment(row) < bytes ? BytesToAlignment(row) : bytes;
  const uint32_t tail = (bytes - head) % 16, loose = lane % 8 * 2;
  const auto store = [&](uint32_t offset) {
    const tenon_shared_t from = EightRowAddress(tile, first_row + lane / 8, offset);
    tenon_st_global_u16(static_cast<char*>(row) + offset, tenon_ld_shared_u16(from));
  };
  if (row != nullptr && loose < head) store(loose);
  if (row != nullptr && loose < tail) store(bytes - tail + loose);
}
