// Each thread updates 16 bytes: through Tenon, and as CUDA's own functions do it.
#include <cuda_bf16.h>

#include "tenon/atomics.h"

namespace {

template <class T>
__device__ T* Mine(void* base, uint32_t vectors) {
  return reinterpret_cast<T*>(static_cast<uint4*>(base) +
                              (blockIdx.x * blockDim.x + threadIdx.x) % vectors);
}

constexpr uint32_t kTwoBf16Ones = 0x3f803f80;

}  // namespace

TENON_KERNEL void ours_add_f32(void* out, uint32_t vectors) {
  const float ones[] = {1, 1, 1, 1};
  tenon_memory_operation_v4_f32(TENON_MEMORY_OPERATION_ATOMIC_ADD, Mine<float>(out, vectors), ones);
}

TENON_KERNEL void cuda_add_f32(void* out, uint32_t vectors) {
  atomicAdd(Mine<float4>(out, vectors), make_float4(1, 1, 1, 1));
}

TENON_KERNEL void ours_add_bf16(void* out, uint32_t vectors) {
  const uint32_t ones[] = {kTwoBf16Ones, kTwoBf16Ones, kTwoBf16Ones, kTwoBf16Ones};
  tenon_memory_operation_v8_bf16(TENON_MEMORY_OPERATION_ATOMIC_ADD, Mine<void>(out, vectors), ones);
}

TENON_KERNEL void cuda_add_bf16(void* out, uint32_t vectors) {
  auto* pairs = Mine<__nv_bfloat162>(out, vectors);
  for (int i = 0; i < 4; ++i) atomicAdd(pairs + i, __floats2bfloat162_rn(1, 1));
}

TENON_KERNEL void ours_max_f32(void* out, uint32_t vectors) {
  const float value = blockIdx.x, values[] = {value, value, value, value};
  tenon_memory_operation_v4_f32(TENON_MEMORY_OPERATION_ATOMIC_MAX, Mine<void>(out, vectors),
                                values);
}

// CUDA has no atomic maximum for floats. This is the usual loop, with its early exit.
TENON_KERNEL void cuda_max_f32(void* out, uint32_t vectors) {
  const float value = blockIdx.x;
  int* words = Mine<int>(out, vectors);
  for (int i = 0; i < 4; ++i) {
    for (int seen = words[i]; __int_as_float(seen) < value;) {
      const int expected = seen;
      seen = atomicCAS(words + i, expected, __float_as_int(value));
      if (seen == expected) break;
    }
  }
}
