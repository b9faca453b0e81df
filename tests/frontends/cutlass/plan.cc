// Runs CUTLASS's host code for one kernel, with Tenon's host API in the place of CUDA's.
#include "tests/frontends/cutlass/plan.h"

#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

// CUTLASS makes tensor maps only if it sees nvcc's version.
#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)
#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL

#include "tests/frontends/cutlass/kernel.h"
// After the kernel's own headers, which it does not include.
#include "cutlass/util/packed_stride.hpp"

namespace {

using config::Kernel;

tenon_device* current_device;

template <class Stride>
Stride Packed(int rows, int columns) {
  return cutlass::make_cute_packed_stride(Stride{}, {rows, columns, 1});
}

template <class Pointer>
void Point(Pointer& pointer, void* memory) {
  pointer = static_cast<Pointer>(memory);
}

template <class Mainloop>
void SetScales(typename Mainloop::Arguments& arguments, const Problem& problem) {
  if constexpr (requires { arguments.ptr_SFA; }) {
    using Scales = typename Mainloop::Sm1xxBlkScaledConfig;
    const auto shape = cute::make_shape(problem.m, problem.n, problem.k, 1);
    Point(arguments.ptr_SFA, problem.a_scales);
    Point(arguments.ptr_SFB, problem.b_scales);
    arguments.layout_SFA = Scales::tile_atom_to_shape_SFA(shape);
    arguments.layout_SFB = Scales::tile_atom_to_shape_SFB(shape);
  }
}

// Its heuristic would not split so small a problem.
template <class Arguments>
void InsistOnStreamK(Arguments& arguments) {
  if constexpr (requires { arguments.decomposition_mode; }) {
    arguments.decomposition_mode = decltype(arguments.decomposition_mode)::StreamK;
  }
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* base, const cuuint64_t* sizes, const cuuint64_t* pitches,
                                const cuuint32_t* box, const cuuint32_t* element_strides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill fill) {
  // By CUtensorMapSwizzle: the span, and the atom.
  constexpr uint32_t kSwizzles[][2] = {{0, 0},    {32, 0},  {64, 0},  {128, 0},
                                       {128, 32}, {128, 8}, {128, 64}};
  tenon_tensor_map_desc desc = {.element = static_cast<tenon_element>(TENON_ELEMENT_U8 + +type),
                                .rank = rank,
                                .base = base,
                                .swizzle_bytes = kSwizzles[swizzle][0],
                                .load_only = 1,  // the driver makes no such check
                                .nan_fill = fill,
                                .interleave_bytes = 16U * interleave,
                                .swizzle_atom_bytes = kSwizzles[swizzle][1]};
  std::copy_n(sizes, rank, desc.sizes);
  std::copy_n(pitches, rank - 1, desc.pitches);
  std::copy_n(box, rank, desc.box);
  std::copy_n(element_strides, rank, desc.element_strides);
  Check(tenon_tensor_map_encode(current_device, &desc, map));
  return CUDA_SUCCESS;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t /*stream*/) {
  Check(tenon_memory_fill(current_device, memory, value, bytes, nullptr));
  return cudaSuccess;
}

// CUTLASS names these on paths that it does not take here.
cudaError_t cudaGetLastError() { return cudaErrorNotSupported; }
cudaError_t cudaGetDevice(int* /*device*/) { return cudaErrorNotSupported; }
cudaError_t cudaDeviceGetAttribute(int* /*value*/, cudaDeviceAttr /*attribute*/, int /*device*/) {
  return cudaErrorNotSupported;
}

Plan MakePlan(tenon_device* device, const Problem& problem) {
  current_device = device;
  tenon_device_info info;
  Check(tenon_device_get_info(device, &info));

  Kernel::Arguments arguments = {};
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  arguments.problem_shape = {problem.m, problem.n, problem.k, 1};
  arguments.hw_info.sm_count = static_cast<int>(info.multiprocessors);
  Point(arguments.mainloop.ptr_A, problem.a);
  Point(arguments.mainloop.ptr_B, problem.b);
  arguments.mainloop.dA = Packed<Kernel::StrideA>(problem.m, problem.k);
  arguments.mainloop.dB = Packed<Kernel::StrideB>(problem.n, problem.k);
  SetScales<config::Mainloop>(arguments.mainloop, problem);
  arguments.epilogue.thread.alpha = problem.alpha;
  arguments.epilogue.thread.beta = problem.beta;
  Point(arguments.epilogue.ptr_C, problem.c);
  Point(arguments.epilogue.ptr_D, problem.d);
  arguments.epilogue.dC = Packed<Kernel::StrideC>(problem.m, problem.n);
  arguments.epilogue.dD = Packed<Kernel::StrideD>(problem.m, problem.n);
  InsistOnStreamK(arguments.scheduler);
  if (!Kernel::can_implement(arguments)) throw std::runtime_error("CUTLASS refuses the problem");

  const size_t workspace_bytes = Kernel::get_workspace_size(arguments);
  std::printf("workspace: %zu bytes\n", workspace_bytes);
  void* workspace;
  Check(tenon_memory_allocate(device, workspace_bytes, &workspace));
  if (Kernel::initialize_workspace(arguments, workspace) != cutlass::Status::kSuccess) {
    throw std::runtime_error("CUTLASS cannot prepare its workspace");
  }
  const Kernel::Params parameters = Kernel::to_underlying_arguments(arguments, workspace);
  const dim3 grid = Kernel::get_grid_shape(parameters);
  const dim3 block = Kernel::get_block_shape();
  const auto* bytes = reinterpret_cast<const std::byte*>(&parameters);
  Plan plan = {.launch = {.grid = {grid.x, grid.y, grid.z},
                          .block = {block.x, block.y, block.z},
                          .shared_bytes = Kernel::SharedStorageSize},
               .parameters = {bytes, bytes + sizeof parameters}};
  if (CLUSTER_M * CLUSTER_N > 1) plan.launch.cluster = {CLUSTER_M, CLUSTER_N, 1};
  return plan;
}
