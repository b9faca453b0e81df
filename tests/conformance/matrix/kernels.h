// The bodies of the generated matrix kernels. Fragments are in memory thread by thread.
#pragma once

#include "tenon/mma.h"
#include "tenon/sparse.h"
#include "tenon/wgmma.h"
#include "tenon/wgmma_fp8.h"
#include "tenon/wgmma_int.h"
#include "tenon/wgmma_sparse.h"
#include "tenon/wgmma_tf32.h"
#include "tests/conformance/kernels/support.h"
#include "tests/conformance/matrix/launch.h"

#define MATRIX_KERNEL(name, Form, ...)                                                \
  TENON_KERNEL void name(void* d, const void* a, const void* b, const void* extras) { \
    Form<tenon_##name, __VA_ARGS__>({d, a, b, extras});                               \
  }

struct Operands {
  void* d;
  const void* a;
  const void* b;
  const void* extras;  // descriptors for wgmma, and MmaExtras for `mma`
};

// Wide accesses keep a thousand kernels quick to assemble.
template <typename Register, uint32_t kCount>
struct alignas(kCount % 4 == 0 ? 16 : sizeof(Register)) Fragment {
  Register registers[kCount];

  TENON_INLINE static Fragment Load(const void* all, uint32_t thread) {
    return static_cast<const Fragment*>(all)[thread];
  }
  TENON_INLINE void Store(void* all, uint32_t thread) const {
    static_cast<Fragment*>(all)[thread] = *this;
  }
};

TENON_INLINE void Fence(float* d, uint32_t count) { tenon_wgmma_fence_f32(d, count); }
TENON_INLINE void Fence(uint32_t* d, uint32_t count) { tenon_wgmma_fence_u32(d, count); }
TENON_INLINE void Fence(int32_t* d, uint32_t count) { tenon_wgmma_fence_i32(d, count); }
TENON_INLINE void Wait(float* d, uint32_t count) { tenon_wgmma_wait_group_f32(d, count, 0); }
TENON_INLINE void Wait(uint32_t* d, uint32_t count) { tenon_wgmma_wait_group_u32(d, count, 0); }
TENON_INLINE void Wait(int32_t* d, uint32_t count) { tenon_wgmma_wait_group_i32(d, count, 0); }

// One multiply for each option, all into one accumulator. Block 0 starts without accumulating.
// The steps take turns with the selectors, whose metadata follows the fragments of A.
template <auto kMultiply, typename D, uint32_t kDCount, typename A, uint32_t kACount,
          uint32_t kSelectors, uint32_t... kOptions>
TENON_INLINE void SparseWgmma(Operands operands) {
  constexpr uint32_t kSteps = sizeof...(kOptions);
  const uint32_t block = tenon_ctaid_x();
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t image = tenon_dynamic_shared(1024);
  TENON_NO_UNROLL
  for (uint32_t i = thread; i < (kImageABytes + kImageBBytes) / 16; i += 128) {
    tenon_st_shared_v4_u32(image + 16 * i, Fragment<uint32_t, 4>::Load(operands.b, i).registers);
  }
  tenon_fence_proxy_async_shared();
  tenon_sync_threads();

  auto descriptors = Fragment<uint64_t, 2 * kSteps>::Load(operands.extras, block);
  auto d = Fragment<D, kDCount>::Load(operands.d, 128 * block + thread);
  auto a = Fragment<A, 4>::Load(operands.a, thread);
  if constexpr (kACount != 0) tenon_wgmma_pin_u32(a.registers, kACount);
  auto metadata = Fragment<uint32_t, 4>::Load(operands.a, 128 + thread);
  if constexpr (kSelectors != 0) tenon_wgmma_pin_u32(metadata.registers, kSelectors);
  Fence(d.registers, kDCount);
  uint32_t step = 0;
  const auto multiply = [&](uint32_t options) __attribute__((always_inline)) {
    const uint64_t* pair = descriptors.registers + 2 * step;
    const uint64_t b = tenon_wgmma_descriptor_advance(pair[1], image);
    const bool accumulate = step != 0 || block != 0;
    const auto call = [&](auto a_operand) __attribute__((always_inline)) {
      if constexpr (kSelectors != 0) {
        const uint32_t selector = step % kSelectors;
        kMultiply(d.registers, a_operand, b, metadata.registers[selector], selector, accumulate,
                  options);
      } else {
        kMultiply(d.registers, a_operand, b, accumulate, options);
      }
    };
    if constexpr (kACount != 0) {
      call(a.registers);
    } else {
      call(tenon_wgmma_descriptor_advance(pair[0], image));
    }
    ++step;
  };
  (multiply(kOptions), ...);
  tenon_wgmma_commit_group();
  Wait(d.registers, kDCount);
  if constexpr (kACount != 0) tenon_wgmma_pin_u32(a.registers, kACount);
  d.Store(operands.d, 128 * block + thread);
}

template <auto kMultiply, typename D, uint32_t kDCount, typename A, uint32_t kACount,
          uint32_t... kOptions>
TENON_INLINE void Wgmma(Operands operands) {
  SparseWgmma<kMultiply, D, kDCount, A, kACount, 0, kOptions...>(operands);
}

template <typename... Params>
TENON_HOST_DEVICE constexpr bool IsScaled(void (*)(Params...)) {
  return sizeof...(Params) > 5;
}

// One multiply for each selector, all into one accumulator.
template <auto kMultiply, typename D, uint32_t kDCount, typename A, uint32_t kACount, typename B,
          uint32_t kBCount, uint32_t kSelectors>
TENON_INLINE void SparseMma(Operands operands) {
  const uint32_t lane = tenon_tid_x();
  auto d = Fragment<D, kDCount>::Load(operands.d, lane);
  const auto a = Fragment<A, kACount>::Load(operands.a, lane);
  const auto b = Fragment<B, kBCount>::Load(operands.b, lane);
  const MmaExtras& x = static_cast<const MmaExtras*>(operands.extras)[lane];
  const auto multiply = [&](auto... sparsity) __attribute__((always_inline)) {
    if constexpr (IsScaled(kMultiply)) {
      kMultiply(d.registers, a.registers, b.registers, sparsity..., x.scale_a, x.byte_a, x.thread_a,
                x.scale_b, x.byte_b, x.thread_b);
    } else {
      kMultiply(d.registers, a.registers, b.registers, sparsity...);
    }
  };
  if constexpr (kSelectors == 0) {
    multiply();
  } else {
    TENON_UNROLL
    for (uint32_t i = 0; i < kSelectors; ++i) multiply(x.metadata[i], i);
  }
  d.Store(operands.d, lane);
}

template <auto kMultiply, typename D, uint32_t kDCount, typename A, uint32_t kACount, typename B,
          uint32_t kBCount>
TENON_INLINE void Mma(Operands operands) {
  SparseMma<kMultiply, D, kDCount, A, kACount, B, kBCount, 0>(operands);
}

template <auto kLoad, typename Register, uint32_t kCount>
TENON_INLINE void Ldmatrix(Operands operands) {
  const tenon_shared_t rows = tenon_dynamic_shared(16);
  FillShared(rows, operands.a, kScatteredBytes);
  tenon_sync_threads();
  Fragment<Register, kCount> fragment;
  kLoad(fragment.registers, rows + 16 * ScatteredRow(tenon_tid_x()));
  fragment.Store(operands.d, tenon_tid_x());
}

template <auto kStore, typename Register, uint32_t kCount>
TENON_INLINE void Stmatrix(Operands operands) {
  const tenon_shared_t rows = tenon_dynamic_shared(16);
  MarkShared(rows, kScatteredBytes);
  tenon_sync_threads();
  kStore(rows + 16 * ScatteredRow(tenon_tid_x()),
         Fragment<Register, kCount>::Load(operands.a, tenon_tid_x()).registers);
  tenon_sync_threads();
  DumpShared(operands.d, rows, kScatteredBytes);
}
