// Arithmetic without a 64-bit multiply, for code that runs beside wgmma. Each such instruction
// stops the tensor cores for 10 to 30 cycles: eight in each k-block slow a GEMM by a tenth.
#pragma once

#include "intrinsics/gemm/params.h"
#include "tenon/kernel.h"
#include "tenon/numeric.h"

namespace tenon::gemm {

// The funnel shift keeps the compilers from seeing a product here.
template <uint32_t kShift>
TENON_INLINE uint64_t ShiftWide(uint32_t value) {
  return uint64_t{tenon_shf_r_wrap_b32(value, 0, 32 - kShift)} << 32 | value << kShift;
}

// It reaches kVectorReach bytes.
TENON_INLINE char* VectorAt(void* base, uint32_t index) {
  return static_cast<char*>(base) + ShiftWide<4>(index);
}

TENON_INLINE uint32_t PitchInVectors(const Matrix& matrix) {
  return static_cast<uint32_t>(matrix.pitch_bytes) / 16;
}

template <typename T>
TENON_INLINE const T* WordAt(const T* base, uint32_t index) {
  static_assert(sizeof(T) == 4);
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(base) + ShiftWide<2>(index));
}

// Division has such multiplies too. Both numbers are at most 2^26.
TENON_INLINE uint32_t Quotient(uint32_t number, uint32_t divisor) {
  const float reciprocal = tenon_rcp_approx_ftz_f32(divisor);
  const auto remainder = [&](int32_t guess) {
    return static_cast<int32_t>(number - guess * divisor);
  };
  int32_t guess = number * reciprocal;  // off by less than 64
  guess += static_cast<int32_t>(remainder(guess) * reciprocal + 64.5F) - 64;
  return guess - (remainder(guess) < 0);
}

}  // namespace tenon::gemm
