file(GLOB sources CONFIGURE_DEPENDS *.cc)
find_library(TENON_NVJITLINK nvJitLink REQUIRED HINTS ${TENON_CUDA_DIR}/lib64 ${TENON_CUDA_DIR}/lib)
tenon_add_test(link_test SOURCES ${sources} LIBRARIES tenon_link ${TENON_NVJITLINK})
target_include_directories(link_test SYSTEM PRIVATE ${TENON_CUDA_DIR}/include)
target_compile_options(link_test PRIVATE -O0)
add_dependencies(link_test tenon tenon_headers tenon_bitcode_sm_90a)

add_subdirectory(values)
