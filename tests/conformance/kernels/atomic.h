// The forms of atom and red, which the kernels issue and the cases check in this order.
#pragma once

#include "tenon/types.h"

// X(operation, type, register type). red.async has the first list, red the first two, atom all.
// clang-format off
#define ASYNC_ATOMIC_FORMS(X)                                                    \
  X(add, u32, uint32_t) X(add, i32, int32_t) X(add, u64, uint64_t)               \
  X(min, u32, uint32_t) X(min, i32, int32_t) X(max, u32, uint32_t)               \
  X(max, i32, int32_t) X(inc, u32, uint32_t) X(dec, u32, uint32_t)               \
  X(and, u32, uint32_t) X(or, u32, uint32_t) X(xor, u32, uint32_t)
#define RED_FORMS(X)                                                             \
  ASYNC_ATOMIC_FORMS(X)                                                          \
  X(min, u64, uint64_t) X(min, i64, int64_t) X(max, u64, uint64_t)               \
  X(max, i64, int64_t) X(and, u64, uint64_t) X(or, u64, uint64_t)                \
  X(xor, u64, uint64_t) X(add, f32, float) X(add, f64, double)                   \
  X(add, f16, uint32_t) X(add, f16x2, uint32_t) X(add, bf16, uint32_t)           \
  X(add, bf16x2, uint32_t)
#define ATOM_FORMS(X) RED_FORMS(X) X(exch, u32, uint32_t) X(exch, u64, uint64_t)
// These expect the operand and store its complement.
#define CAS_FORMS(X) X(cas, u16, uint32_t) X(cas, u32, uint32_t) X(cas, u64, uint64_t)

// Global memory only. X(operation, type, register type, registers)
#define PAIR_RED_FORMS(X)                                                        \
  X(min, f16x2, uint32_t) X(max, f16x2, uint32_t) X(min, bf16x2, uint32_t) X(max, bf16x2, uint32_t)
#define HALF_VECTOR_RED_FORMS(X, operation)                                      \
  X(operation, f16x2, uint32_t, 2) X(operation, f16x2, uint32_t, 4)              \
  X(operation, bf16x2, uint32_t, 2) X(operation, bf16x2, uint32_t, 4)
#define VECTOR_RED_FORMS(X)                                                      \
  X(add, f32, float, 2) X(add, f32, float, 4) HALF_VECTOR_RED_FORMS(X, add)      \
  HALF_VECTOR_RED_FORMS(X, min) HALF_VECTOR_RED_FORMS(X, max)

// X(name, element type, register type, elements)
#define SCALAR_UPDATE_FORMS(X)                                                   \
  X(i32, i32, int32_t, 1) X(u32, u32, uint32_t, 1) X(f32, f32, float, 1)         \
  X(f64, f64, double, 1) X(f16, f16, uint32_t, 1) X(bf16, bf16, uint32_t, 1)
#define VECTOR_UPDATE_FORMS(X)                                                   \
  X(v2_i32, i32, int32_t, 2) X(v4_i32, i32, int32_t, 4) X(v2_u32, u32, uint32_t, 2)   \
  X(v4_u32, u32, uint32_t, 4) X(v2_f32, f32, float, 2) X(v4_f32, f32, float, 4)       \
  X(v2_f64, f64, double, 2) X(v2_f16, f16, uint32_t, 2) X(v4_f16, f16, uint32_t, 4)   \
  X(v8_f16, f16, uint32_t, 8) X(v2_bf16, bf16, uint32_t, 2) X(v4_bf16, bf16, uint32_t, 4) \
  X(v8_bf16, bf16, uint32_t, 8)
// clang-format on

// Each form has a row of cells, one for each lane.
struct alignas(16) AtomicCell {
  unsigned char bytes[16];
};
constexpr uint32_t kAtomicRowBytes = 32 * sizeof(AtomicCell);

enum class AtomicKind : uint32_t {
  kAtomGlobal,
  kAtomShared,
  kAtomPeer,
  kRedGlobal,
  kRedShared,
  kRedPeer,
  kRedAsync,
  kRedVector
};
