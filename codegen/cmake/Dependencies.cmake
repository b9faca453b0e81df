# Third-party libraries and tools. Libraries are linked statically, so that programs travel.

# Before glibc 2.34, threads are in a library of their own.
add_link_options(-pthread)

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
# LLVM's packages name the shared zlib and zstd.
find_library(TENON_ZLIB libz.a REQUIRED)
find_library(TENON_ZSTD libzstd.a REQUIRED)
set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES
  LLVMDemangle ${TENON_ZLIB} ${TENON_ZSTD} ${CMAKE_DL_LIBS} rt)
find_program(TENON_CLANG clang REQUIRED HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)

# tenon_link_llvm(<target> <component>...)
function(tenon_link_llvm target)
  llvm_map_components_to_libnames(libraries ${ARGN})
  target_link_libraries(${target} PUBLIC ${libraries})
  target_include_directories(${target} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
endfunction()

# Debian 12's FindCUDAToolkit stops with an error on CUDA 13, which has no nvToolsExt.
find_program(TENON_NVCC nvcc REQUIRED
  HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
execute_process(COMMAND ${TENON_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
if(NOT nvcc_banner MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 13.0)
  message(FATAL_ERROR "Tenon needs the CUDA Toolkit 13.0 or later, and ${TENON_NVCC} is not that")
endif()
file(REAL_PATH ${TENON_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH cuda_bin)
cmake_path(GET cuda_bin PARENT_PATH cuda_dir)
set(TENON_CUDA_DIR ${cuda_dir} CACHE INTERNAL "The CUDA Toolkit")
