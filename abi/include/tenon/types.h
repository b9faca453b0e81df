/* The types of Tenon's device ABI. C99, C++ and CUDA C++. */
#ifndef TENON_TYPES_H_
#define TENON_TYPES_H_

/* NVRTC has no standard headers. These are the types that libcu++, CUB and cooperative groups give
   the same names there. */
#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#else
#include <stdint.h>
#endif

/* Marks a function that kernels call. Empty in C and in host code. */
#if defined(__CUDACC__)
#define TENON_DEVICE __device__
#define TENON_HOST_DEVICE __host__ __device__
#elif defined(__CUDA__)
#define TENON_DEVICE __attribute__((device))
#define TENON_HOST_DEVICE __attribute__((host, device))
#else
#define TENON_DEVICE
#define TENON_HOST_DEVICE
#endif

/* NVIDIA's compilers cannot link bitcode, and get definitions from the CUDA header instead.
   Define TENON_LTO to get declarations, and link the LTO-IR. */
#if (defined(__NVCC__) || defined(__CUDACC_RTC__)) && !defined(TENON_LTO)
#define TENON_INLINE_PTX 1
#endif

/* Told no target, Clang says 520, and code under `#if __CUDA_ARCH__ >= 900` would vanish. This
   makes any use of the number an error. */
#if defined(__clang__) && defined(__CUDA__) && defined(__CUDA_ARCH__) && __CUDA_ARCH__ + 0 < 800
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ "Give Clang the target, as in --cuda-gpu-arch=sm_90a" = 0
#endif

/* An address in this block's shared memory. */
typedef uint32_t tenon_shared_t;

/* An address in the shared memory of any block of the cluster. */
#ifdef __cplusplus
enum class tenon_peer_t : uint32_t {};
TENON_HOST_DEVICE constexpr tenon_peer_t operator+(tenon_peer_t address, uint32_t bytes) {
  return static_cast<tenon_peer_t>(static_cast<uint32_t>(address) + bytes);
}
#else
typedef uint32_t tenon_peer_t;
#endif

/* The same 128 bytes as CUtensorMap. */
#ifdef __cplusplus
typedef struct alignas(64) tenon_tensor_map {
#else
typedef struct __attribute__((aligned(64))) tenon_tensor_map {
#endif
  uint64_t opaque[16];
} tenon_tensor_map;

/* Clang moves an access through a `restrict` pointer across any barrier, so the word is dropped.
   `tenon link` keeps such an access in its place: define TENON_KEEP_RESTRICT for its input. */
#if defined(__clang__) && (defined(__CUDA__) || defined(__NVPTX__)) && !defined(TENON_KEEP_RESTRICT)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wkeyword-macro"
#pragma clang diagnostic ignored "-Wmacro-redefined"
#define __restrict__
#define __restrict
#ifndef __cplusplus
#define restrict
#endif
#pragma clang diagnostic pop
#endif

#endif /* TENON_TYPES_H_ */
