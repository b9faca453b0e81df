// Inputs and the reference for the GEMM comparisons. Plain CUDA, with nothing of Tenon's in it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "tests/bench/kernels/gemm_data.h"

namespace tenon::bench {
namespace {

using gemm::Element;

__device__ uint64_t Hash(uint64_t seed, uint64_t index) {
  uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15 + seed * 0xD1B54A32D192ED03;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return bits ^ bits >> 32;
}

// A standard normal value. The power that a GEMM draws, and so its speed, depends on the data.
__device__ float Normal(uint64_t seed, uint64_t index) {
  const uint64_t bits = Hash(seed, index);
  const float radius = sqrtf(-2 * __logf((uint32_t(bits >> 40) + 1) * 0x1p-24f));
  return radius * __cosf(uint32_t(bits) * 0x1p-32f * 6.2831853f);
}

__device__ void Write(Element element, void* base, int64_t index, float value) {
  if (element == Element::kBf16) static_cast<__nv_bfloat16*>(base)[index] = value;
  if (element == Element::kF16) static_cast<__half*>(base)[index] = value;
  if (element == Element::kE4m3) static_cast<__nv_fp8_e4m3*>(base)[index] = __nv_fp8_e4m3(value);
}

__device__ float Read(Element element, const void* base, int64_t index) {
  if (element == Element::kBf16) return static_cast<const __nv_bfloat16*>(base)[index];
  if (element == Element::kF16) return static_cast<const __half*>(base)[index];
  return float(static_cast<const __nv_fp8_e4m3*>(base)[index]);
}

__device__ Element OutputElement(const gemm::Problem& problem) {
  return problem.element == Element::kF16 ? Element::kF16 : Element::kBf16;
}

__device__ int64_t OutputRow(const gemm::Problem& problem, int64_t row) {
  return problem.scatter ? problem.scatter[row] : row;
}

__device__ int64_t Thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ int64_t Threads() { return int64_t{gridDim.x} * blockDim.x; }

// A warp computes one element in double precision.
__device__ double Reference(const CheckArguments& check, int64_t row, int64_t column) {
  const gemm::Problem& p = check.problem;
  int64_t group = 0;
  for (int64_t end = 0; p.group_sizes && (end += p.group_sizes[group]) <= row;) ++group;
  const int64_t a_row = p.gather ? p.gather[row] : row;
  double sum = 0;
  for (int64_t k = threadIdx.x % 32; k < p.k; k += 32) {
    const int64_t a = p.a.k_major ? a_row * p.a.pitch + k : k * p.a.pitch + a_row;
    const int64_t b = p.b.k_major ? (group * p.n + column) * p.b.pitch + k
                                  : (group * p.k + k) * p.b.pitch + column;
    sum += double(Read(p.element, p.a.base, a)) * Read(p.element, p.b.base, b);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
  uint16_t old = 0;
  Write(OutputElement(p), &old, 0, Normal(check.c_seed, OutputRow(p, row) * p.n + column));
  return p.alpha * sum + p.beta * Read(OutputElement(p), &old, 0);
}

}  // namespace

extern "C" __global__ void fill(gemm::Matrix matrix, uint32_t element, uint64_t seed) {
  for (int64_t row = blockIdx.x; row < matrix.rows; row += gridDim.x) {
    void* start = static_cast<char*>(matrix.base) + row * matrix.pitch_bytes;
    for (int64_t column = threadIdx.x; column < matrix.columns; column += blockDim.x) {
      Write(Element{element}, start, column, Normal(seed, row * matrix.columns + column));
    }
  }
}

// Every element must have been written, nothing else may have been, and samples must be right.
extern "C" __global__ void check(const __grid_constant__ CheckArguments check) {
  const gemm::Problem& p = check.problem;
  Findings& findings = *check.findings;
  unsigned written = 0, unwritten = 0;
#pragma unroll 8
  for (int64_t i = Thread(); i < check.allocation_words; i += Threads()) {
    written += check.allocation[i] != kPoisonByte * 0x101;
  }
  for (int64_t row = blockIdx.x; row < p.m; row += gridDim.x) {
    const int64_t start = OutputRow(p, row) * p.c_pitch;
    for (int64_t column = threadIdx.x; column < p.n; column += blockDim.x) {
      unwritten += !isfinite(Read(OutputElement(p), p.c, start + column));
    }
  }
  atomicAdd(&findings.written, written);
  atomicAdd(&findings.unwritten, unwritten);

  for (int64_t sample = Thread() / 32; sample < check.samples; sample += Threads() / 32) {
    // One sample in eight lies in the last row, and one in the last column.
    const int64_t row = sample % 8 == 0 ? p.m - 1 : Hash(1, sample) % p.m;
    const int64_t column = sample % 8 == 1 ? p.n - 1 : Hash(2, sample) % p.n;
    const double expected = Reference(check, row, column);
    const double actual = Read(OutputElement(p), p.c, OutputRow(p, row) * p.c_pitch + column);
    const bool right = fabs(actual - expected) <= 0x1p-8 * fabs(expected) + check.tolerance;
    if (!right && threadIdx.x % 32 == 0 && atomicAdd(&findings.wrong, 1) == 0) {
      findings.row = row;
      findings.column = column;
      findings.actual = actual;
      findings.expected = expected;
    }
  }
}

}  // namespace tenon::bench
