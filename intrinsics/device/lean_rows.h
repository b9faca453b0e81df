#include "intrinsics/device/tile.h"
#include "tenon/numeric.h"

namespace tenon::detail {

TENON_INLINE const char* IndexedRow(const void* column, uint32_t index, uint32_t pitch_bytes) {
  return reinterpret_cast<const char*>(reinterpret_cast<uint64_t>(column) +
                                       uint64_t{index} * pitch_bytes);
}

TENON_INLINE void LoadTwoWords(uint32_t* words, const char* from) {
  const uint64_t both = tenon_ld_global_u64(from);
  words[0] = both, words[1] = both >> 32;
}

// A vector that starts in word `kWord` of an aligned one needs five words. Loading just those
// keeps eight vectors in flight in 40 registers.
template <uint32_t kWord, bool kAligned = false>
TENON_INLINE void RepackVectors(char* destination, uint64_t stride, const char* column,
                                uint32_t pitch_bytes, const int32_t* indices, uint32_t shift) {
  uint32_t words[8][8];
  TENON_UNROLL
  for (uint32_t i = 0; i < 8; ++i) {
    const char* pair = IndexedRow(column - shift, indices[i], pitch_bytes);
    uint32_t* own = words[i];
    if (kWord == 0) tenon_ld_global_v4_u32(own, pair);
    if (kWord % 2 == 1) own[kWord] = tenon_ld_global_u32(pair + 4 * kWord);
    if (kWord == 1 || kWord == 2) LoadTwoWords(own + 2, pair + 8);
    if (kWord == 1 || kWord == 2) LoadTwoWords(own + 4, pair + 16);
    if (kWord % 2 == 0 && !kAligned) own[kWord + 4] = tenon_ld_global_u32(pair + 16 + 4 * kWord);
    if (kWord == 3) tenon_ld_global_v4_u32(own + 4, pair + 16);
  }
  TENON_UNROLL
  for (uint32_t i = 0; i < 8; ++i, destination += stride) {
    const uint32_t* own = words[i] + kWord;
    uint32_t vector[4];
    TENON_UNROLL
    for (uint32_t j = 0; j < 4; ++j) {
      vector[j] = kAligned ? own[j] : tenon_shf_r_wrap_b32(own[j], own[j + 1], 8 * shift);
    }
    tenon_st_global_v4_u32(destination, vector);
  }
}

// A byte of a tile of eight rows, in four panels 128 bytes wide. An offset outside it wraps.
TENON_INLINE tenon_shared_t EightRowAddress(tenon_shared_t tile, uint32_t row, uint32_t offset) {
  return (tile + offset % 512 / 128 * 1024 + offset % 128 + 128 * row) ^ 16 * row;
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
    tenon_cp_async_cg_16_or_zeros(destination + i * stride,
                                  tenon::detail::IndexedRow(column, indices[i], pitch_bytes),
                                  static_cast<uint32_t>(indices[i]) >= rows);
  }
}

TENON_COMPOSITE void tenon_repack_vectors(void* destination, uint64_t stride, const void* column,
                                          uint32_t pitch_bytes, const int32_t* indices,
                                          uint32_t shift) {
  using tenon::detail::RepackVectors;
  char* to = static_cast<char*>(destination);
  const char* from = static_cast<const char*>(column);
  if (shift == 0) return RepackVectors<0, true>(to, stride, from, pitch_bytes, indices, 0);
  if (shift < 4) return RepackVectors<0>(to, stride, from, pitch_bytes, indices, shift);
  if (shift < 8) return RepackVectors<1>(to, stride, from, pitch_bytes, indices, shift);
  if (shift < 12) return RepackVectors<2>(to, stride, from, pitch_bytes, indices, shift);
  RepackVectors<3>(to, stride, from, pitch_bytes, indices, shift);
}

// Eight lanes write each row's aligned vectors, and then its loose ends.
TENON_COMPOSITE void tenon_store_rows_b16(tenon_shared_t tile, uint32_t first_row, void* row,
                                          uint32_t columns) {
  using namespace tenon::detail;
  const uint32_t thread = tenon_laneid_here();
  const uint32_t own_row = first_row + thread / 8, lane = thread % 8;
  const auto address = reinterpret_cast<uint64_t>(row);
  char* const to = static_cast<char*>(row);
  const uint32_t bytes = row != nullptr ? 2 * columns : 0;
  if (tenon_vote_sync_all(0xFFFFFFFF, address % 32 == 0 && bytes % 16 == 0)) {
    const tenon_shared_t from = EightRowAddress(tile, own_row, 16 * lane);
    uint32_t vectors[4][4];
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) tenon_ld_shared_v4_u32(vectors[i], from + 1024 * i);
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      if (16 * lane + 128 * i < bytes) tenon_st_global_v4_u32(to + 16 * lane + 128 * i, vectors[i]);
    }
    return;
  }
  // The lanes start at a sector, which may be a vector early, so that no two stores share one.
  const uint32_t head = BytesToAlignment(row);
  int32_t offset = head + 16 * lane - ((address + head) & 16);
  TENON_UNROLL
  for (uint32_t line = 0; line <= 512; line += 128, offset += 128) {
    if (line == 256 && columns < 128) break;
    uint32_t words[8], vector[4];
    tenon_ld_shared_v4_u32(words, EightRowAddress(tile, own_row, offset - head));
    tenon_ld_shared_v4_u32(words + 4, EightRowAddress(tile, own_row, offset - head + 16));
    Realign(vector, words, head);
    if (offset >= 0 && offset + 16U <= bytes) tenon_st_global_v4_u32(to + offset, vector);
  }
  const uint32_t front = head < bytes ? head : bytes, back = bytes - (bytes - front) % 16;
  const uint32_t first = tenon_ld_shared_u16(EightRowAddress(tile, own_row, 2 * lane));
  const uint32_t last = tenon_ld_shared_u16(EightRowAddress(tile, own_row, back + 2 * lane));
  if (2 * lane < front) tenon_st_global_u16(to + 2 * lane, first);
  if (back + 2 * lane < bytes) tenon_st_global_u16(to + back + 2 * lane, last);
}
