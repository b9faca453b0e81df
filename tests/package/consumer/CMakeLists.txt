# A user's project. It takes Tenon from an installation, or from git when TENON_GIT is set.
cmake_minimum_required(VERSION 3.25)
project(consumer C)

if(TENON_GIT)
  include(FetchContent)
  FetchContent_Declare(tenon GIT_REPOSITORY ${TENON_GIT} GIT_TAG ${TENON_GIT_TAG})
  FetchContent_MakeAvailable(tenon)
else()
  find_package(tenon 0.1 REQUIRED)
endif()

tenon_add_kernel(from_ir SOURCE rank.ll ARCH sm_90a LINK_OPTIONS --cluster-dims 2)
tenon_add_kernel(from_nvcc SOURCE rank.cu ARCH sm_90a)
tenon_add_kernel(from_clang SOURCE rank.cc ARCH sm_100a)
tenon_add_kernel(simulated_nvcc SOURCE rank.cu ARCH sm_90a FORMAT ptx)
tenon_add_kernel(simulated_clang SOURCE rank.cc ARCH sm_100a FORMAT ptx)

add_executable(jit jit.c)
target_link_libraries(jit PRIVATE tenon::link tenon::host)

# From git, its kernels would take minutes to build.
if(NOT TENON_GIT)
  add_executable(gemm gemm.c)
  target_link_libraries(gemm PRIVATE tenon::gemm)
endif()
