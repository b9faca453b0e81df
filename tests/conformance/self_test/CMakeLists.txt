# The runner with cases and kernels that misbehave on purpose.
set(stem ${CMAKE_CURRENT_BINARY_DIR}/sm_90a/fixture_kernels)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/sm_90a)
tenon_kernel(${stem}.cubin SOURCE fixture_kernels.cc ARCH sm_90a)
tenon_compress(${stem}.ptx)
add_executable(conform_fixture fixture_cases.cc)
target_link_libraries(conform_fixture PRIVATE tenon_conform_runner)
set_target_properties(conform_fixture PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
tenon_embed(conform_fixture ConformanceKernels BASE ${CMAKE_CURRENT_BINARY_DIR}
  FILES ${stem}.cubin ${stem}.ptx.zst)

tenon_add_pytest(conformance_runner)
