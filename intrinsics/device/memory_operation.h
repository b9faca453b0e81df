// Each type says how to add two registers, and how to update memory from `kCount` of them.
#include "intrinsics/device/composite.h"
#include "tenon/atomics.h"

namespace tenon::detail::update {

// Calls `update` with each register and its address.
template <int kCount, class T, class Update>
TENON_INLINE void ForEach(void* address, const T* values, Update update) {
  TENON_UNROLL
  for (int i = 0; i < kCount; ++i) update(static_cast<T*>(address) + i, values[i]);
}

template <int kCount, class T>
TENON_INLINE void Load(T* values, const void* address) {
  constexpr int kBytes = kCount * sizeof(T);
  if constexpr (kBytes == 16) {
    uint32_t bits[4];
    tenon_ld_global_v4_u32(bits, address);
    TENON_MEMCPY(values, bits, kBytes);
  } else {
    const uint64_t bits = kBytes == 8   ? tenon_ld_global_u64(address)
                          : kBytes == 4 ? tenon_ld_global_u32(address)
                                        : tenon_ld_global_u16(address);
    TENON_MEMCPY(values, &bits, kBytes);
  }
}

template <int kCount, class T>
TENON_INLINE void Store(void* address, const T* values) {
  constexpr int kBytes = kCount * sizeof(T);
  if constexpr (kBytes == 16) {
    uint32_t bits[4];
    TENON_MEMCPY(bits, values, kBytes);
    tenon_st_global_v4_u32(address, bits);
  } else {
    uint64_t bits = 0;
    TENON_MEMCPY(&bits, values, kBytes);
    if constexpr (kBytes == 8) tenon_st_global_u64(address, bits);
    if constexpr (kBytes == 4) tenon_st_global_u32(address, static_cast<uint32_t>(bits));
    if constexpr (kBytes == 2) tenon_st_global_u16(address, static_cast<uint32_t>(bits));
  }
}

template <bool kSigned>
struct Integer {
  template <class T>
  static TENON_INLINE T Add(T a, T b) {
    return static_cast<T>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
  }
  template <int kCount, class T>
  static TENON_INLINE void AtomicAdd(void* address, const T* values) {
    ForEach<kCount>(address, values, [](T* to, T value) { tenon_red_global_add_u32(to, value); });
  }
  template <int kCount, class T>
  static TENON_INLINE void AtomicMax(void* address, const T* values) {
    ForEach<kCount>(address, values, [](T* to, T value) {
      if constexpr (kSigned) {
        tenon_red_global_max_i32(to, value);
      } else {
        tenon_red_global_max_u32(to, value);
      }
    });
  }
};

// The maximum needs no compare-and-swap. As signed integers, floats with a clear sign bit keep
// their order and lie above the others; as unsigned ones, the others lie above, in reverse.
struct F32 {
  static TENON_INLINE float Add(float a, float b) { return a + b; }
  template <int kCount>
  static TENON_INLINE void AtomicAdd(void* address, const float* values) {
    if (kCount == 1 || TENON_SM < 90) {
      ForEach<kCount>(address, values,
                      [](float* to, float value) { tenon_red_global_add_f32(to, value); });
    } else if constexpr (kCount == 2) {
      tenon_red_global_add_v2_f32(address, values);
    } else {
      tenon_red_global_add_v4_f32(address, values);
    }
  }
  template <int kCount>
  static TENON_INLINE void AtomicMax(void* address, const float* values) {
    ForEach<kCount>(address, values, [](float* to, float value) {
      constexpr uint32_t kSign = 0x80000000, kInfinity = 0x7f800000;
      uint32_t bits;
      TENON_MEMCPY(&bits, &value, sizeof(bits));
      if (bits <= kInfinity) tenon_red_global_max_i32(to, static_cast<int32_t>(bits));
      if (bits - kSign <= kInfinity) tenon_red_global_min_u32(to, bits);
    });
  }
};

struct F64 {
  static TENON_INLINE double Add(double a, double b) { return a + b; }
  template <int kCount>
  static TENON_INLINE void AtomicAdd(void* address, const double* values) {
    ForEach<kCount>(address, values,
                    [](double* to, double value) { tenon_red_global_add_f64(to, value); });
  }
  template <int kCount>
  static TENON_INLINE void AtomicMax(void* address, const double* values) {
    ForEach<kCount>(address, values, [](double* to, double value) {
      constexpr uint64_t kSign = uint64_t{1} << 63, kInfinity = uint64_t{0x7ff} << 52;
      uint64_t bits;
      TENON_MEMCPY(&bits, &value, sizeof(bits));
      if (bits <= kInfinity) tenon_red_global_max_i64(to, static_cast<int64_t>(bits));
      if (bits - kSign <= kInfinity) tenon_red_global_min_u64(to, bits);
    });
  }
};

// A uint16_t is one element, and a uint32_t two.
template <bool kBf16>
struct Half {
  static TENON_INLINE float Widen(uint32_t bits) {
    return kBf16 ? tenon_cvt_f32_bf16(bits) : tenon_cvt_f32_f16(bits);
  }
  // An f32 has so many more digits that rounding twice changes no sum.
  static TENON_INLINE uint16_t Add(uint16_t a, uint16_t b) {
    const float sum = Widen(a) + Widen(b);
    return kBf16 ? tenon_cvt_rn_bf16_f32(sum) : tenon_cvt_rn_f16_f32(sum);
  }
  static TENON_INLINE uint32_t Add(uint32_t a, uint32_t b) {
    const float low = Widen(a) + Widen(b), high = Widen(a >> 16) + Widen(b >> 16);
    return kBf16 ? tenon_cvt_rn_bf16x2_f32(low, high) : tenon_cvt_rn_f16x2_f32(low, high);
  }
  // Orders the numbers, with every NaN below them.
  static TENON_INLINE uint32_t Rank(uint32_t bits) {
    if ((bits & 0x7fff) > (kBf16 ? 0x7f80 : 0x7c00)) return 0;
    return bits ^ (bits >= 0x8000 ? 0xffff : 0x8000);
  }
  static TENON_INLINE uint16_t Max(uint16_t old, uint16_t value) {
    return Rank(value) > Rank(old) ? value : old;
  }
  static TENON_INLINE uint32_t Max(uint32_t old, uint32_t value) {
    const uint32_t high = Max(static_cast<uint16_t>(old >> 16), static_cast<uint16_t>(value >> 16));
    return high << 16 | Max(static_cast<uint16_t>(old), static_cast<uint16_t>(value));
  }

  // For what the target has no instruction for.
  template <bool kAdd, int kCount, class T>
  static TENON_INLINE void Swap(void* address, const T* values) {
    ForEach<kCount>(address, values, [](T* to, T value) {
      T seen = 0, expected;
      do {
        expected = seen;
        const T result = kAdd ? Add(expected, value) : Max(expected, value);
        seen = sizeof(T) == 2 ? tenon_atom_global_cas_u16(to, expected, result)
                              : tenon_atom_global_cas_u32(to, expected, result);
      } while (seen != expected);
    });
  }

  template <int kCount, class T>
  static TENON_INLINE void AtomicAdd(void* address, const T* values) {
    if (kBf16 && TENON_SM < 90) {
      Swap</*kAdd=*/true, kCount>(address, values);
    } else if constexpr (sizeof(T) == 2) {
      kBf16 ? tenon_red_global_add_bf16(address, *values)
            : tenon_red_global_add_f16(address, *values);
    } else if (kCount == 1 || TENON_SM < 90) {
      ForEach<kCount>(address, values, [](T* to, T value) {
        kBf16 ? tenon_red_global_add_bf16x2(to, value) : tenon_red_global_add_f16x2(to, value);
      });
    } else if constexpr (kCount == 2) {
      kBf16 ? tenon_red_global_add_v2_bf16x2(address, values)
            : tenon_red_global_add_v2_f16x2(address, values);
    } else {
      kBf16 ? tenon_red_global_add_v4_bf16x2(address, values)
            : tenon_red_global_add_v4_f16x2(address, values);
    }
  }
  template <int kCount, class T>
  static TENON_INLINE void AtomicMax(void* address, const T* values) {
    if (sizeof(T) == 2 || TENON_SM < 90) {
      Swap</*kAdd=*/false, kCount>(address, values);
    } else if constexpr (kCount == 1) {
      kBf16 ? tenon_red_global_max_bf16x2(address, *values)
            : tenon_red_global_max_f16x2(address, *values);
    } else if constexpr (kCount == 2) {
      kBf16 ? tenon_red_global_max_v2_bf16x2(address, values)
            : tenon_red_global_max_v2_f16x2(address, values);
    } else {
      kBf16 ? tenon_red_global_max_v4_bf16x2(address, values)
            : tenon_red_global_max_v4_f16x2(address, values);
    }
  }
};

using I32 = Integer<true>;
using U32 = Integer<false>;
using F16 = Half<false>;
using Bf16 = Half<true>;

template <class Type, int kCount, class T>
TENON_INLINE void Apply(uint32_t operation, void* address, const T* values) {
  if (operation == TENON_MEMORY_OPERATION_SET) {
    Store<kCount>(address, values);
  } else if (operation == TENON_MEMORY_OPERATION_ATOMIC_ADD) {
    Type::template AtomicAdd<kCount>(address, values);
  } else if (operation == TENON_MEMORY_OPERATION_ATOMIC_MAX) {
    Type::template AtomicMax<kCount>(address, values);
  } else if (operation == TENON_MEMORY_OPERATION_ADD) {
    T sums[kCount];
    Load<kCount>(sums, address);
    TENON_UNROLL
    for (int i = 0; i < kCount; ++i) sums[i] = Type::Add(sums[i], values[i]);
    Store<kCount>(address, sums);
  } else {
    TENON_TRAP("operation is %u, which is no TENON_MEMORY_OPERATION_ constant", operation);
  }
}

}  // namespace tenon::detail::update

#include "variants/memory_operation.h"
