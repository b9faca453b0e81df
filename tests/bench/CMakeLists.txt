# tenon-bench: every source here, and each kernels/NAME.cc or NAME.cu as the cubin NAME.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tenon-bench ${sources})
target_include_directories(tenon-bench PRIVATE ${TENON_INCLUDE_DIR})
target_include_directories(tenon-bench SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(tenon-bench PRIVATE tenon_gemm tenon_host tenon_absl)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cc kernels/*.cu)
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM name)
  set(cubin ${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin)
  if(kernel MATCHES "\\.cu$")
    add_custom_command(OUTPUT ${cubin}
      COMMAND ${TENON_CUDA_DIR}/bin/nvcc -std=c++20 -cubin -gencode=arch=compute_90a,code=sm_90a
        -I${PROJECT_SOURCE_DIR} -I${TENON_INCLUDE_DIR} -MD -MF ${cubin}.d ${kernel} -o ${cubin}
      DEPENDS ${kernel} tenon_headers
      DEPFILE ${cubin}.d
      VERBATIM)
  else()
    tenon_kernel(${cubin} SOURCE ${kernel} ARCH sm_90a)
  endif()
  list(APPEND cubins ${cubin})
endforeach()
tenon_embed(tenon-bench BenchKernels BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${cubins})
