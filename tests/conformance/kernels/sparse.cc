#include "tenon/sparse.h"

#include "tenon/fragment.h"
#include "tests/conformance/kernels/support.h"

namespace {

// Multiplies a pruned A, given in full and row-major, by a column-major B.
template <auto kMultiply, typename Sum, uint32_t kBits, uint32_t kK>
TENON_INLINE void MultiplyPruned(const void* a, const uint32_t* b, void* d) {
  constexpr uint32_t kRegisters = kK * kBits / 128, kPerRegister = 32 / kBits;
  constexpr uint32_t kUnitBytes = kBits >= 16 ? 2 : 1, kRowBytes = kK * kBits / 8;
  const uint32_t lane = tenon_laneid();
  const auto* bytes = static_cast<const uint8_t*>(a);
  // A bit for each of `count` units that belongs to an element, or a pair, that is not zero.
  const auto kept = [&](uint32_t offset, uint32_t count) __attribute__((always_inline)) {
    constexpr uint32_t kWhole = kBits == 32 ? 4 : kUnitBytes;
    uint32_t units = 0;
    TENON_NO_UNROLL
    for (uint32_t i = 0; i < count * kUnitBytes; ++i) {
      if (bytes[offset + i] != 0)
        units |= (kBits == 32 ? 3 : 1) << i / kWhole * kWhole / kUnitBytes;
    }
    return units;
  };

  uint32_t units = 0;
  TENON_NO_UNROLL
  for (uint32_t i = 0; i < 8; ++i) {
    const uint32_t row = tenon_sparse_metadata_row(lane, i, kBits, kK);
    const uint32_t chunk = tenon_sparse_metadata_chunk(lane, i, kBits, kK);
    units |= kept(row * kRowBytes + chunk * 4 * kUnitBytes, 4) << 4 * i;
  }
  uint32_t stored[kRegisters], columns[kRegisters];
  TENON_UNROLL
  for (uint32_t r = 0; r < kRegisters; ++r) {
    const uint32_t i = r * kPerRegister;
    const uint32_t offset = tenon_fragment_a_row(lane, i, kBits) * kRowBytes +
                            tenon_fragment_a_column(lane, i, kBits) * kBits / 4;
    stored[r] = tenon_sparse_compress(static_cast<const uint64_t*>(a)[offset / 8],
                                      tenon_sparse_metadata(kept(offset, 8 / kUnitBytes)), kBits);
    columns[r] =
        b[(tenon_fragment_b_column(lane, i, kBits) * kK + tenon_fragment_b_row(lane, i, kBits)) /
          kPerRegister];
  }
  Sum sums[4] = {};
  kMultiply(sums, stored, columns, tenon_sparse_metadata(units),
            kK * kBits == 512 && kBits < 16 ? 0 : 1);
  TENON_UNROLL
  for (uint32_t i = 0; i < 4; ++i) {
    static_cast<Sum*>(d)[AccumulatorRow(i) * 8 + AccumulatorColumn(i)] = sums[i];
  }
}

}  // namespace

#define FORM(Sum, sum, type, bits, k)                                                            \
  if (element_bits == (bits) && depth == (k)) {                                                  \
    MultiplyPruned<tenon_mma_sp_ordered_metadata_m16n8k##k##_##sum##_##type##_##type, Sum, bits, \
                   k>(a, b, d);                                                                  \
  }

TENON_KERNEL void sparse_from_pruned(const void* a, const uint32_t* b, void* d,
                                     uint32_t element_bits, uint32_t depth){
    FORM(float, f32, tf32, 32, 8) FORM(float, f32, tf32, 32, 16) FORM(float, f32, f16, 16, 16)
        FORM(float, f32, f16, 16, 32) FORM(int32_t, s32, s8, 8, 32) FORM(int32_t, s32, s8, 8, 64)
            FORM(int32_t, s32, s4, 4, 64) FORM(int32_t, s32, s4, 4, 128)}

TENON_KERNEL void sparse_metadata(uint32_t* out, uint32_t kept) {
  *out = tenon_sparse_metadata(kept);
}
