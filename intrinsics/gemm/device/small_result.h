// The last step from sums to C, for the small kernel and the one that adds up its splits.
#pragma once

#include "intrinsics/gemm/small_params.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

namespace tenon::gemm::small {

TENON_INLINE int32_t Min(int32_t a, int32_t b) { return a < b ? a : b; }

TENON_INLINE uint32_t Round(const float* pair, Type type) {
  return type == Type::kF16 ? tenon_cvt_rn_f16x2_f32(pair[0], pair[1])
                            : tenon_cvt_rn_bf16x2_f32(pair[0], pair[1]);
}

TENON_INLINE float Widen(uint32_t bits, Type type) {
  return type == Type::kF16 ? tenon_cvt_f32_f16(bits) : tenon_cvt_f32_bf16(bits);
}

// Four neighbouring columns of one row.
struct alignas(16) Quad {
  float values[4];

  TENON_INLINE void operator+=(const Quad& other) {
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) values[i] += other.values[i];
  }
};

// Finishes quads that all begin in one column, from which `columns` are inside the matrix.
class QuadWriter {
 public:
  TENON_INLINE QuadWriter(const Result& result, uint32_t column, int32_t columns)
      : result_(result), columns_(columns) {
    if (result.bias != nullptr && columns > 0) bias_ = Load(result.bias + column);
  }

  TENON_INLINE void Write(char* to, const Quad& sum) const {
    if (result_.type == Type::kF32) {
      *reinterpret_cast<Quad*>(to) = sum;
      return;
    }
    Quad quad;
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) quad.values[i] = result_.alpha * sum.values[i] + bias_.values[i];
    if (result_.beta != 0) {
      const Quad old = Load(to);
      TENON_UNROLL
      for (int i = 0; i < 4; ++i) quad.values[i] += result_.beta * old.values[i];
    }
    const uint64_t bits =
        Round(quad.values, result_.type) | uint64_t{Round(quad.values + 2, result_.type)} << 32;
    if (result_.has_quads) return tenon_st_global_u64(to, bits);
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < columns_) tenon_st_global_u16(to + 2 * i, bits >> 16 * i);
    }
  }

 private:
  // Past the last column, it repeats that one.
  TENON_INLINE Quad Load(const void* elements) const {
    Quad quad;
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint32_t bits =
          tenon_ld_global_u16(static_cast<const uint16_t*>(elements) + Min(i, columns_ - 1));
      quad.values[i] = Widen(bits, result_.type);
    }
    return quad;
  }

  const Result& result_;
  int32_t columns_;
  Quad bias_ = {};
};

}  // namespace tenon::gemm::small
