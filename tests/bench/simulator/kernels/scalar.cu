// Plain CUDA kernels, each of which loads one part of the simulator.
#include <cstdint>

static __device__ uint32_t Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void arithmetic(uint32_t* out, uint32_t steps) {
  uint32_t state = Index();
  float sum = 0;
  for (uint32_t i = 0; i < steps; ++i) {
    state = state * 1664525 + 1013904223;
    sum = fmaf(sum, 0.5F, static_cast<float>(state >> 24));
  }
  out[Index()] = state ^ __float_as_uint(sum);
}

extern "C" __global__ void stream(float* y, const float* x, uint32_t count) {
  for (uint32_t i = Index(); i < count; i += gridDim.x * blockDim.x) y[i] += 2 * x[i];
}

constexpr uint32_t kTile = 16;

extern "C" __global__ void gemm(float* c, const float* a, const float* b, uint32_t size) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const uint32_t x = threadIdx.x, y = threadIdx.y;
  const uint32_t row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (uint32_t start = 0; start < size; start += kTile) {
    a_tile[y][x] = a[row * size + start + x];
    b_tile[y][x] = b[(start + y) * size + column];
    __syncthreads();
    for (uint32_t k = 0; k < kTile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * size + column] = sum;
}

// For blocks of 256 threads.
extern "C" __global__ void histogram(uint32_t* bins, const uint8_t* values, uint32_t count) {
  __shared__ uint32_t own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (uint32_t i = Index(); i < count; i += gridDim.x * blockDim.x) atomicAdd(&own[values[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

// The Collatz sequence, whose inner and outer trip counts differ in every lane.
extern "C" __global__ void divergent(uint32_t* out) {
  uint32_t steps = 0;
  for (uint64_t n = Index() + 1; n != 1; ++steps) {
    if (n % 2 == 1) n = 3 * n + 1;
    while (n % 2 == 0) n /= 2;
  }
  out[Index()] = steps;
}

// For blocks of 64 threads. The memory that it touches does not grow with the grid.
extern "C" __global__ void count_blocks(uint32_t* total, const uint32_t* one) {
  __shared__ uint32_t passed[64];
  passed[threadIdx.x] = *one;
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, passed[63]);
}
