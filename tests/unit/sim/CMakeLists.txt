set(modules "")
foreach(name kernels broken_kernels)
  tenon_sim_kernel(${CMAKE_CURRENT_BINARY_DIR}/${name}.so SOURCE ${name}.cc)
  list(APPEND modules ${CMAKE_CURRENT_BINARY_DIR}/${name}.so)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
tenon_add_test(sim_test SOURCES ${tests} ${modules} LIBRARIES tenon_sim)
target_compile_definitions(sim_test PRIVATE TENON_SIM_TEST_DIR="${CMAKE_CURRENT_BINARY_DIR}")
