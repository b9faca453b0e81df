/* Kernel attributes, spelled once for Clang, nvcc and NVRTC. */
#ifndef TENON_KERNEL_H_
#define TENON_KERNEL_H_

#include "tenon/types.h"

#ifdef __cplusplus
#define TENON_EXTERN_C extern "C"
#else
#define TENON_EXTERN_C
#endif

/* TENON_KERNEL void TENON_LAUNCH_BOUNDS(384, 1) f(const TENON_GRID_CONSTANT tenon_tensor_map a) */
#if defined(__CUDACC__)
#define TENON_KERNEL TENON_EXTERN_C __global__
#define TENON_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#define TENON_GRID_CONSTANT __grid_constant__
#elif defined(__CUDA__)
#define TENON_KERNEL TENON_EXTERN_C __attribute__((global))
#define TENON_LAUNCH_BOUNDS(threads, blocks) __attribute__((launch_bounds(threads, blocks)))
#define TENON_GRID_CONSTANT __attribute__((grid_constant))
#elif defined(__NVPTX__) /* Clang's C has neither attribute: `tenon link` has options for both. */
#define TENON_KERNEL TENON_EXTERN_C __attribute__((nvptx_kernel))
#else
#define TENON_KERNEL _Pragma("GCC error \"compile kernels for a GPU: the simulator runs PTX\"")
#endif

/* A kernel's helper function. */
#define TENON_INLINE TENON_DEVICE inline __attribute__((always_inline))

/* TENON_UNROLL goes before a loop that indexes a register fragment. */
#if defined(__CUDA_ARCH__) || defined(__NVPTX__)
#define TENON_UNROLL _Pragma("unroll")
#define TENON_NO_UNROLL _Pragma("unroll 1")
#else
#define TENON_UNROLL
#define TENON_NO_UNROLL
#endif

#endif /* TENON_KERNEL_H_ */
