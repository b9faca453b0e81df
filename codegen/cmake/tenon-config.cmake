# find_package(tenon) gives tenon_add_kernel() and the targets tenon::cli, tenon::headers,
# tenon::host, tenon::sim, tenon::link and tenon::gemm.
if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "Tenon needs CMake 3.25 or later")
endif()
cmake_policy(VERSION 3.25)

include(${CMAKE_CURRENT_LIST_DIR}/tenon-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Kernels.cmake)
get_target_property(TENON_INCLUDE_DIR tenon::headers INTERFACE_INCLUDE_DIRECTORIES)

# Kernels wait for this target, which in Tenon's own build generates the headers.
if(NOT TARGET tenon_headers)
  add_custom_target(tenon_headers)
endif()
