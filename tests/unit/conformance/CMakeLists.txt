# The runner with cases and kernels that misbehave on purpose.
set(module ${CMAKE_CURRENT_BINARY_DIR}/host/fixture_kernels.so)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/host)
tenon_sim_kernel(${module} SOURCE fixture_kernels.cc)
add_executable(conform_fixture fixture_cases.cc)
target_link_libraries(conform_fixture PRIVATE tenon_conform_runner)
set_target_properties(conform_fixture PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
tenon_embed(conform_fixture ConformanceKernels BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${module})

tenon_add_pytest(conformance_runner)
