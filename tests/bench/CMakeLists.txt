# tenon-bench: every source here, and each kernels/NAME.cc or NAME.cu as the cubin NAME.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tenon-bench ${sources})
target_include_directories(tenon-bench PRIVATE ${TENON_INCLUDE_DIR})
target_include_directories(tenon-bench SYSTEM PRIVATE ${TENON_CUDA_DIR}/include)
set_property(SOURCE main.cc PROPERTY COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenon-bench PRIVATE tenon_gemm tenon_host tenon_absl)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cc kernels/*.cu)
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM name)
  set(cubin ${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin)
  if(kernel MATCHES "\\.cu$")
    tenon_nvcc_kernel(${cubin} ${kernel} sm_90a)
  else()
    tenon_kernel(${cubin} SOURCE ${kernel} ARCH sm_90a)
  endif()
  list(APPEND cubins ${cubin})
endforeach()
set(cubin ${CMAKE_CURRENT_BINARY_DIR}/frontend_gemm.cubin)
tenon_kernel(${cubin} SOURCE ../conformance/frontend_gemm/kernel.cc ARCH sm_90a)
list(APPEND cubins ${cubin})
# The widest GEMM kernel again, built by nvcc with the inline-PTX header.
set(cubin ${CMAKE_CURRENT_BINARY_DIR}/gemm_nvcc.cubin)
tenon_nvcc_kernel(${cubin} ${PROJECT_SOURCE_DIR}/intrinsics/gemm/device/hopper.cc sm_90a -x cu
  -DTENON_GEMM_HEIGHT=128 -DTENON_GEMM_WIDTH=256)
list(APPEND cubins ${cubin})
tenon_embed(tenon-bench BenchKernels BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${cubins})

# For checked.cc: the widest GEMM kernel as PTX, in both builds.
set(gemm ${CMAKE_CURRENT_BINARY_DIR}/gemm_256)
tenon_device_bitcode(${gemm}.bc ${PROJECT_SOURCE_DIR}/intrinsics/gemm/device/hopper.cc sm_90a -DTENON_GEMM_HEIGHT=128 -DTENON_GEMM_WIDTH=256 -DTENON_GEMM_PLAIN)
add_custom_command(OUTPUT ${gemm}.ptx ${gemm}_checked.ptx
  COMMAND tenon link ${gemm}.bc --arch sm_90a -o ${gemm}.ptx
  COMMAND tenon link ${gemm}.bc --arch sm_90a --checked -o ${gemm}_checked.ptx
  DEPENDS ${gemm}.bc tenon
  VERBATIM)
tenon_embed(tenon-bench CheckedGemm BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${gemm}.ptx ${gemm}_checked.ptx)

if(TENON_BUILD_TESTS)
  tenon_add_subdirectories()
endif()
